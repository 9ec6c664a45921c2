"""The starting files of a suite."""

import json
import os
from functools import partial
from pathlib import Path
from string import Template

_SUITE = Template("""\
name: $name
description: TODO what the guidance should change about Claude's answers
skill: $skill
version: "0.1"

config:
  trials_per_task: 2
  timeout_seconds: 240
  parallel: false

tasks:
  - "tasks/*.yaml"
""")
_TASK = Template("""\
id: $id
name: TODO name the $kind case
description: TODO $purpose
tags: [$kind]

inputs:
  prompt: |
    TODO the request, in a user's words.
    You have no tools and no network: describe any step that would need them.

expected:
  output_contains: []
  require_self_report: true

graders:
  - name: self_report_complete
    type: self-report
    config:
      require_present: true
      require_all_phases_ok: true
      max_retries: 2

  # Check each behaviour twice. Where the two disagree, the pattern is too narrow.
  - name: behaviour_surface
    type: text
    config:
      regex_match: ["(?i)TODO"]

  - name: behaviour_semantic
    type: llm
    config:
      rubric: TODO what a good answer does, whatever its wording
""")
_PURPOSES = {
    "typical": "the request that this guidance was written for",
    "edge": "a request at the limit of this guidance, or just outside it",
}


def _files(skill: str) -> dict[str, str]:
    """By their paths from the skill's folder."""
    quoted = partial(json.dumps, ensure_ascii=False)
    suite = _SUITE.substitute(name=quoted(f"{skill}-eval"), skill=quoted(skill))
    return {"evals/eval.yaml": suite} | {
        f"evals/tasks/scenario-{kind}.yaml": _TASK.substitute(
            id=quoted(f"{skill}-{kind}-001"), kind=kind, purpose=purpose
        )
        for kind, purpose in _PURPOSES.items()
    }


def write(folder: Path, skill: str, *, force: bool) -> tuple[list[str], list[str]]:
    """The files that were written, and those that were left alone."""
    files = _files(skill)
    written = [name for name in files if force or not os.path.lexists(folder / name)]
    for name in written:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(files[name], "utf-8", "replace")
    return written, [name for name in files if name not in written]
