"""From what the user asked for to cases, and the ways that they run against."""

import os
from collections import ChainMap
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from hookclient import paths
from waysd.base import data
from waysd.base.errors import FormatError, MisuseError, Problem
from waysd.base.rows import SuiteError, located, read_text, repeated_ids
from waysd.corpus import golden
from waysd.corpus.roots import merge, scan_root
from waysd.engine.way import Root
from waysd.testing.matrix import find_matrices
from waysd.testing.offline import discovery, formats, steps
from waysd.workspace.grading.case import Case
from waysd.workspace.grading.names import Names, is_skill
from waysd.workspace.grading.suite import Suite
from waysd.workspace.ranking.client import Scorer
from waysd.workspace.ranking.values import Catalog, Target
from waysd.workspace.settings.layers import files_for
from waysd.workspace.variant import Variant


@dataclass(frozen=True, slots=True)
class Sources:
    """All paths are absolute."""

    project: Path
    suites: Sequence[Path] = ()
    ways: Sequence[Path] = ()  # folders to use alone, in place of the ways in force
    skills: Sequence[Path] = ()
    every_root: bool = False  # look for suites beside all the ways, not only the project's
    settings: tuple[tuple[str, object], ...] = ()
    with_labels: bool = False  # they are private, so a teammate or CI would get another result


def load(scorer: Scorer, sources: Sources) -> tuple[Suite, list[steps.StepsCase]]:
    """Raises SuiteError with every fault in the files, before anything is embedded."""
    target = _target(sources, sources.ways)
    catalog = scorer.catalog(target, indexed=False)
    if not sources.ways and (foreign := _foreign_roots(sources.suites, catalog)):
        target = _target(sources, foreign)
        catalog = scorer.catalog(target, indexed=False)
    files = _files(sources, catalog)
    skills = _skills(sources, files)

    owners = {os.path.realpath(path): way for way, path in skills.items()}
    owners |= {os.path.realpath(way.path): way.id for way in catalog.ways.values()}
    written: list[Case] = []
    stepped: list[steps.StepsCase] = []
    problems: list[Problem] = []
    for file in files:
        count = len(written) + len(stepped)
        try:
            if steps.is_steps(file, text := read_text(file)):
                of_steps, faults = _read_steps(file, text, owners, catalog)
                stepped += of_steps
            else:
                found, faults = _read(file, text, owners, catalog)
                written += found
        except SuiteError as error:
            faults = error.problems
        if not faults and count == len(written) + len(stepped):
            faults = [Problem(str(file), 1, "it holds no case; write one, or delete the file")]
        problems += faults
    problems += formats.duplicate_ids(written)

    personal = discovery.skills_in(Path(paths.claude_dir(), "skills"))
    names = Names.of(catalog, skills, personal)
    cases = []
    for case in written:
        try:
            unknown = (name for name in case.absent if not names.could_mean(name))
            idle = [name for name in unknown if _bundled_names().could_mean(name)]
            absent = tuple(name for name in case.absent if name not in idle)
            cases.append(names.resolved(replace(case, absent=absent)))
            note = "`{}` is a bundled way that is not in force in this run"
            problems += [Problem(case.file, case.line, note.format(n), True) for n in idle]
        except FormatError as error:
            problems.append(Problem(case.file, error.line, str(error)))
    if errors := [problem for problem in problems if not problem.is_warning]:
        raise SuiteError(sorted(errors, key=lambda p: (p.file, p.line)), catalog.problems)

    in_force = frozenset(catalog.ways)
    named = {way for case in cases for way in case.named}
    if any(map(is_skill, named)) or sources.skills or not (catalog.ways or stepped):
        skills |= {way: personal[way] for way in named - skills.keys() if way in personal}
        target = replace(target, files=tuple(sorted(skills.items())))
        if named and all(map(is_skill, named)):  # they would not count, and take long to index
            settings = (*target.variant.settings, ("bundled", False))
            target = replace(target, variant=replace(target.variant, settings=settings))
        catalog = scorer.catalog(target, indexed=False)
    warnings = [*map(located, problems), *catalog.problems]
    return Suite(cases, target, catalog, names, in_force, warnings), stepped


@cache
def _bundled_names() -> Names:
    return Names(merge([scan_root(Root("bundled", str(data.BUNDLED_WAYS)))]).ways, (), ())


def _target(sources: Sources, roots: Sequence[Path]) -> Target:
    """Folders by themselves keep the project's settings, which CI has too, and not the user's."""
    found = files_for(str(sources.project), paths.claude_dir()) if roots else []
    own = tuple(file.path for file in found if file.project and not file.is_outer)
    variant = Variant(
        roots=tuple(map(str, roots)),
        alone=bool(roots),
        settings_files=own,
        settings=sources.settings,
    )
    return Target(str(sources.project), variant, taught=sources.with_labels)


def _foreign_roots(places: Iterable[Path], catalog: Catalog) -> list[Path]:
    """The folders of ways, not in force, that the suites lie in."""
    roots = []
    for place in places:
        sidecars = (
            f for f in discovery.suite_files(place) if _has_owner(f) or steps.SIDECAR.search(f.name)
        )
        owners = [discovery.owner_file(f) for f in sidecars]
        ways = [f for f in owners if f.name != "SKILL.md" and f.is_file()]
        if any(_id_in_force(way, catalog) is None for way in ways):
            is_one_way = any(way.parent in (place, place.parent) for way in ways)
            folder = place if place.is_dir() else place.parent
            roots.append(folder.parent if is_one_way else folder)
    return roots


def _has_owner(file: Path) -> bool:
    return file.name.endswith(golden.SIDECAR) or file.suffix.lower() == ".json"


def _id_in_force(way_file: Path, catalog: Catalog) -> str | None:
    """The id that its place gives it, if that is in one of the roots."""
    for resolve in (Path, Path.resolve):
        folder = resolve(way_file.parent)
        for root in (resolve(Path(root)) for root in catalog.folders):
            if folder.is_relative_to(root):
                return folder.relative_to(root).as_posix()
    return None


def _files(sources: Sources, catalog: Catalog) -> list[Path]:
    def under(places: Iterable[Path]) -> list[Path]:
        return [f for place in places if place.exists() for f in discovery.suite_files(place)]

    roots = [Path(folder) for folder in catalog.folders]
    tests = sources.project / ".claude/tests"
    if named := sources.suites:
        files = under(named)
    elif named := [*sources.ways, *sources.skills]:
        files = under(named) or under([tests]) + find_matrices(sources.project)
    else:
        files = discovery.project_suites(sources.project)
        if sources.every_root or not files:
            files += under(r for r in roots if sources.every_root or r != data.BUNDLED_WAYS)
    if not files:
        looked = ", ".join(map(str, named or [tests, *roots[:1]]))
        raise MisuseError(f"no suite was found in {looked}; name one with --suite")
    return list({file.resolve(): file for file in files}.values())


def _skills(sources: Sources, files: Sequence[Path]) -> dict[str, str]:
    if sources.skills:
        return dict(ChainMap(*map(discovery.skills_in, sources.skills)))
    near = discovery.skills_near([f for f in files if not discovery.is_golden(f)], sources.project)
    own = map(discovery.skills_of, [sources.project / ".claude", sources.project])
    return near or next(filter(None, own), {})


def _read(file: Path, text: str, owners: dict[str, str], catalog: Catalog) -> formats.Read:
    path = str(file)
    if not _has_owner(file):
        if file.name == golden.UNRELATED_FILE:
            return formats.golden_cases(text, path, "")
        is_yaml = file.suffix.lower() in discovery.YAML
        return (formats.yaml_cases if is_yaml else formats.matrix_cases)(text, path)
    read = formats.golden_cases if discovery.is_golden(file) else formats.json_cases
    return read(text, path, _owner(file, owners, catalog))


def _read_steps(
    file: Path, text: str, owners: dict[str, str], catalog: Catalog
) -> tuple[list[steps.StepsCase], list[Problem]]:
    written, problems = steps.steps_cases(text, str(file))
    cases, names = [], Names.of(catalog)
    for case in written:
        try:
            if not (case.way or steps.SIDECAR.search(file.name)):
                raise LookupError("`rule` is missing: name the way that the case is about")
            way = names.id_of(case.way) if case.way else _owner(file, owners, catalog)
            cases.append(replace(case, way=way))
        except LookupError as error:
            problems.append(Problem(case.file, case.line, str(error)))
    return cases, problems + repeated_ids(written)


def _owner(file: Path, owners: dict[str, str], catalog: Catalog) -> str:
    """The id of the guidance beside a file. Raises SuiteError."""
    guidance, path = discovery.owner_file(file), str(file)
    if owner := owners.get(os.path.realpath(guidance)):
        return owner
    shadow = catalog.ways.get(_id_in_force(guidance, catalog) or "")
    if shadow and guidance.is_file():
        raise SuiteError([Problem(path, 1, f"not run: {shadow.path} shadows its way", True)])
    state = "is not loaded as a way or a skill" if guidance.exists() else "is missing"
    raise SuiteError([Problem(path, 1, f"it tests {guidance.name} beside it, which {state}")])
