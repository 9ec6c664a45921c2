from dataclasses import dataclass
from enum import StrEnum

from waysd.base.problems import Problem


class Level(StrEnum):
    ERROR = "error"  # something that the author wrote is invalid, or does not reach Claude
    WARNING = "warning"  # it loads, and probably does not do what was meant
    NOTE = "note"  # it works here, but agent-ways would object


@dataclass(frozen=True, slots=True, order=True)
class LintMessage:
    file: str
    line: int
    level: Level
    message: str

    @classmethod
    def of(cls, problem: Problem) -> "LintMessage":
        level = Level.WARNING if problem.is_warning else Level.ERROR
        return cls(problem.file, problem.line, level, problem.message)


def quoted(words: list[str]) -> str:
    return ", ".join(f"`{word}`" for word in words)
