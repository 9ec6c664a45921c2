"""Scenario suites on disk, and answers for a scripted model to give."""

import json

from tests.support.home import write_file

SKILL = """\
---
name: tides
description: Use when someone plans a walk on the shore.
---
Always name the time of LOW WATER.

## When not to use
Inland.
"""


def grader(name, type, **config):
    return {"name": name, "type": type, "config": config}


def task(id, *graders, contains=(), **expected):
    return {
        "id": id,
        "name": f"The {id} case",
        "inputs": {"prompt": f"Plan the {id} walk."},
        "expected": {"output_contains": list(contains), **expected},
        "graders": list(graders),
    }


def checked(id, **expected):
    """A task that any answer of ours passes."""
    return task(id, output_not_contains=["never said"], **expected)


def write_suite(folder, *tasks, graders=(), skill="tides", **config):
    """As JSON, which is YAML. Returns the path of eval.yaml."""
    for one in tasks:
        write_file(folder / f"tasks/{one['id'].replace('/', '-')}.yaml", json.dumps(one))
    suite = {"name": "shore", "skill": skill, "tasks": ["tasks/*.yaml"], "config": config}
    return write_file(folder / "eval.yaml", json.dumps(suite | {"graders": list(graders)}))


def write_skill(root, *tasks, **options):
    write_file(root / "tides/SKILL.md", SKILL)
    return write_suite(root / "tides/evals", *tasks, **options)


def answer(deliverable="Low water is at noon.", *rules, execution="OK", issue="Which beach?"):
    points = "".join(
        f"{number}. Issue: {issue}\n   Cause: It is not said.\n   General Fix Rule: {rule}\n"
        for number, rule in enumerate(rules, 1)
    )
    return (
        f"{deliverable}\n\n## Self-report\n\n### Phase trace\n- Understanding: OK\n"
        f"- Planning: OK\n- Execution: {execution}\n- Formatting: OK\n\n"
        f"### Unclear points\n{points or '(none)'}\n\n"
        "### Discretionary fill-ins\n(none)\n\n### Retries\n0\n"
    )
