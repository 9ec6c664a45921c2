"""What can be wrong, in a form that health reports."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Problem:
    """A fault in one of the user's files."""

    file: str
    line: int
    message: str
    is_warning: bool = False  # nothing that the author meant has been lost


@dataclass(frozen=True, slots=True)
class Fault:
    """A reason why the daemon is degraded."""

    reason: str
    remedy: str


class FormatError(ValueError):
    def __init__(self, line: int, message: str) -> None:
        super().__init__(message)
        self.line = line
