"""The commands that call Claude. Each returns its exit code."""

import fcntl
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from waysd.base.errors import MisuseError, UserError
from waysd.base.tables import Column, print_table
from waysd.base.terminal import print_json, say, say_lines
from waysd.base.wording import some
from waysd.testing.evals import display, fix_history, iteration, review, sandbox
from waysd.testing.evals.execution import EvalRun, Executor, calls_for
from waysd.testing.evals.iteration import Iteration, Progress
from waysd.testing.evals.suite import EvalSuite, load_suite
from waysd.testing.runner import Runner, forecast, warn

_FIGURES = (
    Column("accuracy", format=".1%"),
    Column("unclear", format="d"),
    Column("mean_duration_ms", "mean ms", "d"),
    Column("errors", format="d"),
)


@dataclass(frozen=True, slots=True)
class EvalCommand:
    path: Path
    task: str | None
    claude: str | None
    budget: float
    cap: float | None
    dry_run: bool
    as_json: bool

    def run(self, *, baseline: bool) -> int:
        suite = self._to_score()
        purpose, calls = f"{suite.name} on {suite.model}", calls_for(suite, baseline=baseline)
        if self.dry_run:
            return self._preview(suite, purpose, calls)
        with self._session(suite, purpose, calls) as executor:
            done = executor.run(suite, baseline=baseline)
            if self.as_json:
                _print_report(done.report(), executor.runner)
            else:
                say_lines(display.run_lines(done))
        return executor.runner.exit_code(0 if done.passed else 1)

    def iterate(self, most: int) -> int:
        suite = load_suite(self.path).only(self.task)
        fix_history.rehearse(suite.ledger_path)
        purpose = f"{suite.name} on {suite.model}, at most {some(most, 'iteration')}"
        if self.dry_run:
            return self._preview(suite, purpose, most * calls_for(suite))
        turns: list[tuple[Iteration, EvalRun]] = []
        verdict = status = None
        with self._session(suite, purpose, most * calls_for(suite)) as executor:
            while not (verdict or executor.runner.stopped):
                done = executor.run(suite)
                if not done.is_complete:
                    warn(f"the unfinished iteration is not in the ledger; see {done.folder}")
                    break
                turns.append((turn := _record(done, self.task), done))
                verdict = turn.verdict or (Progress.CAPPED if len(turns) == most else None)
                status = turn.entry.get("status")
                if not self.as_json:
                    say_lines(display.iteration_lines(turn, done))
            if self.as_json:
                rows = [turn.entry | {"results": str(done.folder)} for turn, done in turns]
                summary = {"verdict": verdict, "status": status, "ledger": str(suite.ledger_path)}
                _print_report(summary | {"iterations": rows}, executor.runner)
            elif turns:
                say_lines(display.verdict_lines(verdict, *turns[-1]) if verdict else [])
                say(("Ledger ", "bold"), str(suite.ledger_path))
            if status and (written := fix_history.load(suite.ledger_path).status) != status:
                kept = f"the ledger's hand-written `convergence` is kept at {written}"
                warn(f"{kept}; this run is {status}")
        return executor.runner.exit_code(0)

    def compare(self, models: str) -> int:
        suite = self._to_score()
        names = [name for name in map(str.strip, models.split(",")) if name]
        if not names:
            raise MisuseError("--models takes names with commas between them, such as sonnet,opus")
        purpose = f"{suite.name} on {', '.join(names)}"
        if self.dry_run:
            return self._preview(suite, purpose, len(names) * calls_for(suite))
        rows, runner = self._side_by_side([replace(suite, model=name) for name in names], purpose)
        if self.as_json:
            _print_report({"eval": suite.name, "models": rows}, runner)
        else:
            counts = Column("pass", format="d"), Column("total", format="d")
            _print_rows([Column("model"), *counts], rows)
        return runner.exit_code(0)

    def variant(self, base: str, candidate: str) -> int:
        suite = self._to_score(instead=base)
        suites = [suite.testing(base), suite.testing(candidate)]
        if suites[0].guidance.text == suites[1].guidance.text:
            warn("the base and the candidate have the same text, so any difference is chance")
        purpose = f"{suite.name} on {suite.model}, {base} against {candidate}"
        if self.dry_run:
            return self._preview(suites[1], purpose, 2 * calls_for(suite))
        rows, runner = self._side_by_side(suites, purpose)
        rows = [{"variant": v} | row for v, row in zip(("base", "candidate"), rows, strict=False)]
        choice, reason = recommend(rows)
        if self.as_json:
            verdict = {"recommended": choice, "reason": reason}
            _print_report({"eval": suite.name, "variants": rows} | verdict, runner)
        else:
            shown = [row | {"pass/total": f"{row['pass']}/{row['total']}"} for row in rows]
            _print_rows([Column("variant"), Column("skill"), Column("pass/total")], shown)
            chosen = (
                f"{choice} ({base if choice == 'base' else candidate})" if choice else "neither"
            )
            say(("Recommended: ", "bold"), f"{chosen}: {reason}")
        return runner.exit_code(0)

    def _to_score(self, instead: str | None = None) -> EvalSuite:
        suite = load_suite(self.path, instead).only(self.task)
        review.require_checks(suite)
        return suite

    def _preview(self, suite: EvalSuite, purpose: str, calls: int) -> int:
        warnings, advice = review.warnings(suite), review.advice(suite)
        graders = {task.id: [g.label for g in suite.graders_of(task)] for task in suite.tasks}
        if self.as_json:
            tested = {"skill": suite.guidance.name, "file": str(suite.guidance.path)}
            plan = {"tasks": list(graders), "trials": suite.trials, "calls": calls}
            print_json(
                {"eval": suite.name, **tested, **plan, "warnings": warnings, "advice": advice}
            )
            return 0
        say(forecast(purpose, calls, self.budget, self.cap))
        say(f"It tests {suite.guidance.path}")
        say_lines([f"  {task}: {', '.join(names)}"] for task, names in graders.items())
        say_lines([("warning: ", "yellow"), text] for text in warnings)
        say_lines([("advice: ", "dim"), text] for text in advice)
        return 0

    @contextmanager
    def _session(self, suite: EvalSuite, purpose: str, calls: int) -> Iterator[Executor]:
        """Whatever could stop the run is found out before anything is spent."""
        if suite.is_mock and self.cap is None:
            raise MisuseError(
                f"{suite.path} says `executor: mock`, but there is no mock: a run calls Claude, "
                "and costs money. Give --max-cost USD to run it, or --dry-run to only check it"
            )
        if any(g.type in ("text", "code") for task in suite.tasks for g in suite.graders_of(task)):
            sandbox.require_engine()
        with _locked(suite.path, wait=False), Runner(self.claude, cap=self.cap) as runner:
            for text in review.warnings(suite):
                warn(text)
            runner.announce(purpose, calls, self.budget)
            executor = Executor(runner, self.budget)
            with closing(executor.sandbox):
                yield executor

    def _side_by_side(
        self, suites: Sequence[EvalSuite], purpose: str
    ) -> tuple[list[dict[str, Any]], Runner]:
        rows = []
        with self._session(suites[0], purpose, sum(map(calls_for, suites))) as executor:
            for suite in suites:
                if not executor.runner.stopped:
                    done = executor.run(suite)
                    rows.append(done.figures())
                    say_lines(display.error_lines(done.with_skill), stderr=True)
        return rows, executor.runner


def _print_report(report: Mapping[str, object], runner: Runner) -> None:
    print_json({**report, "error": runner.stopped.error} if runner.stopped else report)


def _print_rows(leading: Sequence[Column], rows: Sequence[dict[str, Any]]) -> None:
    """A run that was cut short has no accuracy to compare."""
    shown = (row if row["complete"] else row | {"accuracy": None} for row in rows)
    print_table([*leading, *_FIGURES], shown)


def recommend(rows: list[dict[str, Any]]) -> tuple[str | None, str]:
    """`base`, `candidate` or None, and why."""
    if len(rows) < 2 or any(row["errors"] or not row["complete"] for row in rows):
        return None, "not every trial got an answer"
    base, candidate = rows
    for key, sign, reason in (
        ("accuracy", 1, "higher accuracy"),
        ("unclear", -1, "equal accuracy, fewer unclear points"),
        ("mean_duration_ms", -1, "equal accuracy and unclear points, shorter duration"),
    ):
        if gain := sign * (candidate[key] - base[key]):
            return "candidate" if gain > 0 else "base", reason
    return "base", "no difference"


def _record(done: EvalRun, scope: str | None) -> Iteration:
    """The ledger is read afresh: a person, or a suite beside this one, may have added to it."""
    suite = done.suite
    with (
        _locked(suite.path.parent, wait=True),
        fix_history.editing(suite.ledger_path) as book,
    ):
        book.start(suite.name, suite.guidance.name)
        return iteration.record(book, done.with_skill, scope and f"task {scope}")


@contextmanager
def _locked(path: Path, *, wait: bool) -> Iterator[None]:
    """A lock on what is there already, so that none is left behind, however a run ends."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
        except BlockingIOError as error:
            raise UserError(f"another run of {path} holds its lock; wait for it to end") from error
        except OSError:
            pass  # NFS locks only what is open for writing; such a suite runs unlocked
        yield
    finally:
        os.close(descriptor)
