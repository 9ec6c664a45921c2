"""Finding and loading a suite: its root, the guidance that it tests, and its tasks."""

import glob
import os
import re
from dataclasses import dataclass, replace
from pathlib import Path

from waysd.base.errors import MisuseError
from waysd.testing.evals import guidance, schema
from waysd.testing.evals.documents import load, load_checks
from waysd.testing.evals.guidance import Guidance
from waysd.testing.evals.schema import GraderSpec, Marker, SuiteFile, Task

_MARKERS = (".waxa.yaml", ".waza.yaml")
_LEVELS = 8
_USUAL_SKILL_FOLDERS = ("skills", ".claude/skills")


@dataclass(frozen=True, slots=True)
class EvalSuite:
    path: Path
    name: str
    root: Path
    skill_folders: tuple[Path, ...]  # where one is looked for by name, in order
    results_folder: Path
    guidance: Guidance
    tasks: tuple[Task, ...]
    graders: tuple[GraderSpec, ...]
    trials: int
    timeout_seconds: float
    model: str
    workers: int  # 1 unless the suite asks for `parallel`
    is_mock: bool
    warnings: tuple[str, ...]  # about its files

    @property
    def ledger_path(self) -> Path:
        return self.path.with_name("ledger.yaml")

    def graders_of(self, task: Task) -> list[GraderSpec]:
        return [*self.graders, *task.graders]

    def only(self, wanted: str | None) -> "EvalSuite":
        if wanted is None:
            return self
        if tasks := tuple(task for task in self.tasks if wanted in (task.id, task.name)):
            return replace(self, tasks=tasks)
        known = ", ".join(task.id for task in self.tasks)
        raise MisuseError(f"no task has the id or name `{wanted}`; there are {known}")

    def testing(self, name: str) -> "EvalSuite":
        """With other guidance: a path, a sibling folder, a name under the root, or a way's id."""
        if name == self.guidance.name:
            return self
        siblings = self.guidance.path.parent.parent
        folders = [siblings, *self.skill_folders]
        folders.insert(0 if "/" in name or name.startswith(".") else len(folders), Path.cwd())
        return replace(self, guidance=guidance.find(name, folders, self.root))


def load_suite(given: Path, instead: str | None = None) -> EvalSuite:
    """`instead` stands in for a `skill` that is not there: `variant` has no need of that one."""
    path = _suite_file(Path(os.path.abspath(given)))
    (file, warnings), folder = load_checks(path, SuiteFile), path.parent
    marker_path = _nearest_marker(folder)
    marker = load(marker_path, Marker) if marker_path else Marker()
    root = marker_path.parent if marker_path else folder.parent.parent
    skill_folders = [root / name for name in (marker.paths.skills, ".", *_USUAL_SKILL_FOLDERS)]
    if folder.name == "evals" and (beside := guidance.file_in(folder.parent)):
        tested = guidance.read(beside, file.skill or folder.parent.name)
    elif marker_path:
        try:
            tested = guidance.find(file.skill or folder.name, skill_folders, root)
        except MisuseError:
            if instead is None:
                raise
            tested = guidance.find(instead, [*skill_folders, Path.cwd()], root)
    else:
        raise MisuseError(
            f"{path}: cannot tell what it tests. Put it in a folder named `evals` beside a "
            f"SKILL.md or a way, or mark the root of your skills with a {_MARKERS[0]}"
        )
    files = {pattern: _matches(pattern, path) for pattern in file.tasks}
    tasks = _load_tasks(path, files, warnings)
    for pattern in (pattern for pattern, found in files.items() if not found):
        warnings.append(f"`{pattern}` in `tasks` matches no file")
        # `tasks/*.yml` beside `tasks/*.yaml` is harmless. A file or a folder that is gone is not.
        alike = _matches(os.path.splitext(pattern)[0] + ".*", path) if "*" in pattern else []
        if not any(twin in found for twin in alike for found in files.values()):
            raise MisuseError(f"{path}: {warnings[-1]}")
    config, defaults = file.config, marker.defaults
    parallel = defaults.parallel if config.parallel is None else config.parallel
    return EvalSuite(
        path=path,
        name=file.name or f"{tested.name}-eval",
        root=root,
        skill_folders=tuple(skill_folders),
        results_folder=root / marker.paths.results,
        guidance=tested,
        tasks=tasks,
        graders=tuple(file.graders),
        trials=config.trials_per_task,
        timeout_seconds=(
            config.timeout_seconds or defaults.timeout or schema.DEFAULT_TIMEOUT_SECONDS
        ),
        model=config.model or defaults.model or schema.DEFAULT_MODEL,
        workers=(config.workers or defaults.workers or schema.DEFAULT_WORKERS) if parallel else 1,
        is_mock=str(config.executor or defaults.engine).strip().lower() == "mock",
        warnings=tuple(warnings),
    )


def _suite_file(given: Path) -> Path:
    if not given.is_dir():
        return given
    for name in ("eval.yaml", "evals/eval.yaml", "eval.yml", "evals/eval.yml"):
        if (given / name).exists():
            return given / name
    raise MisuseError(f"{given} holds no eval.yaml; `ways eval init` writes one")


def _nearest_marker(folder: Path) -> Path | None:
    above = [folder, *folder.parents][:_LEVELS]
    return next((f / name for f in above for name in _MARKERS if (f / name).is_file()), None)


def _alternatives(pattern: str) -> list[str]:
    """Of `*.{yaml,yml}`: Python's glob knows no braces."""
    if not (braces := re.search(r"\{([^{}]*,[^{}]*)\}", pattern)):
        return [pattern]
    before, after = pattern[: braces.start()], pattern[braces.end() :]
    return [one for part in braces[1].split(",") for one in _alternatives(before + part + after)]


def _matches(pattern: str, suite: Path) -> list[Path]:
    names = {
        name
        for one in _alternatives(pattern)
        for name in glob.glob(one, root_dir=suite.parent, recursive=True)
    }
    found = (Path(os.path.abspath(suite.parent / name)) for name in sorted(names))
    not_tasks = (suite, suite.with_name("ledger.yaml"))
    return [path for path in found if not path.is_dir() and path not in not_tasks]


def _load_tasks(suite: Path, files: dict[str, list[Path]], warnings: list[str]) -> tuple[Task, ...]:
    tasks: dict[Path, Task] = {}
    owners: dict[str, Path] = {}
    for path in (path for found in files.values() for path in found):
        task, doubts = load_checks(path, Task)
        warnings += doubts
        task = tasks[path] = task.model_copy(update={"id": task.id or path.stem})
        if (owner := owners.setdefault(task.id, path)) != path:
            raise MisuseError(f"{path}: the id `{task.id}` is already that of {owner}")
    if not tasks:
        raise MisuseError(
            f"{suite}: `tasks` matches no file (looked for {', '.join(files) or 'none'})"
        )
    return tuple(tasks.values())
