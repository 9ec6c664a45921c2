"""The kinds of moment at which ways are matched, and the rules of each. This is their one table."""

from dataclasses import dataclass
from enum import Enum, StrEnum, auto
from typing import Literal, Self


class Meaning(Enum):
    """Whether a frame is embedded, and for whose sake."""

    NONE = auto()
    PROSE = auto()  # always
    OPTIONAL = auto()  # with `semantic_bash`
    FOR_CHECKS = auto()  # likewise, but no way fires on it


@dataclass(frozen=True, slots=True)
class Rules:
    label: str  # what replay calls it
    subject: str  # the field of the frame that it is about, if any
    # The keys of a way that can fire it here; `why` suggests the first. `trigger` is the state's.
    triggers: tuple[str, ...]
    meaning: Meaning = Meaning.NONE
    # What Claude said before it: its last whole reply, or its prose since the prompt.
    context: Literal["", "reply", "prose"] = ""
    submitted: bool = False  # as a prompt: it may be the host's own notification, and is judged
    checks: bool = False
    interrupts: bool = False
    quiet: bool = False  # most such calls concern no way, and replay leaves those out
    epoch: bool = True  # it adds to the distance by which checks grow
    kind: str = ""  # in the record, if not the lane's own name


_ON_FILES = ("files", "paths", "tool_name")


class Lane(StrEnum):
    rules: Rules

    # fmt: off
    PROMPT = "prompt", Rules(
        "prompt", "text", ("pattern", "trigger"), Meaning.PROSE, context="reply", submitted=True,
    )
    TASK = "task", Rules(  # a subagent's brief
        "brief", "text", ("pattern",), Meaning.PROSE, epoch=False,
    )
    COMMAND = "command", Rules(
        "bash", "command", ("commands", *_ON_FILES), Meaning.OPTIONAL, context="prose",
        checks=True, interrupts=True,
    )
    FILE = "file", Rules(
        "edit", "path", _ON_FILES, Meaning.FOR_CHECKS, checks=True, interrupts=True,
    )
    READ = "read", Rules(
        "read", "path", ("paths", "tool_name"), quiet=True, epoch=False,
    )
    TOOL = "tool", Rules(  # before any other tool
        "tool", "tool", ("tool_name",), quiet=True,
    )
    POST_TOOL = "post_tool", Rules(
        "after", "tool", ("tool_name", "postcheck"), quiet=True, epoch=False,
    )
    STATE = "state", Rules(  # the start of a context
        "session", "", ("trigger",), epoch=False, kind="session_start",
    )
    STOP = "stop", Rules(  # only rules speak here
        "stop", "", ("before",), quiet=True, epoch=False,
    )
    # fmt: on

    def __new__(cls, name: str, *rules: Rules) -> Self:
        lane = str.__new__(cls, name)
        lane._value_, [lane.rules] = name, rules
        return lane

    @property
    def is_prose(self) -> bool:
        return self.rules.meaning is Meaning.PROSE

    @property
    def kind(self) -> str:
        return self.rules.kind or self.value


BY_KIND = {lane.kind: lane for lane in Lane}
