"""From a path or an id that an author typed to the part of a root that is meant."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice

from hookclient import paths
from waysd.base import data
from waysd.base.errors import MisuseError
from waysd.base.project import upwards
from waysd.corpus.golden import UNRELATED_FILE
from waysd.corpus.reader import within_project_limits
from waysd.corpus.roots import Corpus, merge, scan_root
from waysd.corpus.scan import Scan
from waysd.corpus.way_folders import project_root, read_folder
from waysd.engine.settings import Settings
from waysd.engine.way import Root, Way
from waysd.workspace.trust import Trust, trust_of

_ROOT_ENDINGS = {"/agent-ways/ways": "user", "/hooks/ways": "shipped"}


@dataclass(frozen=True, slots=True)
class Part:
    """A root, a tree in it, or one file."""

    root: Root
    below: str = ""  # the folder, from the root
    name: str = ""  # a file in that folder

    @property
    def path(self) -> str:
        return "/".join(filter(None, [self.root.path, self.below, self.name]))

    @property
    def is_bundled(self) -> bool:
        return os.path.realpath(self.root.path) == os.path.realpath(data.BUNDLED_WAYS)

    def scan(self) -> Scan:
        """Empty as yet, and bound by the project's trust."""
        return Scan.of(self.root, trusted=is_trusted([self.root]))

    def read(self) -> tuple[Scan, dict[str, list[str]]]:
        """As the daemon reads it, with the names of the files in each folder."""
        scan, listing = self.scan(), {}
        for way_id, folder, names in islice(scan.folders(self.below), 1 if self.name else None):
            read_folder(scan, way_id, folder, names)
            listing[folder] = names
        return scan, listing


def is_trusted(roots: Sequence[Root]) -> bool:
    """Whether the project that any of them came with is."""
    project = next((root.project for root in roots if root.project), "")
    return not project or trust_of(project, paths.claude_dir()) is Trust.GRANTED


def _trusted_folders(roots: Sequence[Root]) -> set[str]:
    """A package, a worktree and the top each have trust of their own."""
    one_each = {root.project: root for root in roots}
    return {folder for folder, root in one_each.items() if is_trusted([root])}


def corpus_of(roots: Sequence[Root], settings: Settings) -> Corpus:
    """As the daemon reads and combines them."""
    trusted = _trusted_folders(roots)
    scans = within_project_limits(
        roots, lambda root: scan_root(root, trusted=root.project in trusted)
    )
    named = tuple(f"/{name}" for name in settings.interrupt)  # each an id, or the end of one
    return merge(
        scans, settings.other_language, trusted=trusted, guarded=lambda at: f"/{at}".endswith(named)
    )


def locate(typed: str, roots: Sequence[Root]) -> Part:
    """A file, a folder, a project, or the id of a way or a tree in `roots`, or the end of one."""
    path = os.path.abspath(typed)
    if not os.path.lexists(path):
        return _by_id(typed, roots)
    if os.path.isdir((own := project_root(path)).path):
        return Part(own)
    if part := within_a_root(path, roots):
        return part
    folder, name = (path, "") if os.path.isdir(path) else os.path.split(path)
    for top in upwards(folder):
        if _is_marked_as_root(top):
            return Part(Root("extra", top), folder[len(top) + 1 :], name)
    parent, last = os.path.split(folder)
    if name or os.path.isfile(f"{folder}/{last}.md"):
        return Part(Root("extra", parent.rstrip("/")), last, name)
    return Part(Root("extra", folder))


def within_a_root(path: str, roots: Sequence[Root]) -> Part | None:
    """One of `roots`, under any of its names, or a folder that is named as roots are."""
    bundled = Root("bundled", str(data.BUNDLED_WAYS))
    known = {os.path.realpath(root.path): root for root in reversed([*roots, bundled])}
    folder, name = (path, "") if os.path.isdir(path) else os.path.split(path)
    for top in upwards(folder):
        if root := known.get(os.path.realpath(top)) or _by_name(top):
            return Part(replace(root, path=top), folder[len(top) + 1 :], name)
    return None


def _by_name(top: str) -> Root | None:
    if top.endswith("/.claude/ways"):
        return project_root(top.removesuffix("/.claude/ways"))
    return next((Root(kind, top) for end, kind in _ROOT_ENDINGS.items() if top.endswith(end)), None)


def _is_marked_as_root(folder: str) -> bool:
    has_core = os.path.isfile(f"{folder}/core.md") and not folder.endswith("/core")
    return has_core or os.path.isfile(f"{folder}/{UNRELATED_FILE}")


def _by_id(typed: str, roots: Sequence[Root]) -> Part:
    way_id = os.path.normpath(typed)
    if not way_id.startswith(("/", "..")):
        for root in roots:
            if os.path.isdir(f"{root.path}/{way_id}"):
                return Part(root, way_id)
        for root in roots:
            folders = Part(root).scan().folders()
            ids = [found for found, _, _ in folders if found.endswith(f"/{way_id}")]
            if ids[1:]:
                raise MisuseError(f"`{typed}` could be {' or '.join(ids)}; write the whole id")
            if ids:
                return Part(root, ids[0])
    raise MisuseError(f"{typed} is not a file, a folder, or the id of a way or a tree")


def way_at(typed: str, roots: Sequence[Root]) -> Way:
    part = locate(typed, roots)
    scan, _ = part.read()
    way = merge([scan]).ways.get(part.below)
    if part.name:
        way = next((way for way in scan.ways if way.path == part.path), None)
    if way is None:
        faults = (p for p in scan.problems if p.file.startswith(part.path))
        cause = next((f"{p.file}:{p.line}: {p.message}" for p in faults), None)
        raise MisuseError(cause or f"{typed} is not a way")
    return way


def tree_at(typed: str | None, roots: Sequence[Root]) -> tuple[Corpus, str]:
    """With the id of its top. An id takes in the ways of every root, a path only its own."""
    if typed is None:
        return merge([Part(root).read()[0] for root in roots], trusted=_trusted_folders(roots)), ""
    part = locate(typed, roots)
    parts = [part] if os.path.lexists(typed) else [Part(root, part.below) for root in roots]
    return merge([each.read()[0] for each in parts], trusted=_trusted_folders(roots)), part.below
