"""`prompts.tsv`: the routing matrix of the skill-testing tool, by AgentParadise."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from waysd.base.errors import Problem
from waysd.base.rows import SuiteError, read_text, repeated_ids, tsv_rows
from waysd.corpus import slips

NONE = "NONE"
_COLUMNS = ["id", "expected", "prompt"]
_USUAL_ID = re.compile(r"[PNS][0-9]{2,}")


@dataclass(frozen=True, slots=True)
class MatrixRow:
    id: str
    expected: str  # a name, or NONE
    prompt: str
    file: str
    line: int

    @property
    def is_seam(self) -> bool:
        return self.id[:1].upper() == "S" and not self.id[1:2].isalpha()


def find_matrices(plugin: Path) -> list[Path]:
    """The usual places."""
    own = [plugin / "test/prompts.tsv", plugin / "prompts.tsv"]
    return [path for path in own if path.is_file()] + sorted(
        plugin.glob("skills/*/test/prompts.tsv")
    )


def read_matrices(paths: Iterable[str | Path]) -> list[MatrixRow]:
    """The rows of all, in order. Raises SuiteError with every fault."""
    parsed = [parse_matrix(read_text(path), str(path)) for path in paths]
    rows = [row for found, _ in parsed for row in found]
    if problems := [fault for _, faults in parsed for fault in faults] + repeated_ids(rows):
        raise SuiteError(problems)
    return rows


def _separator(text: str) -> str:
    """A spreadsheet may have saved it as CSV. That is believed only if every row then fits."""
    for separator in "" if "\t" in text else ",;":
        if all(len(cells) == len(_COLUMNS) for _, cells in tsv_rows(text, separator)):
            return separator
    return "\t"


def parse_matrix(text: str, path: str) -> tuple[list[MatrixRow], list[Problem]]:
    rows, problems, columns = [], [], _COLUMNS
    for line, all_cells in tsv_rows(text, _separator(text)):
        cells = [cell for cell in all_cells if cell]  # tabs that only align, as the tool takes them
        if set(header := [cell.lower() for cell in cells]) >= set(_COLUMNS):
            columns = header
            problems += [
                Problem(path, line, slips.unread(name, _COLUMNS))
                for name in header
                if name not in _COLUMNS and slips.may_assert(name, _COLUMNS, holds_several=False)
            ]
            continue
        if len(columns) > len(_COLUMNS) and len(all_cells) <= len(columns):  # notes may be empty
            cells = all_cells + [""] * (len(columns) - len(all_cells))
        named = dict(zip(columns, cells, strict=False))
        if len(cells) != len(columns) or not all(named[name] for name in _COLUMNS):
            count = sum(map(bool, cells))
            message = f"a row needs id, expected and prompt, separated by tabs; found {count}"
            problems.append(Problem(path, line, f"{message} cell{'s' * (count > 1)}"))
            continue
        case_id, expected, prompt = (named[name] for name in _COLUMNS)
        if _is_out_of_order(case_id, expected, prompt):
            message = f"the columns seem out of order: write {', '.join(columns)}"
            problems.append(Problem(path, line, f"{message}, or name your order in a header row"))
        else:
            expected = NONE if expected.upper() == NONE else expected
            rows.append(MatrixRow(case_id, expected, prompt, path, line))
    return rows, problems


def _is_out_of_order(case_id: str, expected: str, prompt: str) -> bool:
    """The prompt stands where a word should, or the id is in another column."""
    if " " not in prompt and " " in case_id + expected:
        return not _USUAL_ID.match(case_id) or " " in expected
    return not re.search(r"[0-9]", case_id) and any(map(_USUAL_ID.fullmatch, (expected, prompt)))
