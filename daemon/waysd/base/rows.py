"""Suite files as text and as rows, however Windows or a spreadsheet saved them."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Protocol

from waysd.base import files, limits, text
from waysd.base.errors import FormatError, MisuseError, Problem, UserError
from waysd.base.reading import FileWatch

# The formats have no quoting, so quotes are a spreadsheet's only if they enclose the whole cell.
_CELL = r' *"((?:[^"]|"")*)" *(?:{0}|$)|([^{0}]*)(?:{0}|$)'


class SuiteError(MisuseError):
    """A suite that is refused. The message has a line for each fault, with file and line."""

    def __init__(self, problems: Iterable[Problem], notes: Iterable[str] = ()) -> None:
        self.problems = list(problems)
        super().__init__("\n".join([*map(located, self.problems), *(f"note: {n}" for n in notes)]))


def located(problem: Problem) -> str:
    return f"{problem.file}:{problem.line}: {problem.message}"


class _Row(Protocol):
    @property
    def id(self) -> str: ...
    @property
    def file(self) -> str: ...
    @property
    def line(self) -> int: ...


def repeated_ids(rows: Iterable[_Row]) -> list[Problem]:
    seen: dict[str, _Row] = {}
    return [
        Problem(row.file, row.line, f"duplicate id `{row.id}`; see {first.file}:{first.line}")
        for row in rows
        if (first := seen.setdefault(row.id, row)) is not row
    ]


def read_text(path: str | Path, max_bytes: int = limits.FILE_BYTES) -> str:
    """With LF line ends. Raises SuiteError."""
    try:
        return FileWatch().read(str(path), max_bytes)
    except OSError as error:
        raise SuiteError([Problem(str(path), 1, f"cannot be read: {error.strerror}")]) from None
    except FormatError as error:
        raise SuiteError([Problem(str(path), error.line, str(error))]) from None


def rewrite(path: Path, edited: str, *, private: bool = False) -> None:
    """Save an edit of a file that may be in a repository, keeping its other bytes."""
    try:
        content = text.edited(path.read_bytes() if path.exists() else b"", edited)
    except ValueError as error:
        raise UserError(f"{path} is left as it is: {error}") from None
    files.write_atomically(path, content, private=private)


def tsv_rows(
    table: str, separator: str = "\t", *, starts_with_prose: bool = False
) -> Iterator[tuple[int, list[str]]]:
    """Each line's number and trimmed cells, less empty ones at its end. `#` starts a comment."""
    for number, line in enumerate(table.split("\n"), 1):
        cells = [
            (quoted.replace('""', '"') or bare).replace("\xa0", " ").strip()
            for quoted, bare in re.findall(_CELL.format(separator), line)
        ]
        while cells and not cells[-1]:
            cells.pop()
        # A prompt may well start with `#`, and then has other cells after it.
        if cells and (not cells[0].startswith("#") or (starts_with_prose and cells[1:])):
            yield number, cells


def shortened(path: str | Path) -> str:
    """From the current folder, if it lies there."""
    return str(path).removeprefix(f"{Path.cwd()}/")
