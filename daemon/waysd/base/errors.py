"""What can go wrong: failures of a command, faults in a file, and what degrades the daemon."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace

from waysd.base import limits


@dataclass(frozen=True, slots=True)
class Problem:
    """A fault in one of the user's files."""

    file: str
    line: int
    message: str
    is_warning: bool = False  # nothing that the author meant has been lost


def shortened(problems: Iterable[Problem], in_all: int | None = None) -> list[Problem]:
    """The first few of each file, and at most `in_all`. A count stands for the rest."""

    def cut(listed: list[Problem], most: int, where: str) -> list[Problem]:
        if len(listed) <= most + 1:
            return listed
        listed = sorted(listed, key=lambda problem: problem.is_warning)
        message = f"{len(listed) - most:,} more problems {where} are not listed"
        return [*listed[:most], replace(listed[most], message=message)]

    by_file = defaultdict(list)
    for problem in problems:
        by_file[problem.file].append(problem)
    cuts = (cut(own, limits.PROBLEMS_OF_A_FILE, "in this file") for own in by_file.values())
    kept = [problem for own in cuts for problem in own]
    return cut(kept, in_all, "in this file and others") if in_all else kept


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
