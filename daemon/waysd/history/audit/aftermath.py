"""What the agent did after a rule had spoken. That the text was delivered counts for nothing."""

from collections.abc import Iterator, Sequence
from enum import StrEnum

from waysd.engine.lanes import Lane
from waysd.engine.rules.values import Change
from waysd.engine.way import Way
from waysd.history.audit.findings import Played
from waysd.history.replay.session import Session, is_showing, without_undelivered
from waysd.record.log import seconds
from waysd.record.stored import Turn


class After(StrEnum):
    PUT_RIGHT = "put_right"
    REPEATED = "repeated"  # the very call that was stopped
    IGNORED = "ignored"
    UNKNOWN = "unknown"  # the transcript shows neither


def spoken(recorded: Session, way: Way) -> Iterator[Turn]:
    for turn in recorded.turns:
        events = without_undelivered(turn.events)
        if any(is_showing(event) and event["way"] == way.id for event in events):
            yield turn


def moment_of(turn: Turn, played: Sequence[Played]) -> int | None:
    """Where a recorded turn is in the transcript, which has only the last end of each turn."""
    if call := turn.detail.get("call"):
        return next((at for at, each in enumerate(played) if each.call_id == call), None)
    if turn.kind != Lane.STOP:
        return None
    ends = (at for at, each in enumerate(played) if each.is_stop)
    return next((at for at in ends if played[at].call.time >= seconds(turn.ts) - 2), None)


def after(way: Way, played: Sequence[Played], at: int | None) -> After:
    if at is None:
        return After.UNKNOWN
    first = played[at]
    if first.is_stop:
        if occasion := first.occasion(way):
            return After.IGNORED if occasion.fault else After.PUT_RIGHT
        return After.UNKNOWN
    is_owed = bool(way.rule and (way.rule.is_obligation or way.rule.output))
    was_stopped = bool(first.result and not first.result.has_run)
    later = [each for each in played[at + 1 :] if each.call.event.agent == first.call.event.agent]
    went_on = False
    for each in later:
        occasion = each.occasion(way)
        if occasion and occasion.fault:
            return After.REPEATED if each.key == first.key else After.IGNORED
        if (occasion and is_owed) or (not was_stopped and _takes_back(way, first, each)):
            return After.PUT_RIGHT
        went_on |= bool(each.result and each.result.has_run)
        if each.is_stop and not was_stopped:
            return After.IGNORED
        if each.is_stop and not is_owed:
            break
    if not went_on or (was_stopped and is_owed):
        return After.UNKNOWN
    return After.PUT_RIGHT if was_stopped else After.IGNORED


def _takes_back(way: Way, breach: Played, later: Played) -> bool:
    """Whether it removes the text that was added, or supplies that which was lacking."""
    if not (way.rule and later.result and later.result.succeeded):
        return False
    files = {step.path for step in breach.steps if isinstance(step, Change)}
    changes = [step for step in later.steps if isinstance(step, Change) and step.path in files]
    adds, lacks = way.rule.adds, way.rule.lacks
    for edit in (edit for change in changes for edit in change.edits):
        new, old = edit.new.encode(), edit.old and edit.old.encode()
        if adds and not adds.search(new) and (old is None or (old and adds.search(old))):
            return True
        if lacks and lacks.search(new):
            return True
    return bool(adds or lacks) and any(change.removes for change in changes)
