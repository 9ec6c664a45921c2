"""Rows as an aligned table or as CSV. Other people's text stays text in both."""

import csv
import sys
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TextIO

from rich.cells import cell_len

from waysd.base.terminal import Parts, plain, say_lines

Row = Mapping[str, Any]

_FORMULA_STARTS = ("=", "+", "-", "@")


@dataclass(frozen=True)
class Column:
    key: str
    title: str = ""  # by default, the key in words
    format: str = ""  # a format spec, which makes it a column of numbers


def print_table(columns: Sequence[Column], rows: Iterable[Row]) -> None:
    titles = [column.title or column.key.replace("_", " ") for column in columns]
    body = [[_cell(row.get(column.key), column.format) for column in columns] for row in rows]
    widths = [max(map(cell_len, cells)) for cells in zip(titles, *body, strict=True)]

    def aligned(cells: list[str]) -> str:
        gaps = (" " * (width - cell_len(cell)) for cell, width in zip(cells, widths, strict=True))
        return "  ".join(
            gap + cell if column.format else cell + gap
            for column, cell, gap in zip(columns, cells, gaps, strict=True)
        ).rstrip()

    lines: list[Parts] = [[aligned(cells)] for cells in body]
    say_lines([[(aligned(titles), "bold")], *lines])


def _cell(value: object, spec: str) -> str:
    if value is None:
        return "-" if spec else ""
    return format(value, spec) if spec else plain(" ".join(str(value).split()))


def write_csv(keys: Sequence[str], rows: Iterable[Row], file: TextIO | None = None) -> None:
    """To stdout by default. A file must have been opened with newline=""."""
    writer = csv.writer(file or sys.stdout, lineterminator="\n")
    writer.writerow(map(_inert, keys))
    writer.writerows([_inert(row.get(key)) for key in keys] for row in rows)


def _inert(value: object) -> object:
    """A spreadsheet would run text that starts like a formula. Numbers are left as they are."""
    if not isinstance(value, str):
        return value
    is_risky = value.startswith("\t") or value.lstrip().startswith(_FORMULA_STARTS)
    return "'" * is_risky + plain(value)
