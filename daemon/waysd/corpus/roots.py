"""The folders that hold guidance, and how a higher one shadows a lower."""

import os
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from hookclient import other_tools, paths
from waysd import data
from waysd.corpus.other_tools import scan_other_tool
from waysd.corpus.scan import Postcheck, Scan
from waysd.corpus.way import Kind, Root, Way
from waysd.corpus.way_folders import scan_ways
from waysd.problems import Problem


def project_root(project: str) -> Root:
    return Root("project", project + "/.claude/ways", project)


def roots_for(
    project: str,
    claude_dir: str,
    *,
    bundled: bool,
    imports: Collection[str],
    listed: str | None = None,
) -> list[Root]:
    """Highest first. `listed` stands in for WAYS_ROOTS."""
    roots = [project_root(project)] if project else []
    if listed := paths.variable("WAYS_ROOTS") if listed is None else listed:
        folders = (os.path.expanduser(folder) for folder in listed.split(":") if folder)
        roots += [Root("extra", os.path.abspath(folder)) for folder in folders]
    else:
        roots.append(Root("user", paths.config_home() + "/agent-ways/ways"))
        roots.append(Root("shipped", claude_dir + "/hooks/ways"))
        roots += [Root("bundled", str(data.BUNDLED_WAYS))] if bundled else []
    return roots + [
        Root(kind, folder, "" if os.path.dirname(folder) == claude_dir else project)
        for kind, folder in other_tools.folders(project, claude_dir)
        if kind in imports
    ]


def scan_root(root: Root, earlier: Scan | None = None, *, trusted: bool = False) -> Scan:
    """`trusted` is said of the project. What is as it was in `earlier` is not parsed again."""
    read = scan_other_tool if root.name in other_tools.KINDS else scan_ways
    return read(Scan.of(root, trusted=trusted), earlier)


@dataclass(frozen=True)
class Corpus:
    ways: dict[str, Way]  # by id, sorted, so parents come before their children
    checks: dict[str, Way]
    postchecks: dict[str, Postcheck]
    problems: list[Problem]


def merge(scans: Sequence[Scan], language: str = "", *, trusted: bool = False) -> Corpus:
    """Combine roots, given highest first. Ways, checks and postchecks are shadowed separately."""
    if not trusted:  # the project then comes after the user's own roots
        scans = sorted(scans, key=lambda s: (s.root.name == "bundled", bool(s.root.project)))
    ways: dict[str, Way] = {}
    checks: dict[str, Way] = {}
    problems = [problem for scan in scans for problem in scan.problems]
    # A file linked from one root into another belongs to the root that really holds it.
    homes = {scan.root: os.path.realpath(scan.root.path) + "/" for scan in scans}
    at_home = {
        loaded.real_path
        for scan in scans
        for loaded in scan.files.values()
        if loaded.way and loaded.real_path.startswith(homes[scan.root])
    }
    seen = set()
    for scan in scans:
        for loaded in scan.files.values():
            way, real = loaded.way, loaded.real_path
            if way is None or real in seen:
                continue
            if real in at_home and not real.startswith(homes[scan.root]):
                continue
            seen.add(real)
            if body := dict(way.translations).get(language):
                way = replace(way, body=body)
            of_its_kind = checks if way.kind is Kind.CHECK else ways
            winner = of_its_kind.setdefault(way.id, way)
            if winner is not way and winner.root == way.root:
                message = f"not loaded: {os.path.basename(winner.path)} is this folder's {way.kind}"
                problems.append(Problem(way.path, 1, message))
            elif way.root.name == "bundled" and way.examples and not winner.examples:
                # Rewording a bundled way should not cost it what it knows of when to fire.
                of_its_kind[way.id] = replace(winner, examples=way.examples)
    postchecks = {way: found for scan in reversed(scans) for way, found in scan.postchecks.items()}
    return Corpus(dict(sorted(ways.items())), dict(sorted(checks.items())), postchecks, problems)
