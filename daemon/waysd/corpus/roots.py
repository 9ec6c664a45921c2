"""The folders that hold guidance, and how a higher one shadows a lower."""

import os
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace

from waysd.base.errors import Problem
from waysd.corpus import way_folders
from waysd.corpus.scan import Postcheck, Scan, Search, Slot
from waysd.corpus.sources import IMPORTED, SOURCES
from waysd.engine.way import Kind, Root, Way

UNTIL_TRUSTED = "not loaded: it would replace what you set up yourself; `ways trust` allows it"


def roots_for(
    project: str,
    claude_dir: str,
    *,
    bundled: bool,
    imports: Collection[str],
    listed: str | None = None,
) -> list[Root]:
    """Highest first. `listed` stands in for WAYS_ROOTS."""
    search = Search(project, claude_dir, bundled, listed)
    roots = (root for source in SOURCES for root in source.roots(search))
    return [root for root in roots if root.name in imports or root.name not in IMPORTED]


def scan_root(root: Root, earlier: Scan | None = None, *, trusted: bool = False) -> Scan:
    """`trusted` is said of the project. What is as it was in `earlier` is not parsed again."""
    scan = Scan.of(root, trusted=trusted)
    scan.earlier = earlier.files if earlier else {}
    IMPORTED.get(root.name, way_folders).read(scan)
    scan.earlier = {}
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
    trusted: bool = False,
    guarded: Callable[[str], bool] = lambda way_id: False,
) -> Corpus:
    """Combine roots, given highest first. Ways, checks and postchecks are shadowed separately.

    A project that is not `trusted` replaces only bundled ways, and of those not the `guarded`,
    which the user has made interrupts.
    """
    strangers = set() if trusted else {scan.root for scan in scans if scan.root.project}
    if strangers:
        scans = sorted(scans, key=lambda s: (s.root.name == "bundled", s.root in strangers))
    bundled = (way for scan in scans if scan.root.name == "bundled" for way in scan.ways)
    reserved = {_slot(way) for way in bundled if guarded(way.id)}
    winners: dict[Slot, Way] = {}
    failed: set[Slot] = set()  # what a way was written to replace must not stand in for it
    postchecks: dict[str, Postcheck] = {}
    problems = [problem for scan in scans for problem in scan.problems]
    for scan, ways in _each_file_once(scans, strangers):
        is_stranger = scan.root in strangers
        taken = {*winners, *failed, *reserved} if is_stranger else set()
        for way in ways:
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
            if is_stranger and os.path.realpath(first.path) != os.path.realpath(found.path):
                problems.append(Problem(found.path, 1, UNTIL_TRUSTED))
    chosen = [_in_language(way, language) for _, way in sorted(winners.items())]
    checks = {way.id: way for way in chosen if way.kind is Kind.CHECK}
    others = {way.id: way for way in chosen if way.kind is not Kind.CHECK}
    return Corpus(others, checks, postchecks, problems)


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
