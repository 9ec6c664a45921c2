"""What can go wrong: failures of a command, faults in a file, and what degrades the daemon."""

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


class UserError(Exception):
    """An expected failure. Its message names the cause and, where there is one, the remedy."""

    exit_code = 1


class MisuseError(UserError):
    """An argument or an input file that cannot be used."""

    exit_code = 2
