"""A session as the record has it: public events, joined to private frames."""

from dataclasses import dataclass, field
from typing import Any

from hookclient.errors import UserError
from hookclient.replay.log import Event, Skipped, number

UNANSWERED = "unanswered"  # the kind of a call that only the hook's own log knows of


@dataclass
class Turn:
    """One hook call. Without a stored frame, `kind` is empty and only the events tell of it."""

    ts: str
    agent: str
    kind: str = ""
    detail: dict[str, Any] = field(default_factory=dict)
    events: list[Event] = field(default_factory=list)
    frame: str = ""  # its id in the store
    number: int = 0  # from 1

    @property
    def position(self) -> int | None:
        """Tokens of context."""
        logged = (number(event, "token_position") for event in self.events)
        found = self.detail.get("position", next((n for n in logged if n is not None), None))
        return None if found is None else int(found)

    @property
    def start(self) -> str | None:
        """How a context began with this turn (startup, compact and so on), if one did."""
        logged = [event for event in self.events if event["event"] == "session_start"]
        if self.kind != "session_start" and not logged:
            return None
        return str(self.detail.get("source") or (logged[0].get("source", "") if logged else ""))


@dataclass(frozen=True)
class Session:
    id: str
    project: str
    turns: list[Turn]
    skipped: Skipped = field(default_factory=Skipped)
    notes: list[str] = field(default_factory=list)  # what a reader should know of it

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> "Session":
        turns = [Turn(**turn) for turn in fields["turns"]]
        skipped = Skipped(**fields["skipped"])
        return cls(fields["id"], fields["project"], turns, skipped, fields["notes"])

    @property
    def events(self) -> list[Event]:
        return [event for turn in self.turns for event in turn.events]

    def turn(self, wanted: int) -> Turn:
        """By the number that replay shows; -1 is the last."""
        if not 0 < abs(wanted) <= len(self.turns):
            raise UserError(f"session {self.id} has turns 1 to {len(self.turns)}, and no {wanted}")
        return self.turns[wanted - 1 if wanted > 0 else wanted]

    def last_exchange(self) -> list[Turn]:
        """The last prompt, and the calls that followed it."""
        prompts = (
            at
            for at, turn in reversed(list(enumerate(self.turns)))
            if turn.kind == "prompt" or turn.detail.get("event") == "UserPromptSubmit"
        )
        has_frames = any(turn.kind for turn in self.turns)
        return self.turns[next(prompts, 0 if has_frames else -1) :]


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
