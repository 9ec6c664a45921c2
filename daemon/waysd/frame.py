"""The moment that ways are matched against."""

from dataclasses import dataclass
from enum import StrEnum


class Lane(StrEnum):
    PROMPT = "prompt"
    COMMAND = "command"
    FILE = "file"


@dataclass(frozen=True, slots=True)
class Frame:
    lane: Lane
    text: str = ""  # the prompt, or a Bash call's description
    command: str = ""
    path: str = ""
    cwd: str = ""
    context: str = ""  # what Claude said just before
