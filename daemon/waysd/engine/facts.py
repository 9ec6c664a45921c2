"""What a decision had to ask of the world, kept so that it can be made again."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeVar, cast

_T = TypeVar("_T")
# Questions that start so have the user's text in their answers.
ABOUT_TEXT = "text:"


@dataclass(frozen=True, slots=True)
class Facts:
    answers: dict[str, Any] = field(default_factory=dict)  # JSON values

    def ask(self, question: str, find_out: Callable[[], _T]) -> _T:
        if question not in self.answers:
            self.answers[question] = find_out()
        return cast(_T, self.answers[question])
