"""The results tree: <results>/<skill>/iteration-N/<task>/<with_skill|without_skill>/."""

import hashlib
import json
import os
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from statistics import pstdev
from typing import Any

from waysd.base.errors import MisuseError
from waysd.base.files import write_atomically
from waysd.base.text import decode
from waysd.testing.evals import self_report
from waysd.testing.evals.graders import OUTPUT_CONTAINS, OUTPUT_NOT_CONTAINS
from waysd.testing.evals.outcomes import RUNNER_ERROR, Grade, Side, TaskResult, Trial, mean
from waysd.testing.evals.schema import Task
from waysd.testing.evals.suite import EvalSuite

WITH, WITHOUT = "with_skill", "without_skill"
BENCHMARK, REPORT = "benchmark.json", "run.json"


def _folder_name(name: str) -> str:
    """The name itself where that is safe. Otherwise a hash keeps two names from becoming one."""
    safe = re.sub(r"^\.|[/\\]", "_", name).encode(errors="replace")[:200].decode(errors="ignore")
    if safe == name and name not in (BENCHMARK, REPORT):
        return name
    return f"{safe}-{hashlib.sha256(name.encode(errors='replace')).hexdigest()[:8]}"


def _skill_folder(suite: EvalSuite) -> Path:
    parts = filter(None, suite.guidance.name.split("/"))
    return suite.results_folder.joinpath(*map(_folder_name, parts))


def _numbers(folder: Path) -> list[int]:
    names = os.listdir(folder) if folder.is_dir() else []
    found = (re.fullmatch(r"iteration-([0-9]+)", name) for name in names)
    return sorted(int(match[1]) for match in found if match)


def new_folder(suite: EvalSuite) -> Path:
    parent = _skill_folder(suite)
    parent.mkdir(parents=True, exist_ok=True)
    number = max(_numbers(parent), default=0)
    while True:
        number += 1
        with suppress(FileExistsError):  # another suite of this skill took it
            (folder := parent / f"iteration-{number}").mkdir()
            return folder


def write_json(path: Path, value: object) -> None:
    text = json.dumps(value, indent=2, ensure_ascii=False) + "\n"
    write_atomically(path, text.encode(errors="replace"), private=False)


def write_output(run: Path, task: str, side: str, trial: int, output: str) -> None:
    folder = run / _folder_name(task) / side
    folder.mkdir(parents=True, exist_ok=True)
    (folder / f"output-trial-{trial}.txt").write_bytes(output.encode(errors="replace"))


def write_task(run: Path, side: str, task: TaskResult) -> None:
    folder = run / _folder_name(task.id) / side
    times = [{"trial": trial.number, "duration_ms": trial.duration_ms} for trial in task.trials]
    write_json(
        folder / "timing.json", {"duration_ms_mean": round(task.duration_ms), "trials": times}
    )
    rows = [
        {
            "trial": trial.number,
            "text": grade.name,
            "passed": grade.passed,
            "score": grade.score,
            "evidence": grade.evidence,
        }
        for trial in task.trials
        for grade in trial.grades
    ]
    passed = sum(row["passed"] is True for row in rows)
    summary = {"passed": passed, "failed": len(rows) - passed, "total": len(rows)}
    grading = {"assertion_results": rows, "summary": summary | {"pass_rate": round(task.rate, 3)}}
    errors = [{"trial": trial.number, "error": trial.error} for trial in task.trials if trial.error]
    write_json(folder / "grading.json", {**grading, "errors": errors} if errors else grading)


def benchmark(sides: dict[str, Side]) -> dict[str, Any]:
    summary = {name: _summary(side) for name, side in sides.items()}
    if WITHOUT not in sides:
        return {"run_summary": summary}
    gain = round(sides[WITH].rate - sides[WITHOUT].rate, 3) + 0.0  # never -0.0
    longer = summary[WITH]["duration_ms"]["mean"] - summary[WITHOUT]["duration_ms"]["mean"]
    return {"run_summary": summary, "delta": {"pass_rate": gain, "duration_ms": longer}}


def _summary(side: Side) -> dict[str, dict[str, float]]:
    return {
        "pass_rate": _spread([task.rate for task in side.tasks], 3),
        "duration_ms": _spread([trial.duration_ms for trial in side.trials], None),
    }


def _spread(values: Sequence[float], digits: int | None) -> dict[str, float]:
    return {"mean": round(mean(values), digits), "stddev": round(pstdev(values or [0]), digits)}


def read_run(suite: EvalSuite, number: int | None) -> tuple[Path, Side]:
    """The with-skill side of a stored run, ours or waxa's. By default the latest with results."""
    parent = _skill_folder(suite)
    for candidate in reversed(_numbers(parent)) if number is None else [number]:
        run = parent / f"iteration-{candidate}"
        stored = (
            _read_task(suite, task, run / _folder_name(task.id) / WITH) for task in suite.tasks
        )
        if tasks := tuple(filter(None, stored)):
            return run, Side(tasks)
    where = parent if number is None else parent / f"iteration-{number}"
    raise MisuseError(f"{where} holds no results of this suite; `ways eval run` makes them")


def _read_task(suite: EvalSuite, task: Task, folder: Path) -> TaskResult | None:
    if not (path := folder / "grading.json").exists():
        return None
    types = {grader.label: grader.type for grader in suite.graders_of(task)}
    types[OUTPUT_CONTAINS] = types[OUTPUT_NOT_CONTAINS] = "text"
    grades: dict[int, list[Grade]] = {}
    try:
        for row in json.loads(decode(path.read_bytes()))["assertion_results"]:
            name, evidence = str(row["text"]), str(row.get("evidence", ""))
            grade = Grade(name, types.get(name, ""), row["passed"] is True, row["score"], evidence)
            grades.setdefault(int(row["trial"]), []).append(grade)
    except (ValueError, LookupError, TypeError) as error:
        raise MisuseError(f"{path} is not a grading file ({error!r})") from error
    trials = []
    for number, found in sorted(grades.items()):
        output = decode((folder / f"output-trial-{number}.txt").read_bytes())
        report = self_report.parse(output) if task.expected.require_self_report else None
        failure = output.removeprefix(RUNNER_ERROR) if output.startswith(RUNNER_ERROR) else ""
        trials.append(Trial(number, output, report, tuple(found), 0, failure))
    return TaskResult(task.id, tuple(trials))
