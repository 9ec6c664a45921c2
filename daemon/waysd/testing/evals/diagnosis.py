"""Why tasks fall short, in four stages, and which of what is left should block convergence."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from waysd.testing.evals.fix_history import rule_key
from waysd.testing.evals.outcomes import Grade, Side, Trial

_STAGES = {
    1: ("Structural", "add the missing behaviour to the skill"),
    2: ("Grader breadth", "widen the pattern; do not force its wording in the prompt"),
    3: ("Surface form", "add the synonym, abbreviation or other language to the grader"),
    4: ("Residual", "note it in the ledger and stop: the executor has no tools or network"),
    None: ("Undiagnosed", "read the outputs; pair each `text` grader with an `llm` one"),
}
_SURFACE = ("text", "code")
_AXIS_SUFFIX = re.compile(r"[-_](?:surface|semantic|literal)$")
_MEANS = r"(?:tools?|network|internet|web|shell|bash|terminal|file ?system|browser|web ?fetch)"
_LACKS_MEANS = re.compile(
    rf"\b(?:no|without|lacks?|lacking|lack of|(?:not|n't) have|needs?|requires?) (?:\w+ ){{0,3}}"
    rf"(?:{_MEANS} (?:access|connection|use|calls?)|access to|tools|network|internet)\b"
    rf"|\bno {_MEANS}(?: (?:tool|available|to|for|here)\b|\s*(?:[.,;)]|$))"
    rf"|\b{_MEANS}\b[\w ]{{0,30}}\b(?:unavailable|not available|disabled|blocked|unreachable)"
    r"|\b(?:cannot|can't|could not|couldn't|unable to) (?:\w+ )?"
    r"(?:run|execute|fetch|browse|access|reach|download|open|read|search|connect)\b"
    r"|\boffline\b"
    r"|(?:ツール|ネットワーク|ネット|検索|実行|アクセス|取得).{0,12}(?:でき(?:な|ず|ませ)|不可|使え|がな|なし)",
    re.IGNORECASE,
)


@dataclass(frozen=True, slots=True)
class Shortfall:
    task: str
    stage: int | None  # None: a failure that fits no stage
    name: str
    grader: str
    evidence: str
    remedy: str
    in_every_trial: bool


@dataclass(frozen=True, slots=True)
class Residual:
    task: str
    kind: Literal["setup", "soft", "blocking"]
    what: str


def diagnose(side: Side) -> list[Shortfall]:
    findings = [found for task in side.tasks for found in _findings(task.id, task.answered)]
    return sorted(findings, key=lambda finding: finding.stage or len(_STAGES))


def _findings(task: str, trials: Sequence[Trial]) -> Iterator[Shortfall]:
    def finding(stage: int | None, grader: str, what: str, among: Sequence[Trial]) -> Shortfall:
        name, remedy = _STAGES[stage]
        evidence = f"{what}, in {len(among)} of {len(trials)} trials"
        return Shortfall(task, stage, name, grader, evidence, remedy, len(among) == len(trials))

    if stuck := [trial for trial in trials if _lacked_means(trial)]:
        yield finding(4, "", f"Execution is stuck ({_lacked_means(stuck[0])})", stuck)
    explained: set[str] = set()
    columns = list(zip(*(trial.grades for trial in trials), strict=False))
    for column in sorted(columns, key=lambda column: column[0].type not in _SURFACE):
        grader = column[0]
        failed = [trial for trial, grade in zip(trials, column, strict=True) if not grade.passed]
        if not failed or grader.name in explained:
            continue
        if grader.type == "self-report" and all(trial in stuck for trial in failed):
            continue
        agreeing = {j.name for trial in failed for j in _judges_of(grader, trial) if not j.passed}
        both = [t for t in failed if not all(judge.passed for judge in _judges_of(grader, t))]
        if both:
            explained |= agreeing
            yield finding(1, grader.name, f"fails with {', '.join(sorted(agreeing))}", both)
        elif len(failed) < len(trials):
            yield finding(3, grader.name, "fails", failed)
        elif judges := _judges_of(grader, failed[0]):
            yield finding(2, grader.name, f"fails while {judges[0].name} passes", failed)
        else:
            yield finding(None, grader.name, "fails", failed)


def _judges_of(grader: Grade, trial: Trial) -> list[Grade]:
    """The `llm` graders on a surface grader's axis, or failing that, all of the task's."""
    if grader.type not in _SURFACE:
        return []
    judges = [grade for grade in trial.grades if grade.type == "llm"]
    axis = _AXIS_SUFFIX.sub("", grader.name)
    return [judge for judge in judges if _AXIS_SUFFIX.sub("", judge.name) == axis] or judges


def _lacked_means(trial: Trial) -> str:
    phases = trial.report.phases if trial.report else ()
    stuck = (p.reason for p in phases if (p.name, p.status) == ("Execution", "stuck"))
    return next((reason for reason in stuck if _LACKS_MEANS.search(reason)), "")


def residuals(side: Side) -> list[Residual]:
    """What a run leaves unresolved: failing graders and unclear points."""
    found = [
        _residual(f.task, f"{f.grader} {f.evidence}".strip(), f.stage == 4, f.in_every_trial)
        for f in diagnose(side)
    ]
    for task in side.tasks:
        by_trial = [{rule_key(point.rule): point for point in t.unclear} for t in task.answered]
        for key, point in {key: p for points in by_trial for key, p in points.items()}.items():
            from_setup = any(map(_LACKS_MEANS.search, (point.issue, point.cause)))
            repeats = all(key in points for points in by_trial)
            found.append(_residual(task.id, point.rule, from_setup, repeats))
    return found


def _residual(task: str, what: str, from_setup: bool, repeats: bool) -> Residual:
    return Residual(task, "setup" if from_setup else "blocking" if repeats else "soft", what)
