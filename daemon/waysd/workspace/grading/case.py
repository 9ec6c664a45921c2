"""One test, whichever kind of file it was read from."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import TYPE_CHECKING

from waysd.engine.frame import Frame

if TYPE_CHECKING:
    from waysd.corpus.golden import GoldenRow


class Format(StrEnum):
    YAML = "yaml"
    BENCHMARK = "benchmark"
    TESTS_JSON = "tests.json"
    MATRIX = "prompts.tsv"
    GOLDEN = "golden"


@dataclass(frozen=True, slots=True)
class Case:
    """Ways are named as the file names them, until `Names.resolved` gives their ids."""

    id: str
    format: Format
    frame: Frame
    file: str
    line: int
    expected: tuple[str, ...] = ()
    absent: tuple[str, ...] = ()
    subjects: frozenset[str] = frozenset()  # if set, it says nothing about other ways
    description: str = ""
    tags: tuple[str, ...] = ()
    uncut: str = ""  # the prompt, were the YAML comment after it meant as part of it
    kind: str = ""  # of a golden row
    weight: float = 1.0
    min_score: float | None = None
    max_score: float | None = None  # up to this, a way that should be absent may fire
    is_edge: bool = False  # it always passes, and is left out of the metrics
    lines: Mapping[str, int] = field(default_factory=dict)  # where each name is written
    spellings: Mapping[str, str] = field(default_factory=dict)  # id to the name as written

    @classmethod
    def of(cls, row: "GoldenRow") -> "Case":
        return cls(
            id=f"{row.way or 'none'}:{row.line}",
            format=Format.GOLDEN,
            frame=row.frame,
            file=row.file,
            line=row.line,
            expected=(row.way,) if row.way else (),
            kind=row.kind,
            tags=(row.kind, *["tool"] * row.on_tool),
        )

    @property
    def named(self) -> tuple[str, ...]:
        return *self.expected, *self.absent, *self.subjects

    @property
    def is_negative(self) -> bool:
        return not (self.expected or self.is_edge)
