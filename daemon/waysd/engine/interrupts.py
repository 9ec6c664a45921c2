"""Which calls are stopped: each offending one, until it is repeated with the reason read."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from waysd.engine import cooldown
from waysd.engine.settings import Settings
from waysd.engine.state import AgentState, Stop
from waysd.engine.way import Way

_REMEMBERED_CALLS = 100


@dataclass(frozen=True, slots=True)
class Attempt:
    """A tool call that a way may stop."""

    key: str = ""  # the same for its repeats
    call_id: str = ""
    is_informed: bool | None = None  # made after its last stop was read; None if not looked into


def objecting(
    reasons: Mapping[Way, str], attempt: Attempt, state: AgentState, window: int, settings: Settings
) -> list[Way]:
    """Those of the ways that stop the call."""
    stop = _answered_stop(attempt, state)

    def is_answered(way: Way) -> bool:
        if way.firm or stop is None or reasons[way] not in stop.reasons:
            return False
        quiet = cooldown.quiet_tokens(way, 1, window, settings)
        return not stop.has_passed or state.position - stop.position <= quiet

    return [way for way in reasons if not is_answered(way)]


def with_attempt(state: AgentState, attempt: Attempt, reasons: tuple[str, ...]) -> AgentState:
    earlier, answered = state.stops.get(attempt.key), _answered_stop(attempt, state)
    if not reasons:
        if not answered or answered.has_passed:
            return state
        stop = replace(answered, has_passed=True, position=state.position)
    elif earlier and not answered:  # a twin in the same reply
        stop = replace(earlier, call_id=attempt.call_id, times=earlier.times + 1)
    else:
        reasons = tuple(dict.fromkeys((*answered.reasons, *reasons))) if answered else reasons
        stop = Stop(attempt.call_id, reasons, state.position)
    return _with_stop(state, attempt.key, stop)


def breach_name(attempt: Attempt, reason: str) -> str:
    """Among the stops, it says that this very breach of a rule has been named in this context."""
    return f"{attempt.key} {reason}"


def with_told(state: AgentState, breach: str) -> AgentState:
    return _with_stop(state, breach, Stop("", (), state.position, has_passed=True))


def _with_stop(state: AgentState, key: str, stop: Stop) -> AgentState:
    others = [pair for pair in state.stops.items() if pair[0] != key]
    return replace(state, stops=dict([*others, (key, stop)][-_REMEMBERED_CALLS:]))


def _answered_stop(attempt: Attempt, state: AgentState) -> Stop | None:
    stop = state.stops.get(attempt.key)
    if stop is None or attempt.is_informed is not None:
        return stop if attempt.is_informed else None
    # The calls of one reply share its token count.
    return stop if stop.has_passed or not 0 < state.position == stop.position else None


def reason(way: Way, breach: str = "") -> str:
    """`breach` is a rule's mark for it: a call that breaks the rule anew is stopped anew."""
    return f"{way.id} {way.digest} {breach}".rstrip()
