"""The four graders. Each sees the whole output, self-report included."""

import re
from collections.abc import Callable, Iterator, Sequence
from unicodedata import normalize

from waysd.testing.evals.outcomes import JUDGE_ERROR, Grade
from waysd.testing.evals.sandbox import Sandbox, ScriptError
from waysd.testing.evals.schema import GRADER_TYPES, GraderConfig, GraderSpec
from waysd.testing.evals.self_report import SelfReport

OUTPUT_CONTAINS, OUTPUT_NOT_CONTAINS = "_output_contains", "_output_not_contains"
_REASON_CHARACTERS = 240
_AFTER_LABEL = r"[*_ \t]{0,4}:[*_`\s]{0,8}"
# A judge that merely repeats the form, `yes|no` and `0-100`, has not answered.
_PASS = re.compile(rf"\bPASS{_AFTER_LABEL}(yes|no)(?![a-z]| ?[|/] ?(?:yes|no)\b)", re.I | re.ASCII)
_SCORE = re.compile(rf"\bSCORE{_AFTER_LABEL}(\d{{1,9}}+(?:\.\d+)?)(?!-100)", re.I | re.ASCII)
_REASON = re.compile(rf"\bREASON{_AFTER_LABEL}(.*)", re.IGNORECASE | re.ASCII)


# Takes an `llm` grader's settings and the output; returns the judge's answer, and any error.
Judge = Callable[[GraderConfig, str], tuple[str, str]]


def _holds(output: str, text: str) -> bool:
    """However either encodes its accents."""
    return normalize("NFC", text) in normalize("NFC", output)


def output_contains(wanted: Sequence[str], output: str) -> Grade:
    missing = [text for text in wanted if not _holds(output, text)]
    score = 1 - len(missing) / len(wanted) if wanted else 1.0
    evidence = f"missing: {', '.join(missing)}" if missing else f"found all {len(wanted)}"
    return Grade(OUTPUT_CONTAINS, "text", not missing, score, evidence)


def output_lacks(unwanted: Sequence[str], output: str) -> list[Grade]:
    """No grade if there is nothing to look for, so that rates stay as waxa has them."""
    if not unwanted:
        return []
    found = [text for text in unwanted if _holds(output, text)]
    evidence = f"found, though forbidden: {', '.join(found)}" if found else "found none"
    return [Grade(OUTPUT_NOT_CONTAINS, "text", not found, 1 - len(found) / len(unwanted), evidence)]


def grade(
    grader: GraderSpec, output: str, report: SelfReport | None, sandbox: Sandbox, judge: Judge
) -> Grade:
    config = grader.config
    if grader.type == "llm":
        return Grade(grader.label, grader.type, *_judged(config, output, judge))
    if grader.type == "text":
        forbidden = [*config.regex_not_match, *config.forbidden_match]
        faults = list(_faults(sandbox.finds, config.regex_match, output, True, "not found"))
        faults += _faults(sandbox.finds, forbidden, output, False, "found, though forbidden")
    elif grader.type == "code":
        faults = list(_faults(sandbox.holds, config.assertions, output, True, "false"))
    elif grader.type == "self-report":
        faults = list(_report_faults(config, report))
    else:
        faults = [f"unknown grader type `{grader.type}` (use {', '.join(GRADER_TYPES)})"]
    evidence = "; ".join(faults) or "all checks passed"
    return Grade(grader.label, grader.type, not faults, float(not faults), evidence)


def _faults(
    check: Callable[[str, str], bool], sources: Sequence[str], output: str, wanted: bool, fault: str
) -> Iterator[str]:
    for source in sources:
        try:
            if check(source, output) is not wanted:
                yield f"{fault}: {source}"
        except ScriptError as error:
            yield f"{source}: {error}"


def _report_faults(config: GraderConfig, report: SelfReport | None) -> Iterator[str]:
    if report is None:
        if config.require_present:
            yield "no self-report"
        return
    if config.require_all_phases_ok:
        for phase in report.troubled_phases:
            yield f"{phase.name} is {phase.status}" + (f": {phase.reason}" if phase.reason else "")
    if config.max_unclear is not None and len(report.unclear) > config.max_unclear:
        yield f"unclear points: {len(report.unclear)}, at most {config.max_unclear} allowed"
    if config.max_retries is not None and report.retries > config.max_retries:
        yield f"retries: {report.retries}, at most {config.max_retries} allowed"


def _judged(config: GraderConfig, output: str, judge: Judge) -> tuple[bool, float, str]:
    if not config.rubric.strip():
        return False, 0.0, "the grader has no `rubric`"
    answer, error = judge(config, output)
    if error:
        return False, 0.0, f"{JUDGE_ERROR}{error}"
    verdict, number, reason = _PASS.search(answer), _SCORE.search(answer), _REASON.search(answer)
    if not verdict and not (number and config.pass_threshold is not None):
        return False, 0.0, f"{JUDGE_ERROR}no verdict in: {answer.strip()}"[:_REASON_CHARACTERS]
    agreed = bool(verdict and verdict[1].lower() == "yes")
    score = min(float(number[1]) / 100, 1.0) if number else float(agreed)
    passed = agreed if config.pass_threshold is None else score >= config.pass_threshold
    return passed, score, reason[1].strip()[:_REASON_CHARACTERS] if reason else "no reason given"
