"""What to know about a suite before paying for a run of it."""

import re
from collections.abc import Iterator

from waysd.base.errors import MisuseError
from waysd.testing.evals.schema import GRADER_TYPES, GraderSpec, Task
from waysd.testing.evals.suite import EvalSuite

_MENTIONS_LIMITS = re.compile(r"\b(?:tools?|network|offline)\b|ツール|ネット", re.IGNORECASE)


def require_checks(suite: EvalSuite) -> None:
    """For the commands that give a score. `iterate` can learn from self-reports alone."""
    for task in suite.tasks:
        graders, expected = suite.graders_of(task), task.expected
        idle = [
            g
            for g in graders
            if g.type == "self-report"
            and not (g.config.require_present or expected.require_self_report)
        ]
        if idle:
            cause = f"grader `{idle[0].label}` has no self-report to check"
            raise MisuseError(f"{suite.path}: task `{task.id}`: {cause}")
        if not (graders or expected.output_contains or expected.output_not_contains):
            cause = "checks nothing, so any answer would pass; give it a grader"
            raise MisuseError(f"{suite.path}: task `{task.id}` {cause}")


def warnings(suite: EvalSuite) -> list[str]:
    """Where the run may not do what the suite's author expects."""
    found = list(suite.warnings)
    if suite.is_mock:
        found.append("it says `executor: mock`, but there is no mock: a run calls Claude")
    if suite.guidance.has_macro:
        found.append(f"the macro of {suite.guidance.name} is not run; its body is tested alone")
    found += [text for grader in suite.graders for text in _about_grader(grader)]
    return found + [f"{t.id}: {text}" for t in suite.tasks for text in _about_task(suite, t)]


def _about_task(suite: EvalSuite, task: Task) -> Iterator[str]:
    graders = suite.graders_of(task)
    if task.inputs.prompt.lstrip().startswith("TODO"):
        yield "its prompt is still a TODO"
    if not task.inputs.prompt.strip():
        yield "its prompt is empty"
    needs_report = any(g.type == "self-report" and g.config.require_present for g in graders)
    if needs_report and not task.expected.require_self_report:
        yield "a grader wants a self-report, but `require_self_report` is false"
    for grader in task.graders:
        yield from _about_grader(grader)


def _about_grader(grader: GraderSpec) -> Iterator[str]:
    config, name = grader.config, f"grader `{grader.label}`"
    if grader.type not in GRADER_TYPES:
        yield f"{name} has the unknown type `{grader.type}`, so it fails"
        return
    if grader.type == "text" and config.forbidden_match:
        yield (
            f"{name}: `forbidden_match` is read as `regex_not_match`; "
            "waxa ignores it, so scores can differ"
        )
    if grader.type == "llm" and not config.rubric.strip():
        yield f"{name} has no `rubric`, so it fails"


def advice(suite: EvalSuite) -> list[str]:
    """What would make it a better suite."""
    found = []
    if len(suite.tasks) < 2:
        found.append("have both a typical task and an edge task")
    if suite.trials < 2:
        found.append(
            "set `trials_per_task: 2`, or 3 for a grader in doubt, to tell luck from cause"
        )
    for task in suite.tasks:
        types = {grader.type for grader in suite.graders_of(task)}
        if "text" in types and "llm" not in types:
            found.append(f"{task.id}: pair its `text` graders with an `llm` one")
    if not any(_MENTIONS_LIMITS.search(task.inputs.prompt) for task in suite.tasks):
        found.append(
            "where a task would need tools or the network, say in its prompt to do without"
        )
    return found
