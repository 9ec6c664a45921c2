"""The commands that call Claude. Each returns its exit code."""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from typing import Any

from waysd.base.errors import MisuseError
from waysd.base.tables import Column, print_table
from waysd.base.terminal import print_json, say, say_lines
from waysd.testing.evals import comparison, display, fix_history, iteration, locks, review, sandbox
from waysd.testing.evals.execution import EvalRun, Executor, calls_for
from waysd.testing.evals.iteration import Iteration, Progress
from waysd.testing.evals.suite import EvalSuite
from waysd.testing.runner import Runner, forecast

_FIGURES = (
    Column("accuracy", format=".1%"),
    Column("unclear", format="d"),
    Column("mean_duration_ms", "mean ms", "d"),
    Column("errors", format="d"),
)


@dataclass(frozen=True, slots=True)
class Options:
    claude: str | None
    budget: float
    cap: float | None
    dry_run: bool
    as_json: bool


def _warn(text: str) -> None:
    say(("warning: ", "yellow"), text, stderr=True)


def _preview(suite: EvalSuite, purpose: str, calls: int, options: Options) -> int:
    warnings, advice = review.warnings(suite), review.advice(suite)
    if options.as_json:
        print_json(
            {
                "eval": suite.name,
                "skill": suite.guidance.name,
                "file": str(suite.guidance.path),
                "tasks": [task.id for task in suite.tasks],
                "trials": suite.trials,
                "calls": calls,
                "warnings": warnings,
                "advice": advice,
            }
        )
        return 0
    say(forecast(purpose, calls, options.budget, options.cap))
    say(f"It tests {suite.guidance.path}")
    graders = {task.id: [g.label for g in suite.graders_of(task)] for task in suite.tasks}
    say_lines([f"  {task}: {', '.join(names)}"] for task, names in graders.items())
    say_lines([("warning: ", "yellow"), text] for text in warnings)
    say_lines([("advice: ", "dim"), text] for text in advice)
    return 0


@contextmanager
def _session(suite: EvalSuite, options: Options) -> Iterator[Executor]:
    """Whatever could stop the run is found out before anything is spent."""
    if suite.is_mock and options.cap is None:
        raise MisuseError(
            f"{suite.path} says `executor: mock`, but there is no mock: a run calls Claude, and "
            "costs money. Give --max-cost USD to run it, or --dry-run to only check it"
        )
    if any(g.type in ("text", "code") for task in suite.tasks for g in suite.graders_of(task)):
        sandbox.require_engine()
    with locks.holding(suite.path, wait=False), Runner(options.claude, cap=options.cap) as runner:
        for text in review.warnings(suite):
            _warn(text)
        executor = Executor(runner, options.budget)
        with closing(executor.sandbox):
            yield executor


def _stop_reason(runner: Runner) -> dict[str, str]:
    return {"error": runner.stopped.error} if runner.stopped else {}


def run(suite: EvalSuite, options: Options, *, baseline: bool) -> int:
    review.require_checks(suite)
    purpose, calls = f"{suite.name} on {suite.model}", calls_for(suite, baseline=baseline)
    if options.dry_run:
        return _preview(suite, purpose, calls, options)
    with _session(suite, options) as executor:
        executor.runner.announce(purpose, calls, options.budget)
        done = executor.run(suite, baseline=baseline)
        if options.as_json:
            print_json(done.report() | _stop_reason(executor.runner))
        else:
            say_lines(display.run_lines(done))
    return executor.runner.exit_code(0 if done.passed else 1)


def iterate(suite: EvalSuite, options: Options, *, most: int, scope: str | None) -> int:
    fix_history.rehearse(suite.ledger_path)
    purpose = f"{suite.name} on {suite.model}, at most {most} iteration{'s' * (most != 1)}"
    if options.dry_run:
        return _preview(suite, purpose, most * calls_for(suite), options)
    turns: list[tuple[Iteration, EvalRun]] = []
    verdict = None
    with _session(suite, options) as executor:
        runner = executor.runner
        runner.announce(purpose, most * calls_for(suite), options.budget)
        while not (verdict or runner.stopped):
            done = executor.run(suite)
            if not done.is_complete:
                _warn(f"the unfinished iteration is not in the ledger; see {done.folder}")
                break
            turn = _record(done, scope)
            turns.append((turn, done))
            verdict = turn.verdict or (Progress.CAPPED if len(turns) == most else None)
            if not options.as_json:
                say_lines(display.iteration_lines(turn, done))
        _print_iterations(suite, turns, verdict, options, _stop_reason(runner))
    return runner.exit_code(0)


def _record(done: EvalRun, scope: str | None) -> Iteration:
    """The ledger is read afresh: a person, or a suite beside this one, may have added to it."""
    suite = done.suite
    with (
        locks.holding(suite.path.parent, wait=True),
        fix_history.editing(suite.ledger_path) as book,
    ):
        book.start(suite.name, suite.guidance.name)
        return iteration.record(book, done.with_skill, scope and f"task {scope}")


def _print_iterations(
    suite: EvalSuite,
    turns: Sequence[tuple[Iteration, EvalRun]],
    verdict: Progress | None,
    options: Options,
    stop_reason: dict[str, str],
) -> None:
    status = turns[-1][0].entry.get("status") if turns else None
    if options.as_json:
        rows = [turn.entry | {"results": str(done.folder)} for turn, done in turns]
        summary = {"verdict": verdict, "status": status, "ledger": str(suite.ledger_path)}
        print_json(summary | {"iterations": rows} | stop_reason)
    elif turns:
        say_lines(display.verdict_lines(verdict, *turns[-1]) if verdict else [])
        say(("Ledger ", "bold"), str(suite.ledger_path))
    if status and (written := fix_history.load(suite.ledger_path).status) != status:
        _warn(f"the ledger's hand-written `convergence` is kept at {written}; this run is {status}")


def _side_by_side(
    suites: Sequence[EvalSuite], purpose: str, options: Options
) -> tuple[list[dict[str, Any]], Runner]:
    rows = []
    with _session(suites[0], options) as executor:
        executor.runner.announce(purpose, sum(map(calls_for, suites)), options.budget)
        for suite in suites:
            if not executor.runner.stopped:
                done = executor.run(suite)
                rows.append(comparison.row(done))
                say_lines(display.error_lines(done.with_skill), stderr=True)
    return rows, executor.runner


def _print_rows(leading: Sequence[Column], rows: Sequence[dict[str, Any]]) -> None:
    """A run that was cut short has no accuracy to compare."""
    shown = (row if row["complete"] else row | {"accuracy": None} for row in rows)
    print_table([*leading, *_FIGURES], shown)


def compare(suite: EvalSuite, options: Options, *, models: str) -> int:
    review.require_checks(suite)
    names = [name for name in map(str.strip, models.split(",")) if name]
    if not names:
        raise MisuseError("--models takes names with commas between them, such as sonnet,opus")
    purpose = f"{suite.name} on {', '.join(names)}"
    if options.dry_run:
        return _preview(suite, purpose, len(names) * calls_for(suite), options)
    rows, runner = _side_by_side([replace(suite, model=name) for name in names], purpose, options)
    if options.as_json:
        print_json({"eval": suite.name, "models": rows} | _stop_reason(runner))
    else:
        _print_rows(
            [Column("model"), Column("pass", format="d"), Column("total", format="d")], rows
        )
    return runner.exit_code(0)


def variant(suite: EvalSuite, options: Options, *, base: str, candidate: str) -> int:
    review.require_checks(suite)
    suites = [suite.testing(base), suite.testing(candidate)]
    if suites[0].guidance.text == suites[1].guidance.text:
        _warn("the base and the candidate have the same text, so any difference is chance")
    purpose = f"{suite.name} on {suite.model}, {base} against {candidate}"
    if options.dry_run:
        return _preview(suites[1], purpose, 2 * calls_for(suite), options)
    rows, runner = _side_by_side(suites, purpose, options)
    rows = [{"variant": name} | row for name, row in zip(("base", "candidate"), rows, strict=False)]
    choice, reason = comparison.recommend(rows)
    if options.as_json:
        verdict = {"recommended": choice, "reason": reason}
        print_json({"eval": suite.name, "variants": rows} | verdict | _stop_reason(runner))
    else:
        shown = [row | {"pass/total": f"{row['pass']}/{row['total']}"} for row in rows]
        _print_rows([Column("variant"), Column("skill"), Column("pass/total")], shown)
        chosen = f"{choice} ({base if choice == 'base' else candidate})" if choice else "neither"
        say(("Recommended: ", "bold"), f"{chosen}: {reason}")
    return runner.exit_code(0)
