"""`route`, `pair` and `premerge`, once their options are read. Each returns its exit code."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from waysd.base.errors import MisuseError
from waysd.base.rows import SuiteError
from waysd.base.terminal import print_json, say
from waysd.testing.live import pairing, report, request, results, run
from waysd.testing.live import premerge as gating
from waysd.testing.live.changes import Branch, ChangedGuidance
from waysd.testing.live.outcome import NOT_RUN
from waysd.testing.live.run import Setup
from waysd.testing.matrix import MatrixRow
from waysd.testing.runner import Runner, forecast, warn


@dataclass(frozen=True, slots=True)
class LiveCommand:
    setup: Setup
    claude: str | None
    cap: float | None
    as_json: bool

    def in_batches(self, size: int) -> "LiveCommand":
        return replace(self, setup=replace(self.setup, batch=size))

    def route(
        self,
        matrices: Sequence[Path],
        *,
        ids: Sequence[str],
        only_failed: bool,
        lone: tuple[str, str, str] | None,
        record: bool,
        dry_run: bool,
    ) -> int:
        setup, saved = self.setup, self.setup.out_dir / results.RESULTS
        if lone and (matrices or ids or only_failed or record):
            raise MisuseError("--row goes with no matrix, and without --id, --failed and --record")
        history = setup.history()
        if lone:
            rows = matrix = [request.lone_row(setup.subject, *lone)]
        else:
            matrix = request.read_rows(setup.subject, matrices)
            rows = request.rows_by_id(matrix, ids) if ids else matrix
        kept = history.results(None if lone else matrix)
        listed = history.unclaimed(None if lone else matrix) | kept
        if only_failed:
            if not (saved.exists() or kept):
                raise MisuseError(f"{saved} has no results of this matrix; run it whole first")
            failed = [row for row in rows if not (row.id in kept and kept[row.id].passes(row))]
            # A pass from before an edit may wait while a fix is tried, but it is never the verdict.
            unproven = [row for row in rows if row in failed or history.is_outdated(row)]
            rows = failed if failed and not record else unproven
        if dry_run:
            return self._preview(rows)
        with self._runner() as runner:
            routing = run.route(runner, setup, rows, listed) if rows else run.Routing([], [])
            outdated = {
                row.id: results.RowResult(row.id, row.expected, NOT_RUN, "FAIL")
                for row in matrix
                if row not in rows and history.is_outdated(row)
            }
            known = kept | results.by_id(routing.outcomes) | outdated
            is_recorded = record and not runner.stopped
            recorded = results.record(matrix, known) if is_recorded else []
            if not rows:  # it may hold another project's
                results.write_results(saved, listed)
            if self.as_json:
                print_json(report.routing_json(routing, setup) | _totals(runner))
            elif rows:
                report.print_routing(routing, setup)
            else:
                say(f"No row of {saved} has failed.")
            for path in recorded:
                say(f"Recorded in {path}", stderr=True)
            if only_failed and rows and routing.passed:
                say("A fix can break other rows: now run the whole matrix.", stderr=True)
        return runner.exit_code(int(not routing.passed))

    def pair(self, prompt: str, only: str | None, *, judged: bool) -> int:
        if not prompt.strip():
            raise MisuseError("the prompt is empty")
        only = only and self.setup.subject.resolve(only)
        with self._runner() as runner:
            paired = pairing.pair(runner, self.setup, prompt, only, judged=judged)
            if self.as_json:
                print_json(paired.as_json() | _totals(runner))
            else:
                report.print_pair(paired)
            if paired.error and not runner.stopped:
                say(("error: ", "bold red"), paired.error, stderr=True)
            elif not (paired.error or paired.guidance):
                unused = "no skill was seen to be invoked, so this may say nothing about a body"
                warn(unused)
        return runner.exit_code(int(bool(paired.error)))

    def premerge(
        self,
        matrices: Sequence[Path],
        *,
        base: str | None,
        named: Sequence[str],
        recorded: Path | None,
        prompt: str | None,
    ) -> int:
        subject = self.setup.subject
        rows = request.read_rows(subject, matrices)
        branch = Branch(subject.folder, base)
        # One that rows expect is gated even if no prompt can bring it: that may be the change.
        silenced = {
            r.expected: subject.dormant[r.expected] for r in rows if r.expected in subject.dormant
        }
        changes = {change.name: change for change in branch.changes({**subject.files, **silenced})}
        if broken := [
            p
            for p in subject.problems
            if branch.holds(Path(p.file)) and branch.touches(Path(p.file))
        ]:
            raise SuiteError(broken)
        deleted = branch.deleted_skills(subject.folder) - {*subject.files, *subject.dormant}
        orphaned = sorted(deleted & {row.expected for row in rows})
        for name in (*orphaned, *map(subject.resolve, named)):
            changes.setdefault(name, ChangedGuidance(name, False, ()))
        gate = gating.check_files(branch, list(changes.values()), rows, recorded)
        if not (changes and gate.passed):
            self._report_gate(gate, None)
            return int(not gate.passed)
        with self._runner() as runner:
            gating.check_live(gate, runner, self.setup, rows, prompt)
            self._report_gate(gate, runner)
        return runner.exit_code(int(not gate.passed))

    def _report_gate(self, gate: gating.Premerge, runner: Runner | None) -> None:
        if self.as_json:
            print_json(report.gate_json(gate, self.setup) | _totals(runner))
        else:
            report.print_gate(gate, self.setup)

    def _preview(self, rows: Sequence[MatrixRow]) -> int:
        budget = self.setup.limits.budget
        if self.as_json:
            print_json(
                {"rows": [row.id for row in rows], "budget_usd": round(len(rows) * budget, 6)}
            )
        else:
            say(forecast(f"Would route {self.setup.subject.title}", len(rows), budget, self.cap))
        return 0

    def _runner(self) -> Runner:
        runner = Runner(self.claude, cap=self.cap)
        request.prepare_out_dir(self.setup.out_dir)
        return runner


def _totals(runner: Runner | None) -> dict[str, object]:
    if runner is None:
        return {"calls": 0, "cost_usd": 0.0, "stopped": None}
    stopped = runner.stopped and runner.stopped.failure
    return {"calls": runner.calls, "cost_usd": runner.spent, "stopped": stopped}
