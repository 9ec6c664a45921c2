"""The pre-merge gate, for a change that adds a skill or way or alters when one is chosen."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from urllib.parse import quote

from waysd.base.rows import SuiteError
from waysd.testing.live.changes import Branch, ChangedGuidance
from waysd.testing.live.outcome import RowOutcome
from waysd.testing.live.pairing import Pair, Usefulness, pair
from waysd.testing.live.results import read_results, recorded_beside
from waysd.testing.live.run import Routing, Setup, route
from waysd.testing.live.subject import Subject
from waysd.testing.matrix import NONE, MatrixRow
from waysd.testing.runner import Runner

_POSITIVES_WHEN_NEW = 3
STEPS = {
    "covered": "The matrix covers the change",
    "committed": "The matrix and its results are committed with the change",
    "rows": "Every row of what changed passes",
    "seams": "Seam rows still reach their neighbours",
    "useful": "What is new adds something to an answer",
}


@dataclass
class Premerge:
    base: str
    changes: Sequence[ChangedGuidance]
    faults: dict[str, list[str]] = field(default_factory=dict)  # of each step that was taken
    routing: Routing | None = None
    pairs: dict[str, Pair] = field(default_factory=dict)

    @property
    def passed(self) -> bool:
        return not any(self.faults.values())

    @property
    def names(self) -> set[str]:
        return {change.name for change in self.changes}

    def status(self, step: str) -> str:
        return "skipped" if step not in self.faults else "failed" if self.faults[step] else "passed"


def check_files(
    branch: Branch,
    subject: Subject,
    rows: Sequence[MatrixRow],
    named: Sequence[str],
    results: Path | None,
) -> Premerge:
    """The steps that cost nothing. `named` count as changed, whatever git says."""
    changes = _changes(branch, subject, rows, named)
    gate = Premerge(branch.base, changes)
    if changes:
        gate.faults["covered"] = list(_uncovered(branch, changes, rows))
        gate.faults["committed"] = list(_uncommitted(branch, gate, rows, results))
    return gate


def _changes(
    branch: Branch, subject: Subject, rows: Sequence[MatrixRow], named: Sequence[str]
) -> list[ChangedGuidance]:
    # One that rows expect is gated even if no prompt can bring it: that may be the change.
    silenced = {
        r.expected: subject.dormant[r.expected] for r in rows if r.expected in subject.dormant
    }
    changes = {change.name: change for change in branch.changes({**subject.files, **silenced})}
    held = (problem for problem in subject.problems if branch.holds(Path(problem.file)))
    if broken := [problem for problem in held if branch.touches(Path(problem.file))]:
        raise SuiteError(broken)
    deleted = branch.deleted_skills(subject.folder) - {*subject.files, *subject.dormant}
    orphaned = sorted(deleted & {row.expected for row in rows})
    for name in (*orphaned, *map(subject.resolve, named)):
        changes.setdefault(name, ChangedGuidance(name, False, ()))
    return list(changes.values())


def check_live(
    gate: Premerge, runner: Runner, setup: Setup, rows: Sequence[MatrixRow], prompt: str | None
) -> None:
    """The whole matrix runs, because any row can be one that a new description takes."""
    gate.routing = route(runner, setup, rows, kept={})
    failed = [outcome for outcome in gate.routing.outcomes if not outcome.passed]
    for step in ("rows", "seams"):
        gate.faults[step] = [_miss(o) for o in failed if _step_blocked(o, gate.names) == step]
    for change in gate.changes if gate.passed else ():
        if change.is_new:
            asked = prompt or next(row.prompt for row in rows if row.expected == change.name)
            apart = replace(setup, out_dir=setup.out_dir / "pairs" / quote(change.name, safe=""))
            gate.pairs[change.name] = pair(runner, apart, asked, change.name, judged=True)
    if gate.pairs:
        gate.faults["useful"] = list(_not_useful(gate.pairs))


def _step_blocked(failed: RowOutcome, changed: set[str]) -> str | None:
    row, answer = failed.row, failed.final.answer
    # Seams are often filed as positives, so any row counts if what changed may have taken it.
    is_taken = bool(answer.error) or not changed.isdisjoint(answer.names)
    if row.expected in changed or (is_taken and row.expected == NONE):
        return "rows"
    return "seams" if is_taken or row.is_seam else None


def _miss(outcome: RowOutcome) -> str:
    final = outcome.final
    cause = f" ({final.answer.error})" if final.answer.error else ""
    return f"{final.row.id} expects {final.row.expected} and got {final.got}{cause}"


def _uncovered(
    branch: Branch, changes: Sequence[ChangedGuidance], rows: Sequence[MatrixRow]
) -> Iterator[str]:
    for change in changes:
        own = [row for row in rows if row.expected == change.name]
        if len(own) < (needed := _POSITIVES_WHEN_NEW if change.is_new else 1):
            yield f"{change.name} is expected by {len(own)} of the rows, and needs {needed}"
    if any(change.is_new for change in changes) and all(row.expected != NONE for row in rows):
        yield f"something is new, so at least one row must expect {NONE}"
    if not any(branch.touches(Path(file)) for file in {row.file for row in rows}):
        yield f"the matrix is as it was in {branch.base}: add a row for the new wording"


def _uncommitted(
    branch: Branch, gate: Premerge, rows: Sequence[MatrixRow], results: Path | None
) -> Iterator[str]:
    by_results: dict[Path, list[MatrixRow]] = {}
    for row in rows:
        by_results.setdefault(results or recorded_beside(row), []).append(row)
    changed = [path for change in gate.changes for path in change.paths]
    for path in dict.fromkeys([*changed, *(Path(row.file) for row in rows), *by_results]):
        if not path.exists():
            yield f"{os.path.relpath(path)} is missing: `ways route --record` writes it"
        elif not branch.is_committed(path):
            yield f"{os.path.relpath(path)} is not committed as it is now"
    for path, its_rows in by_results.items():
        if path.exists() and (stale := _stale(path, its_rows, gate.names)):
            yield f"{os.path.relpath(path)} has no current result for {', '.join(stale)}"


def _stale(path: Path, rows: Sequence[MatrixRow], names: set[str]) -> list[str]:
    """Each row needs its line, and a pass if the gate depends on it."""
    recorded = read_results(path)
    return [
        row.id
        for row in rows
        if (result := recorded.get(row.id)) is None
        or result.expected != row.expected
        or ((row.expected in names or row.is_seam) and not result.passes(row))
    ]


def _not_useful(pairs: Mapping[str, Pair]) -> Iterator[str]:
    for name, paired in pairs.items():
        if not paired.verdict:
            yield f"{name}: {paired.error}"
        elif (found := paired.verdict.usefulness) is not Usefulness.USEFUL:
            yield f"{name}: the verdict is {found}; the answers are in {paired.paths[0].parent}"
