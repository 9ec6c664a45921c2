"""The folders that hold guidance, and how a higher one shadows a lower."""

import os
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace

from waysd.base.errors import Problem
from waysd.base.project import Project, in_main_checkout, resolve, upwards
from waysd.corpus import claude_md, host_switches, way_folders
from waysd.corpus.scan import Postcheck, Scan, Search, Slot
from waysd.corpus.sources import IMPORTED, SOURCES
from waysd.engine.way import Kind, Root, Way, printable

UNTIL_TRUSTED = "not loaded: it would replace what you set up yourself; `ways trust` allows it"
_LEFT_TO_HOOKIFY = "the hookify plugin is on, so its rules are left to it and not imported"


def roots_for(
    project: str | Project,
    claude_dir: str,
    *,
    bundled: bool,
    imports: Collection[str],
    listed: str | None = None,
    shared: Sequence[Root] = (),
) -> list[Root]:
    """Highest first. `listed` stands in for WAYS_ROOTS, and `shared` are those of `roots:`."""
    project = resolve(project) if isinstance(project, str) else project
    folders = [path for folder in project.folders for path in folder.both]
    found: list[Root] = []
    for source in SOURCES:
        # The user's own keep their places above and below the top's, and the rest join those.
        listing = source.roots(Search(project.top, claude_dir, bundled, listed))
        at = next((at for at, root in enumerate(listing) if root.project), 0)
        homes = [project.top] if source is claude_md else folders  # its root has the nested files
        own = (source.roots(Search(folder, claude_dir, bundled, listed)) for folder in homes)
        found += listing[:at] + [root for each in own for root in each if root.project]
        found += (root for root in listing[at:] if not root.project)
    for root in shared:
        above = (at + 1 for at, it in enumerate(found) if _is_above_shared(it, root))
        found.insert(max(above, default=0), root)
    wanted = (root for root in found if root.name in imports or root.name not in IMPORTED)
    return list(dict.fromkeys(wanted))


def _is_above_shared(root: Root, shared: Root) -> bool:
    return root.name in (("project",) if shared.project else ("project", "user", "extra", "team"))


def scan_root(root: Root, earlier: Scan | None = None, *, trusted: bool = False) -> Scan:
    """`trusted` is said of the project. What is as it was in `earlier` is not parsed again."""
    # A copy that stands in for a project's root lies elsewhere, and is confined to itself.
    is_copy = root.project and not root.path.startswith(root.project.rstrip("/") + "/")
    scan = Scan.of(replace(root, project=root.path) if is_copy else root, trusted=trusted)
    scan.root = root
    scan.fill(IMPORTED.get(root.name, way_folders).read, earlier)
    return scan


@dataclass(frozen=True)
class Corpus:
    ways: dict[str, Way]  # by id, sorted, so parents come before their children
    checks: dict[str, Way]
    postchecks: dict[str, Postcheck]
    problems: list[Problem]


def merge(
    scans: Sequence[Scan],
    language: str = "",
    *,
    trusted: bool | Collection[str] = False,
    guarded: Callable[[str], bool] = lambda way_id: False,
) -> Corpus:
    """Combine roots, given highest first. Ways, checks and postchecks are shadowed separately.

    A project that is not `trusted` replaces only bundled ways, and of those not the `guarded`,
    which the user has made interrupts. Trust may be given as the folders that have it.
    """
    problems = []
    if settings := host_switches.hookify_enabled_in(scans):
        scans = [scan for scan in scans if scan.root.name != Kind.HOOKIFY]
        problems.append(Problem(settings, 1, _LEFT_TO_HOOKIFY, is_warning=True))
    came_with = {scan.root for scan in scans if scan.root.project}
    if isinstance(trusted, bool):
        trusted = {root.project for root in came_with if trusted}
    strangers = {root for root in came_with if root.project not in trusted}
    if strangers:
        scans = sorted(scans, key=lambda s: (s.root.name == "bundled", s.root in strangers))
    bundled = (way for scan in scans if scan.root.name == "bundled" for way in scan.ways)
    reserved = {_slot(way) for way in bundled if guarded(way.id)}
    winners: dict[Slot, Way] = {}
    failed: set[Slot] = set()  # what a way was written to replace must not stand in for it
    postchecks: dict[str, Postcheck] = {}
    problems += [problem for scan in scans for problem in scan.problems]
    for scan, ways in _each_file_once(scans, strangers):
        is_stranger = scan.root in strangers
        if not is_stranger:
            reserved |= {*map(_slot, ways), *scan.failed}
        taken = reserved if is_stranger else set()
        for way in host_switches.heeded(ways, scans, strangers, guarded):
            way = _beside(way, winners)
            if (slot := _slot(way)) in taken:
                problems.append(Problem(way.path, 1, UNTIL_TRUSTED))
                continue
            if slot in failed:
                continue
            winner = winners.setdefault(slot, way)
            if winner is not way and winner.root == way.root:
                message = f"not loaded: {os.path.basename(winner.path)} is this folder's {way.kind}"
                problems.append(Problem(way.path, 1, message))
            elif winner is not way and way.root.name == "bundled":
                winners[slot] = _with_examples_of(way, winner)
        failed |= scan.failed - winners.keys() - taken
        for way_id, found in scan.postchecks.items():
            first = postchecks.setdefault(way_id, found)
            is_other = os.path.realpath(first.path) != os.path.realpath(found.path)
            if is_stranger and is_other and first.root not in strangers:
                problems.append(Problem(found.path, 1, UNTIL_TRUSTED))
    chosen = [_in_language(way, language) for _, way in sorted(winners.items())]
    checks = {way.id: way for way in chosen if way.kind is Kind.CHECK}
    others = {way.id: way for way in chosen if way.kind is not Kind.CHECK}
    return Corpus(claude_md.settled(others), checks, postchecks, problems)


def _each_file_once(
    scans: Sequence[Scan], strangers: set[Root]
) -> Iterator[tuple[Scan, list[Way]]]:
    """A file linked from one root into another belongs to the root that really holds it."""
    homes = {scan.root: os.path.realpath(scan.root.path) + "/" for scan in scans}
    at_home = {
        loaded.real_path
        for scan in scans
        for loaded in scan.files.values()
        if loaded.ways
        and loaded.real_path.startswith(homes[scan.root])
        and scan.root not in strangers
    }
    seen = set()
    for scan in scans:
        ways: list[Way] = []
        for loaded in scan.files.values():
            real = loaded.real_path
            is_borrowed = real in at_home and not real.startswith(homes[scan.root])
            if loaded.ways and real not in seen and not is_borrowed:
                seen.add(real)
                ways += loaded.ways
        yield scan, ways


def _beside(way: Way, winners: dict[Slot, Way]) -> Way:
    """A package's rule adds to one of the same name above it, and two packages' ways are two.

    The one above keeps the plain id, and with it its cooldown.
    """
    winner = winners.get(_slot(way))
    if not (winner and way.root.project and winner.root.project):
        return way
    here, there = (in_main_checkout(each.root.project) for each in (way, winner))
    if here not in upwards(there):
        return _of_package(way)
    if here != there and way.kind not in (Kind.WAY, Kind.CHECK, Kind.SKILL):
        moved = _of_package(winners.pop(_slot(way)))
        winners[_slot(moved)] = moved
    return way


def _of_package(way: Way) -> Way:
    return replace(way, id=f"{way.id}@{printable(os.path.basename(way.root.project))}")


def _slot(way: Way) -> Slot:
    return way.id, way.kind is Kind.CHECK


def _with_examples_of(bundled: Way, way: Way) -> Way:
    """Rewording a bundled way should not cost it what it knows of when to fire."""
    own = {example.prompt.casefold() for example in way.examples}
    inherited = [example for example in bundled.examples if example.prompt.casefold() not in own]
    return replace(way, examples=(*inherited, *way.examples))


def _in_language(way: Way, language: str) -> Way:
    body = dict(way.translations).get(language)
    return replace(way, body=body) if body else way
