"""Finding suite files, and the skills and commands that they may be about."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from waysd.base.rows import SuiteError, read_text
from waysd.corpus import golden
from waysd.corpus.scan import Scan
from waysd.engine.way import Root
from waysd.testing.matrix import find_matrices
from waysd.testing.offline import steps
from waysd.workspace.grading.names import COMMANDS, SKILLS

TESTS_JSON = "tests.json"
_SKILL_FILE = "SKILL.md"
YAML = (".yaml", ".yml")
_PLUGIN_DEPTH = 4  # <plugin>/skills/<skill>/test/prompts.tsv


def is_golden(path: Path) -> bool:
    return path.name.endswith(golden.SIDECAR) or path.name == golden.UNRELATED_FILE


def suite_files(place: Path) -> list[Path]:
    """A file is taken whatever its name. In a folder, the name tells."""
    if not place.is_dir():
        return [place]
    files = _files_under(place)
    # Beside guidance there is YAML of other kinds, such as provenance and scenario evals.
    is_shared = any(f.name in (_SKILL_FILE, f"{f.parent.name}.md") for f in files)
    return [
        file
        for file in files
        if is_golden(file)
        or steps.SIDECAR.search(file.name)
        or file.name == TESTS_JSON
        or file.name.lower().endswith("prompts.tsv")
        or (file.suffix.lower() in YAML and (not is_shared or _holds_cases(file)))
    ]


def project_suites(project: Path) -> list[Path]:
    """Those in the usual places."""
    claude = project / ".claude"
    folders = [claude / name for name in ("tests", "ways", "skills", "commands")]
    found = [file for folder in folders if folder.is_dir() for file in suite_files(folder)]
    found += [*find_matrices(project), *sorted(project.glob(f"skills/*/{TESTS_JSON}"))]
    return found + list(project.glob("benchmark/test-cases.yaml"))


def owner_file(suite: Path) -> Path:
    """The guidance that a sidecar or a tests.json is about. It need not exist."""
    if steps.SIDECAR.search(suite.name):
        return suite.with_name(steps.SIDECAR.sub(".md", suite.name))
    if is_golden(suite):
        return suite.with_name(suite.name.removesuffix(golden.SIDECAR) + ".md")
    names = _SKILL_FILE, f"{suite.parent.name}.md"
    beside = [*map(suite.with_name, names), *sorted(suite.parent.glob("*.md"))]
    return next((path for path in beside if path.is_file()), beside[0])


def skills_near(suites: Iterable[Path], project: Path) -> dict[str, str]:
    """Id to file, for the plugin or `.claude` folder in which each suite lies."""
    found: dict[str, str] = {}
    for suite in {suite.parent: suite for suite in suites}.values():
        if suite.name == TESTS_JSON and suite.with_name(_SKILL_FILE).is_file():
            folder = suite.parent.parent
            near = skills_of(folder.parent) if folder.name == "commands" else skills_in(folder)
        else:
            above = (f for f in suite.parents[:_PLUGIN_DEPTH] if f not in project.parents)
            near = next(filter(None, map(skills_of, above)), {})
        found = near | found
    return found


def skills_of(folder: Path) -> dict[str, str]:
    """Id to file, for a plugin or a `.claude` folder."""
    commands = folder / "commands"
    found = skills_in(folder / "skills")
    for file in _files_under(commands):
        if file.name == _SKILL_FILE:
            found[COMMANDS + file.parent.relative_to(commands).as_posix()] = str(file)
        elif file.suffix == ".md" and not file.with_name(_SKILL_FILE).exists():
            found[COMMANDS + file.relative_to(commands).with_suffix("").as_posix()] = str(file)
    return found


def skills_in(folder: Path) -> dict[str, str]:
    return {SKILLS + f.parent.name: str(f) for f in sorted(folder.glob(f"*/{_SKILL_FILE}"))}


def _files_under(folder: Path) -> list[Path]:
    walk = Scan(Root("extra", os.fspath(folder))).folders()
    return [Path(place, name) for _, place, names in walk for name in names]


def _holds_cases(file: Path) -> bool:
    """Loosely, so that a slip in the key is refused and does not hide the file."""
    try:
        return bool(
            re.search(
                r"(?i)(?:expect\w*?[-_ ]?(?:skill|absent|way)s?|breach_at)['\"]? *:",
                read_text(file),
            )
        )
    except SuiteError:
        return False
