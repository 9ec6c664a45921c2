"""A session as the record has it: public events, joined to private frames."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field

from waysd.base.errors import UserError
from waysd.record.formats import DEFAULT_HOST
from waysd.record.log import Event, Skipped
from waysd.record.stored import Turn

ASKS_WAYS = re.compile(r"\b(?:hookclient|waysd?)['\"]?\s+(?:feedback|why)\b")
_NAMES_WAYS = re.compile(
    # In plain prose, "ways feedback" and "ways why" are ordinary words.
    r"(?:\bhookclient|(?:^|[`'\"]|\b(?:run|use|using|try|call) )ways) (?:feedback|why)\b"
    r"|^/ways(?::ways)?\s"
    r"|\b(?:tell|ask|teach|report \w+ to|feedback to) ways\b"
    r"|\blet ways know\b|\b(?:ways?|guidance) (?:\S+ ){0,3}(?:mis)?fir(?:e|ed|ing)\b",
    re.IGNORECASE,
)
_GUIDANCE = re.compile(r"\bguidance\b", re.IGNORECASE)
_REMARK = re.compile(
    r"\b(?:why|was|were|wasn.t|did|didn.t|got|should(?:n.t| not)? have|irrelevant|unrelated"
    r"|is (?:wrong|right|off|not)|isn.t)\b",
    re.IGNORECASE,
)
_REMARK_CHARACTERS = 400  # a longer prompt is work, whatever else it mentions


@dataclass(frozen=True)
class Session:
    id: str
    project: str
    turns: list[Turn]
    skipped: Skipped = field(default_factory=Skipped)
    notes: list[str] = field(default_factory=list)  # what a reader should know of it

    @property
    def events(self) -> list[Event]:
        return [event for turn in self.turns for event in turn.events]

    @property
    def host(self) -> str:
        told = (each for turn in self.turns for each in (turn.detail, *turn.events))
        return next((str(each["host"]) for each in told if each.get("host")), DEFAULT_HOST)

    def turn(self, wanted: int) -> Turn:
        """By the number that replay shows; -1 is the last."""
        if not 0 < abs(wanted) <= len(self.turns):
            raise UserError(f"session {self.id} has turns 1 to {len(self.turns)}, and no {wanted}")
        return self.turns[wanted - 1 if wanted > 0 else wanted]

    def exchanges(self) -> list[list[Turn]]:
        """Each prompt with the calls that followed it, latest first."""
        starts = [at for at, turn in enumerate(self.turns) if turn.is_typed_prompt]
        if not starts:
            return [self.turns if any(turn.kind for turn in self.turns) else self.turns[-1:]]
        ends = [*starts[1:], len(self.turns)]
        return [self.turns[start:end] for start, end in zip(starts, ends, strict=True)][::-1]

    def meant(self, is_sought: Callable[[Event], bool] | None, *, far: bool = True) -> list[Turn]:
        """The exchange that a remark on guidance is about. Empty if there is only the remark.

        That is the last, unless the remark was made in it, to the agent. Then it is the one
        before or, if `far`, the latest with a showing that `is_sought`.
        """
        last, *earlier = self.exchanges()
        if not (is_remark(last) or _asks_ways(last)):
            return last

        def has_it(turns: list[Turn]) -> bool:
            events = (event for turn in turns for event in turn.events)
            return bool(is_sought and any(map(is_sought, filter(is_showing, events))))

        # The agent may also ask unbidden, of a fire in the midst of its work.
        work = [e for e in earlier if not is_remark(e) and (has_it(e) or not _asks_ways(e))]
        own = [] if is_remark(last) else [last]
        likeliest = [*work[:1], *own, *(work[1:] if far else [])]
        return next(filter(has_it, likeliest), likeliest[0] if likeliest else [])


def is_remark(exchange: list[Turn]) -> bool:
    """Whether its prompt speaks of guidance that was or was not given."""
    text = exchange[0].detail.get("text", "") if exchange else ""
    if len(text) > _REMARK_CHARACTERS:
        return False
    return bool(_NAMES_WAYS.search(text) or (_GUIDANCE.search(text) and _REMARK.search(text)))


def _asks_ways(exchange: list[Turn]) -> bool:
    return any(ASKS_WAYS.search(turn.detail.get("command", "")) for turn in exchange)


def numbered(turns: list[Turn]) -> list[Turn]:
    for at, turn in enumerate(turns, 1):
        turn.number = at
    return turns


def without_undelivered(events: list[Event]) -> list[Event]:
    """Less the fires that were taken back, and those that agent-ways logged but never showed."""
    taken_back = {
        (e["frame"], e.get("way"), e.get("kind") == "check")
        for e in events
        if e.get("reason") == "deadline" and "frame" in e and e["event"] == "way_suppressed"
    }

    def is_taken_back(event: Event) -> bool:
        if event["event"] == "check_fired":
            return (event.get("frame"), event.get("check"), True) in taken_back
        return is_showing(event) and (event.get("frame"), event["way"], False) in taken_back

    return [event for event in events if "discarded" not in event and not is_taken_back(event)]


def is_showing(event: Event) -> bool:
    return event["event"] in ("way_fired", "way_redisclosed") and "way" in event
