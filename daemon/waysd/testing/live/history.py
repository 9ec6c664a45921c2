"""What each earlier result was a result of.

`results.tsv` cannot say: it has four columns, and every project shares the output folder.
"""

import contextlib
import os
from collections.abc import Iterable, Sequence
from dataclasses import astuple
from pathlib import Path

from waysd.base import files
from waysd.base.errors import UserError
from waysd.engine.way import digest_of
from waysd.testing.live.changes import SIDECARS, triggers
from waysd.testing.live.outcome import RowOutcome
from waysd.testing.live.results import RESULTS, RowResult, read_results, result_of
from waysd.testing.live.subject import Subject
from waysd.testing.matrix import MatrixRow

_FORMAT_VERSION = 1


class LastResults:
    """The last result of each row, for one subject."""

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
                "result": astuple(result_of(outcome)),
            }
        files.write_versioned(self._path, _FORMAT_VERSION, {"rows": self._rows})


def _question(row: MatrixRow) -> str:
    return digest_of(ascii([row.expected, row.prompt]))
