"""What a routing run leaves behind: `results.tsv`, its history, the streams and `flake-log.md`."""

import contextlib
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import astuple
from datetime import date
from pathlib import Path
from urllib.parse import quote

from waysd.base import files
from waysd.base.errors import Problem, UserError
from waysd.base.files import write_atomically
from waysd.base.rows import SuiteError, read_text, rewrite, tsv_rows
from waysd.base.terminal import say
from waysd.engine.way import digest_of
from waysd.testing.live.changes import SIDECARS, triggers
from waysd.testing.live.outcome import RowOutcome, RowResult
from waysd.testing.live.subject import Subject
from waysd.testing.matrix import MatrixRow

RESULTS, FLAKE_LOG = "results.tsv", "flake-log.md"
_LONGEST_NAME = 200
_LOG_HEADING = "# Flakes\n\nDate, id, shape, the retry's result, and any action taken.\n\n"
_FORMAT_VERSION = 1


def by_id(outcomes: Iterable[RowOutcome]) -> dict[str, RowResult]:
    return {outcome.row.id: outcome.result for outcome in outcomes}


def read_results(path: Path) -> dict[str, RowResult]:
    """By id. A missing file has none."""
    results = {}
    for line, cells in tsv_rows(read_text(path)) if path.exists() else ():
        if _is_header(cells):
            continue
        if len(cells) != 4 or cells[3] not in ("PASS", "FAIL"):
            message = "a result needs id, expected, got and PASS or FAIL, separated by tabs"
            raise SuiteError([Problem(str(path), line, message)])
        results[cells[0]] = RowResult(*cells)
    return results


def _is_header(cells: Sequence[str]) -> bool:
    return [cell.lower() for cell in cells[:3]] == ["id", "expected", "got"]


def _line(result: RowResult) -> str:
    return "\t".join(astuple(result)).encode("utf-8", "replace").decode()


def write_results(path: Path, results: Mapping[str, RowResult]) -> None:
    write_atomically(
        path, "".join(f"{_line(results[name])}\n" for name in sorted(results)).encode()
    )


def recorded_beside(row: MatrixRow) -> Path:
    return Path(row.file).with_name(RESULTS)


def record(rows: Sequence[MatrixRow], results: Mapping[str, RowResult]) -> list[Path]:
    """Write each matrix's results beside it, to be committed."""
    by_file: dict[Path, dict[str, MatrixRow]] = {}
    for row in rows:
        by_file.setdefault(recorded_beside(row), {})[row.id] = row
    touched = [path for path, own in by_file.items() if not own.keys().isdisjoint(results)]
    for path in touched:
        own = by_file[path]
        _update(path, own, {name: results[name] for name in sorted(own) if name in results})
    return touched


def _update(path: Path, rows: Mapping[str, MatrixRow], new: dict[str, RowResult]) -> None:
    """Comments and the lines of rows that were not run stay. Those of rows that are gone go."""
    old = read_text(path) if path.exists() else ""
    lines = old.removesuffix("\n").split("\n") if old else []
    entries = dict(tsv_rows(old))
    added = sorted(new.keys() - {cells[0] for cells in entries.values()})
    kept = []
    for number, line in enumerate(lines, 1):
        cells = entries.get(number)
        if not cells or _is_header(cells):
            kept.append(line)
        elif cells[0] in rows:
            kept += [_line(new.pop(name)) for name in added if name < cells[0] and name in new]
            result = new.pop(cells[0], None)
            kept.append(_line(result) if result and list(astuple(result)) != cells else line)
    rewrite(path, "".join(f"{line}\n" for line in [*kept, *map(_line, new.values())]))


def stream_path(folder: Path, row_id: str, *, first_of_two: bool = False) -> Path:
    name = quote(row_id, safe="", errors="replace")
    name = name if len(name) <= _LONGEST_NAME else digest_of(name)
    return folder / ("first-attempts" if first_of_two else "") / f"{name}.jsonl"


def log_flakes(outcomes: Iterable[RowOutcome], otherwise: Path) -> list[str]:
    """Append to the log beside each matrix. Returns the rows that have flaked before as well."""
    by_log: dict[Path, list[RowOutcome]] = {}
    for outcome in outcomes:
        if outcome.retry:
            folder = Path(outcome.row.file).parent if outcome.row.file else otherwise
            by_log.setdefault(folder / FLAKE_LOG, []).append(outcome)
    repeats = []
    for path, retried in by_log.items():
        try:
            repeats += _append(path, retried)
        except (OSError, UserError) as error:
            say(f"{error}; flakes go to {otherwise / FLAKE_LOG}", stderr=True)
            repeats += _append(otherwise / FLAKE_LOG, retried)
    return repeats


def _append(path: Path, retried: Sequence[RowOutcome]) -> list[str]:
    earlier = read_text(path) if path.exists() else ""
    rows = ((date.today(), o.row.id, o.shape, o.retry_verdict) for o in retried)
    added = "".join(f"- {' | '.join(map(str, fields))}\n" for fields in rows)
    rewrite(path, (earlier.removesuffix("\n") + "\n" if earlier else _LOG_HEADING) + added)
    # People write these lines too, as lists or tables.
    flaked = {
        word.strip()
        for line in earlier.split("\n")
        if "retry-passed" in line
        for word in {*line.split("|"), *re.split(r"[\s,:`*]+", line)}
    }
    return [outcome.row.id for outcome in retried if outcome.is_flake and outcome.row.id in flaked]


class LastResults:
    """The last result of each row for one subject, and what it was a result of.

    `results.tsv` cannot say: it has four columns, and every project shares the output folder.
    """

    def __init__(self, out_dir: Path, subject: Subject, model: str | None) -> None:
        name = digest_of(ascii([subject.noun, os.path.realpath(subject.folder)]))
        self._path = out_dir / f"history-{name}.json"
        stored = files.read_versioned(self._path, _FORMAT_VERSION) if out_dir.is_dir() else {}
        self._rows = stored.get("rows", {})
        own = [
            path.with_suffix(end) for path in subject.files.values() for end in (".md", *SIDECARS)
        ]
        read = [(str(path), triggers(path.read_bytes())) for path in own if path.is_file()]
        self._conditions = digest_of(ascii([model, subject.settings, read]))

    def results(self, rows: Sequence[MatrixRow] | None = None) -> dict[str, RowResult]:
        """All, or those that were for these rows as they are worded now."""
        asked = {row.id: _question(row) for row in rows or ()}
        return {
            name: RowResult(*entry["result"])
            for name, entry in self._rows.items()
            if rows is None or asked.get(name) == entry["question"]
        }

    def unclaimed(self, rows: Sequence[MatrixRow] | None = None) -> dict[str, RowResult]:
        """Lines of `results.tsv` that no history explains. They are kept, but prove nothing."""
        folder, found = self._path.parent, {}
        with contextlib.suppress(UserError):  # what cannot be read is not results to keep
            histories = [
                files.read_versioned(p, _FORMAT_VERSION) for p in folder.glob("history-*.json")
            ]
            found = read_results(folder / RESULTS)
            found = {n: r for n, r in found.items() if all(n not in h["rows"] for h in histories)}
        return found if rows is None else {row.id: found[row.id] for row in rows if row.id in found}

    def is_outdated(self, row: MatrixRow) -> bool:
        """Whether the row, the model or what chooses the guidance has changed since its result."""
        entry = self._rows.get(row.id)
        now = _question(row), self._conditions
        return entry is not None and (entry["question"], entry["conditions"]) != now

    def add(self, outcomes: Iterable[RowOutcome]) -> None:
        for outcome in outcomes:
            self._rows[outcome.row.id] = {
                "question": _question(outcome.row),
                "conditions": self._conditions,
                "result": astuple(outcome.result),
            }
        files.write_versioned(self._path, _FORMAT_VERSION, {"rows": self._rows})


def _question(row: MatrixRow) -> str:
    return digest_of(ascii([row.expected, row.prompt]))
