"""Lint a root, a tree or one way's files."""

import contextlib
import os
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from functools import cache

from hookclient import paths
from waysd.base import data
from waysd.base.errors import FormatError
from waysd.base.project import upwards
from waysd.corpus import frontmatter
from waysd.corpus.roots import merge, roots_for, scan_root
from waysd.corpus.scan import Scan, is_check, plain_name
from waysd.corpus.sources import IMPORTED
from waysd.engine import covers
from waysd.engine.way import Kind, Root, Way
from waysd.lint import sidecar_rules, way_rules
from waysd.lint.places import Part, is_trusted
from waysd.lint.way_rules import Level, LintMessage, Surroundings
from waysd.workspace.settings.layers import files_for, read_layers, read_settings, shared_roots


@dataclass(frozen=True, slots=True)
class Linted:
    files: list[str]  # the ways and checks, broken ones included
    findings: list[LintMessage]


def lint(
    part: Part,
    roots: Sequence[Root],
    presets: Collection[str],
    bundled: Sequence[Way] | None = None,
) -> Linted:
    """`roots` are the others in force, to which a way may refer. `bundled` spares reading those."""
    if part.root.name == "extra" and (other := _other_tools_root(part.path)):
        return Linted(
            [], sorted(f for f in _imported(other, roots) if part.path in upwards(f.file))
        )
    scan, listing = part.read()
    ways = {way.path: way for way in scan.ways}
    # Any folder may be given as a root, and the true one may lie above it.
    own = upwards(part.root.path) if part.root.name == "extra" else [part.root.path]
    tops = [*own, *(root.path for root in roots)]
    around = Surroundings(
        presets,
        lambda way_id: any(os.path.isdir(f"{top}/{way_id}") for top in tops),
        Level.ERROR if part.is_bundled else Level.WARNING,
    )
    findings = [*_not_loaded(scan, part), *_layout(part, listing, ways)]
    for path, way in ways.items():
        with contextlib.suppress(OSError, FormatError):  # it has changed since the scan
            text = scan.watch.read(path)
            if document := frontmatter.split(text):
                findings += way_rules.doubts(way, text, document, around)
        if part.is_bundled and way.alias and way.kind is Kind.WAY:
            findings += sidecar_rules.missing_golden(way, scan.watch)
    for folder, names in listing.items():
        for name in names:
            findings += sidecar_rules.doubts(f"{folder}/{name}", ways, around.untidy, scan.watch)
    findings += _covers(scan.ways, roots, bundled)
    about = {finding.file for finding in findings}
    files = [p for p in scan.files if p in ways or (p in about and scan.watch.may_read(p))]
    return Linted(
        [path for path in files if _concerns(part, path)],
        sorted({finding for finding in findings if _concerns(part, finding.file)}),
    )


def lint_settings(project: str) -> list[LintMessage]:
    """The project's files or, with none, the user's. Each is read as the daemon reads it."""
    files = (file for file in files_for(project, paths.claude_dir()) if file.project or not project)
    layers = [file.read(trusted=is_trusted([Root("", "", file.project)])) for file in files]
    problems = [problem for layer in layers for problem in layer.problems]
    return [LintMessage.of(problem) for problem in [*problems, *shared_roots(layers)[1]]]


def listed_roots(project: str) -> list[Root]:
    """The folders that its own `roots` setting adds."""
    listed, _ = shared_roots(read_layers(project))
    return [root for root in listed if root.project == project and os.path.isdir(root.path)]


def lint_project(project: str) -> list[LintMessage]:
    """All that it has besides its ways."""
    settings = read_settings(project)
    roots = roots_for(
        project, paths.claude_dir(), bundled=settings.bundled, imports=settings.imports
    )
    imported = (root for root in roots if root.project and root.name in IMPORTED)
    return [
        *lint_settings(project),
        *(found for root in imported for found in _imported(root, roots)),
    ]


def _other_tools_root(path: str) -> Root | None:
    """The root of a project's rules for another tool that holds `path`."""
    above, (folder, name) = upwards(path), os.path.split(path)

    def holds(root: Root) -> bool:
        parent, names = os.path.split(root.path)  # hookify's is a glob of files
        return root.path in above or (parent == folder and fnmatchcase(name, names))

    start = os.path.dirname(folder) if folder.endswith("/.claude") else path
    roots = roots_for(
        start, paths.claude_dir(), bundled=False, imports=IMPORTED.keys() - {Kind.SKILL}
    )
    return next((r for r in roots if r.project and r.name in IMPORTED and holds(r)), None)


def _imported(root: Root, roots: Sequence[Root]) -> list[LintMessage]:
    """Another tool's files answer to that tool, so only what is skipped or never matches."""
    scan = scan_root(root, trusted=is_trusted([root]))
    found = [LintMessage.of(problem) for problem in scan.problems]
    # A rule with no trigger is one that people attach by hand there.
    found = [replace(f, level=Level.NOTE) if "never fires" in f.message else f for f in found]
    for way in (way for way in scan.ways if way.paths and not way.paths.faults):
        found += [LintMessage(way.path, 1, Level.WARNING, m) for m in way_rules.dead_globs(way)]
    return [*found, *_covers(scan.ways, roots)]


def _covers(
    ways: Sequence[Way], roots: Sequence[Root], bundled: Sequence[Way] | None = None
) -> Iterator[LintMessage]:
    """What each way is taken to cover, and names in `covers` that are no bundled way's."""
    own = [way for way in ways if way.root.name != "bundled"]
    if not own or not any(root.name == "bundled" for root in roots):
        return
    bundled = bundled or _bundled_ways()
    for way in own:
        for name in way.covers:
            if name != covers.NOTHING and not covers.named(name, bundled):
                message = f"`covers` names `{name}`, and no bundled way has that id"
                yield LintMessage(way.path, 1, Level.WARNING, message)
    for cover in covers.covers_among((way for way in own if not way.covers), bundled):
        other = cover.bundled.id
        if cover.is_whole:
            guess = f"it covers the same work as the bundled {other}, and fires in its place"
        else:
            guess = f"it covers part of the bundled {other}, which is silent only where this fires"
        remedy = f"say `covers: {other}` to stand in for all of it, or `covers: {covers.NOTHING}`"
        yield LintMessage(cover.way.path, 1, Level.NOTE, f"{guess}; {remedy}")


@cache
def _bundled_ways() -> Sequence[Way]:
    return scan_root(Root("bundled", str(data.BUNDLED_WAYS))).ways


def _concerns(part: Part, path: str) -> bool:
    """A way's file stands for its sidecars and scripts too."""
    name = os.path.basename(path)
    if not part.name or name == part.name or part.path.startswith(path + "/"):
        return True
    own = plain_name(part.name)
    is_sidecar = not is_check(name) and name.startswith(own.removesuffix("md"))
    return own.endswith(".md") and (is_sidecar or name.endswith(".sh"))


def _not_loaded(scan: Scan, part: Part) -> Iterator[LintMessage]:
    for problem in merge([scan]).problems:
        loaded = scan.files.get(problem.file)
        is_lost = loaded is not None and not loaded.ways
        # The daemon makes the best of such a regex, but in YAML `"\b"` is a backspace.
        is_error = is_lost or problem.message.endswith("put regexes in single quotes")
        yield LintMessage.of(replace(problem, is_warning=False) if is_error else problem)
    for path, loaded in scan.files.items():
        # Beside a way, a Markdown file with no frontmatter is its author's notes.
        is_meant = [*scan.files] == [part.path]
        if is_meant and not loaded.ways and not any(p.file == path for p in scan.problems):
            yield LintMessage(path, 1, Level.ERROR, "not a way: it does not open with `---`")


def _layout(
    part: Part, listing: dict[str, list[str]], ways: dict[str, Way]
) -> Iterator[LintMessage]:
    tidiness = Level.ERROR if part.is_bundled else Level.NOTE
    first_named: dict[str, str] = {}
    for path, way in ways.items():
        if (first := first_named.setdefault(os.path.basename(path), way.id)) != way.id:
            yield LintMessage(path, 1, tidiness, f"the file name is also that of {first}")
    for folder, names in listing.items():
        for path in (folder, *(f"{folder}/{name}" for name in names)):
            if path != part.root.path and os.path.islink(path):
                yield LintMessage(path, 1, tidiness, "a symlink, which a copy of the root may lose")
