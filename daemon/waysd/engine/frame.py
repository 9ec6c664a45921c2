"""The moment that ways are matched against."""

from dataclasses import dataclass, field

from waysd.engine.habits import USUAL, Habits
from waysd.engine.lanes import Lane

__all__ = ["Frame", "Lane"]


@dataclass(frozen=True, slots=True)
class Frame:
    lane: Lane
    text: str = ""  # the prompt, the brief, or a Bash call's description
    command: str = ""
    path: str = ""
    cwd: str = ""
    context: str = ""  # what the agent said just before
    tool: str = ""
    event: str = ""  # the hook event, on tool lanes
    project: str = ""
    # The command before it was redacted and cut, if that changed it. For triggers, and never kept.
    typed: str = field(default="", repr=False)
    other_paths: tuple[str, ...] = ()  # if a call changes more files than `path`
    fingerprint: str = ""  # of a tool call: its repeats have the same, and no other call has
    carries_text: bool = True  # the host passes on what is added at this event
    habits: Habits = field(default=USUAL, repr=False)  # of the host
