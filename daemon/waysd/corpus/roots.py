"""The folders that hold ways, and how a higher one shadows a lower."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from hookclient import paths
from waysd import data
from waysd.corpus.examples import parse_examples
from waysd.corpus.reading import FileWatch
from waysd.corpus.way import Root, Way, parse_way
from waysd.problems import Problem

_SKIPPED_FOLDERS = frozenset(
    {".git", ".backup", ".obsidian", ".sync", ".trash", "logseq", "node_modules"}
)
# Stops a link to a large tree from stalling every call.
MAX_FOLDERS = 20_000


def project_root(project: str) -> Root:
    return Root("project", project + "/.claude/ways")


def shared_roots(*, bundled: bool) -> list[Root]:
    """The roots beneath a project's own, highest first."""
    if listed := paths.variable("WAYS_ROOTS"):
        folders = (os.path.expanduser(folder) for folder in listed.split(":") if folder)
        return [Root("extra", os.path.abspath(folder)) for folder in folders]
    roots = [
        Root("user", paths.config_home() + "/agent-ways/ways"),
        Root("shipped", paths.claude_dir() + "/hooks/ways"),
    ]
    return [*roots, Root("bundled", str(data.BUNDLED_WAYS))] if bundled else roots


@dataclass(frozen=True, slots=True)
class _Parsed:
    texts: tuple[str, str | None]
    real_path: str
    way: Way | None
    problems: list[Problem]


@dataclass(eq=False)
class Scan:
    """One root as it was when read."""

    root: Root
    watch: FileWatch = field(default_factory=FileWatch)
    files: dict[str, _Parsed] = field(default_factory=dict)
    problems: list[Problem] = field(default_factory=list)


def scan_root(root: Root, earlier: Scan | None = None) -> Scan:
    """Read a root. Files whose text is as in `earlier` are not parsed again."""
    scan = Scan(root)
    for way_id, path, neighbours in _way_files(scan):
        text = scan.watch.read_or_report(path, scan.problems)
        if text is None:
            continue
        sidecar, examples = path.removesuffix("md") + "examples.jsonl", None
        if os.path.basename(sidecar) in neighbours:
            examples = scan.watch.read_or_report(sidecar, scan.problems)
        parsed = earlier.files.get(path) if earlier else None
        if parsed is None or parsed.texts != (text, examples):
            way, problems = parse_way(text, way_id, root, path)
            if way and examples:
                rows, faults = parse_examples(examples, sidecar)
                way, problems = replace(way, examples=rows), problems + faults
            parsed = _Parsed((text, examples), os.path.realpath(path), way, problems)
        scan.files[path] = parsed
        scan.problems += parsed.problems
    return scan


def _way_files(scan: Scan) -> Iterator[tuple[str, str, list[str]]]:
    top = scan.root.path
    scan.watch.add(top)
    visited = set()

    def report(error: OSError) -> None:
        if not isinstance(error, FileNotFoundError | NotADirectoryError):
            scan.problems.append(Problem(error.filename, 1, f"cannot be read: {error.strerror}"))

    for folder, children, names in os.walk(top, onerror=report, followlinks=True):
        real = os.path.realpath(folder)
        if real in visited:
            children.clear()
            continue
        visited.add(real)
        if len(visited) > MAX_FOLDERS:
            scan.problems.append(Problem(top, 1, f"only {MAX_FOLDERS} folders are read"))
            return
        # Real folders go before links, so that a way keeps the id of the place where it lives.
        children[:] = sorted(
            (name for name in children if name not in _SKIPPED_FOLDERS),
            key=lambda name: (os.path.islink(f"{folder}/{name}"), name),
        )
        for child in children:
            scan.watch.add(f"{folder}/{child}")  # before it is listed, so no new file is missed
        if folder == top:
            continue
        way_id = os.fsencode(folder[len(top) + 1 :]).decode("utf-8", "replace")
        conventional = os.path.basename(folder) + ".md"
        for name in sorted(names, key=lambda name: (name != conventional, len(name), name)):
            if name.endswith(".md") and ".check." not in name and not name.startswith("."):
                yield way_id, f"{folder}/{name}", names
            elif (
                name.endswith(".examples.jsonl")
                and name.replace("examples.jsonl", "md") not in names
            ):
                message = "not read: examples take the name of the way's file beside them"
                scan.problems.append(Problem(f"{folder}/{name}", 1, message))


@dataclass(frozen=True)
class Corpus:
    ways: dict[str, Way]  # by id, sorted, so parents come before their children
    problems: list[Problem]


def merge(scans: Sequence[Scan]) -> Corpus:
    """Combine roots, given highest first."""
    ways: dict[str, Way] = {}
    problems = [problem for scan in scans for problem in scan.problems]
    # A file linked from one root into another belongs to the root that really holds it.
    homes = {scan.root: os.path.realpath(scan.root.path) + "/" for scan in scans}
    at_home = {
        parsed.real_path
        for scan in scans
        for parsed in scan.files.values()
        if parsed.way and parsed.real_path.startswith(homes[scan.root])
    }
    seen = set()
    for scan in scans:
        for parsed in scan.files.values():
            way, real = parsed.way, parsed.real_path
            if way is None or real in seen:
                continue
            if real in at_home and not real.startswith(homes[scan.root]):
                continue
            seen.add(real)
            winner = ways.setdefault(way.id, way)
            if winner is not way and winner.root == way.root and not _is_translation(way, winner):
                message = f"not loaded: {os.path.basename(winner.path)} is this folder's way"
                problems.append(Problem(way.path, 1, message))
    return Corpus(dict(sorted(ways.items())), problems)


def _is_translation(way: Way, original: Way) -> bool:
    return way.path.startswith(original.path.removesuffix("md"))
