"""What to know about a suite before paying for a run of it."""

import re
from collections.abc import Iterator

from waysd.scenarios.schema import GRADER_TYPES, Grader, Task
from waysd.scenarios.suite import Suite

_MENTIONS_LIMITS = re.compile(r"\b(?:tools?|network|offline)\b|ツール|ネット", re.IGNORECASE)


def warnings(suite: Suite) -> list[str]:
    """Where the run may not do what the suite's author expects."""
    found = [f"`{pattern}` in `tasks` matches no file" for pattern in suite.idle_globs]
    if suite.executor == "mock":
        found.append("`executor: mock` has no effect: this run calls Claude")
    if suite.guidance.has_macro:
        found.append(f"the macro of {suite.guidance.name} is not run; its body is tested alone")
    found += [text for grader in suite.graders for text in _about_grader(grader)]
    return found + [f"{t.id}: {text}" for t in suite.tasks for text in _about_task(suite, t)]


def _about_task(suite: Suite, task: Task) -> Iterator[str]:
    graders = suite.graders_of(task)
    if task.inputs.prompt.lstrip().startswith("TODO"):
        yield "its prompt is still a TODO"
    if not task.inputs.prompt.strip():
        yield "its prompt is empty"
    if not graders and not task.expected.output_contains:
        yield "nothing is checked, so any answer passes"
    needs_report = any(g.type == "self-report" and g.config.require_present for g in graders)
    if needs_report and not task.expected.require_self_report:
        yield "a grader wants a self-report, but `require_self_report` is false"
    for grader in task.graders:
        yield from _about_grader(grader)


def _about_grader(grader: Grader) -> Iterator[str]:
    config, name = grader.config, f"grader `{grader.label}`"
    patterns = config.regex_match + config.regex_not_match + config.forbidden_match
    if grader.type not in GRADER_TYPES:
        yield f"{name} has the unknown type `{grader.type}`, so it fails"
        return
    if grader.type == "text" and config.forbidden_match:
        yield (
            f"{name}: `forbidden_match` is read as `regex_not_match`; "
            "waxa ignores it, so scores can differ"
        )
    if config.model_extra:
        yield f"{name}: no effect from {', '.join(f'`{key}`' for key in config.model_extra)}"
    if (grader.type == "text" and not patterns) or (
        grader.type == "code" and not config.assertions
    ):
        yield f"{name} has nothing to check in its `config`, so it passes"
    if grader.type == "llm" and not config.rubric.strip():
        yield f"{name} has no `rubric`, so it fails"


def advice(suite: Suite) -> list[str]:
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
