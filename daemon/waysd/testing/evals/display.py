"""Runs, diagnoses and verdicts as people read them."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial

from waysd.base.terminal import Parts
from waysd.base.wording import one_line
from waysd.testing.evals.audit import AuditHit
from waysd.testing.evals.diagnosis import Shortfall, diagnose
from waysd.testing.evals.execution import EvalRun
from waysd.testing.evals.iteration import USUAL_ITERATIONS, Iteration, Progress
from waysd.testing.evals.outcomes import Side, TaskResult
from waysd.testing.evals.results import WITHOUT

_brief = partial(one_line, width=200)
_LEVEL_STYLES = {"error": "bold red", "warn": "yellow", "info": "dim"}
_RESIDUALS = {
    "blocking": ("blocks convergence", "red"),
    "soft": ("soft signal", "yellow"),
    "setup": ("from the eval's setup, not counted", "dim"),
}
_VERDICTS = {
    Progress.CONVERGED: ("two iterations in a row with no new rule", "bold green"),
    Progress.DIVERGING: ("new rules are not getting fewer; rewrite, do not patch", "bold red"),
    Progress.CAPPED: ("--max is reached", "bold yellow"),
}


def percent(rate: float) -> str:
    return f"{rate:.1%}"


def _points(difference: float) -> str:
    return f"{round(100 * difference, 1) + 0.0:+.1f} pp"


def run_lines(run: EvalRun) -> Iterator[Parts]:
    baseline = run.sides.get(WITHOUT)
    without = {task.id: task for task in baseline.tasks} if baseline else {}
    for task in run.with_skill.tasks:
        yield from _task_lines(task, without.get(task.id), run.suite.trials)
    yield from diagnosis_lines(diagnose(run.with_skill))
    yield []
    side, total = run.with_skill, len(run.suite.tasks)
    if run.is_complete:
        yield [("Overall ", "bold"), f"{percent(side.rate)}; {side.passed} of {total} tasks passed"]
    else:
        done = sum(len(side.trials) for side in run.sides.values())
        planned = total * run.suite.trials * len(run.sides)
        yield [("Incomplete ", "bold red"), f"{done} of {planned} trials finished"]
    if baseline and run.is_complete:
        rates = f"{percent(side.rate)} with the skill, {percent(baseline.rate)} without"
        yield [("Delta ", "bold"), f"{_points(side.rate - baseline.rate)} ({rates})"]
    if run.errors:
        yield [("Errors ", "bold red"), f"in {run.errors} of the trials, so the rates mean little"]
    yield [("Results ", "bold"), str(run.folder)]


def _task_lines(task: TaskResult, without: TaskResult | None, planned: int) -> Iterator[Parts]:
    if any(trial.error for trial in task.trials):
        status = ("ERROR", "bold red")
    elif len(task.trials) < planned:
        status = ("PART ", "yellow")
    else:
        status = ("PASS ", "green") if task.passed else ("FAIL ", "red")
    line: Parts = [status, f" {percent(task.rate):>6}  {task.id}"]
    if without:
        line.append(f"  (baseline {percent(without.rate)}, {_points(task.rate - without.rate)})")
    yield line
    for trial in task.trials:
        start = f"  trial {trial.number}  "
        if trial.runner_error:
            yield [start, ("runner-error", "red"), f": {trial.runner_error}"]
            continue
        for grade in trial.grades:
            if not grade.passed:
                yield [start, (grade.name, "red"), f": {_brief(grade.evidence)}"]
        for point in trial.unclear:
            yield [start, ("unclear", "yellow"), f": {_brief(point.issue)}"]
    yield from error_lines(Side((without,) if without else ()), "baseline of ")


def error_lines(side: Side, prefix: str = "") -> Iterator[Parts]:
    for task in side.tasks:
        for trial in task.trials:
            if trial.error:
                where = f"  {prefix}{task.id}, trial {trial.number}  "
                yield [where, ("error", "red"), f": {trial.error}"]


def diagnosis_lines(findings: Sequence[Shortfall]) -> Iterator[Parts]:
    for stage, remedy in dict.fromkeys((f.stage, f.remedy) for f in findings):
        alike = [finding for finding in findings if finding.stage == stage]
        yield []
        yield [(f"{f'Stage {stage} ' if stage else ''}{alike[0].name}", "bold"), f": {remedy}"]
        for finding in alike:
            yield [f"  {finding.task}: ", _brief(f"{finding.grader} {finding.evidence}")]


def iteration_lines(iteration: Iteration, run: EvalRun) -> Iterator[Parts]:
    entry = iteration.entry
    rate = "not counted" if run.errors else percent(run.with_skill.rate)
    counts = f"{entry['new_unclear_count']} new, {entry['reseen_count']} re-seen"
    yield [(f"Iteration {entry['iter']} ", "bold"), f"{rate}; rules: {counts}"]
    yield from error_lines(run.with_skill)
    for rule in entry["new_rules"]:
        yield [("  new: ", "yellow"), rule]


def verdict_lines(verdict: Progress, last: Iteration, run: EvalRun) -> Iterator[Parts]:
    yield from diagnosis_lines(diagnose(run.with_skill))
    meaning, style = _VERDICTS[verdict]
    rate = "unknown, because of errors" if run.errors else percent(run.with_skill.rate)
    yield []
    yield [(f"[{verdict}]", style), f" {meaning}. Pass rate {rate}"]
    for rule in dict.fromkeys(last.entry["reseen_rules"]):
        yield [("  re-seen: ", "yellow"), rule]
    for residual in last.residuals:
        yield ["  ", _RESIDUALS[residual.kind], f": {residual.task}: {_brief(residual.what)}"]
    status = last.entry.get("status")
    if verdict is Progress.CONVERGED and status != "converged":
        yield [f"Recorded as {status}, because a residual repeats in every trial."]
    if status != "converged" and last.counted_so_far > USUAL_ITERATIONS:
        yield [f"After {last.counted_so_far} iterations, a rewrite of the skill is the better bet."]


def audit_lines(findings: Sequence[AuditHit]) -> Iterator[Parts]:
    counts = Counter(finding.level for finding in findings)
    yield [", ".join(f"{counts[level]} {level}" for level in _LEVEL_STYLES)]
    for level, style in _LEVEL_STYLES.items():
        for finding in (finding for finding in findings if finding.level == level):
            place = ":".join(str(part) for part in (finding.path, finding.line) if part)
            where = f"{place}: " if place else ""
            yield [(f"{level:<5} ", style), f"{where}{finding.rule}: {finding.message}"]
