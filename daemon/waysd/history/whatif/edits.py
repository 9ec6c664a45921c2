"""What `--against` names: edited ways, settings, or both."""

import filecmp
from collections.abc import Iterator
from pathlib import Path

from hookclient.paths import settings_among
from waysd.corpus.roots import scan_root
from waysd.corpus.scan import Scan
from waysd.engine.way import Root
from waysd.workspace.variant import Variant
from waysd.workspace.workspace import Workspace

_SETTINGS = ("config.yaml", "ways.yaml", ".claude/ways.yaml")


def variant_for(against: Path, in_force: Workspace) -> tuple[Variant, list[str]]:
    """With notes that say how it was read."""
    if against.is_file():
        return Variant(settings_files=(str(against),)), []
    settings = tuple(str(file) for file in _settings_in(against) if file.is_file())
    # A project, or a copy of `.claude` or of the user's agent-ways folder, holds its ways deeper.
    deeper = (against / name for name in (".claude/ways", "ways"))
    folder = next((at for at in deeper if at.is_dir() and not any(at.glob("ways*.md"))), against)
    edited = scan_root(Root("extra", str(folder)))
    ids = _files_by_id(edited)
    if not (ids or settings or edited.problems):
        return Variant(), [f"{against} holds no way, and none of {', '.join(_SETTINGS)}"]
    if folder == against and (against / ".claude").is_dir():  # its other Markdown is no way
        return Variant(settings_files=settings), []
    for scan in in_force.scans:
        if Path(scan.root.path).resolve() == folder.resolve():
            return Variant(settings_files=settings), []
        if _is_copy(ids, _files_by_id(scan)):
            note = f"{folder} is read in place of {scan.root.path}, of which it is a copy"
            return Variant(replaced=((scan.root.path, str(folder)),), settings_files=settings), [
                note
            ]
    return Variant(roots=(str(folder),), settings_files=settings), []


def _settings_in(folder: Path) -> Iterator[Path]:
    for usual in (folder / name for name in _SETTINGS):
        names = [file.name for file in usual.parent.glob("*")]
        yield from map(usual.with_name, settings_among(names, usual.stem))


def _files_by_id(scan: Scan) -> dict[tuple[str, str], str]:
    return {(way.id, way.kind): way.path for way in scan.ways}


def _is_copy(edited: dict[tuple[str, str], str], original: dict[tuple[str, str], str]) -> bool:
    """A way that a copy lacks was deleted. A folder of edits alone has no unchanged file."""
    shared = edited.keys() & original.keys()
    has_unchanged = any(filecmp.cmp(edited[key], original[key], shallow=False) for key in shared)
    return 2 * len(shared) >= len(original) and has_unchanged
