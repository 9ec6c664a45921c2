"""Whether the user has trusted a project, as it is now."""

import contextlib
import os
from dataclasses import dataclass
from enum import Enum, StrEnum
from pathlib import Path

from hookclient import paths
from waysd.base import files
from waysd.base.errors import UserError
from waysd.base.project import Folder, Project, identity, in_main_checkout, resolve, upwards
from waysd.base.reading import FileWatch
from waysd.corpus.sources import IMPORTED
from waysd.corpus.way_folders import project_root
from waysd.engine.way import Root
from waysd.workspace.pins import LINK, Pins, current_pins

_FORMAT_VERSION = 1
# A record that does not say how it was given has no pins for these, nor for files elsewhere.
_ONCE_UNPINNED = (".md", ".jsonl", "provenance.yaml", ".DS_Store", LINK)


class Trust(Enum):
    GRANTED = "granted"
    NEVER_GIVEN = "never given"
    CHANGED = "changed"


class Given(StrEnum):
    BY_COMMAND = "by command"
    BY_LIST = "by list"  # of agent-ways, which knows nothing of content
    REVOKED = "revoked"  # although the list has it


@dataclass(frozen=True, slots=True)
class TrustRecord:
    given: Given | None
    pins: Pins | None = None


def needs_trust(root: Root, claude_dir: str) -> bool:
    """Whether its files came with the project."""
    is_imported = root.name in IMPORTED and not root.path.startswith(claude_dir + "/")
    return root.name == "project" or is_imported


def trust_of(project: str, claude_dir: str, watch: FileWatch | None = None) -> Trust:
    """Of a project's top, or of a package. The answer stands until `watch` has changed."""
    watch = watch or FileWatch()
    watch.add(str(_location()))
    if not project:
        return Trust.NEVER_GIVEN
    folder = Folder(identity(project), in_main_checkout(project))
    try:
        own = _as_recorded(folder, claude_dir, watch)
        record = record_of(project)
        if own is Trust.GRANTED or (record and record.given is Given.REVOKED):
            return own
        lent = _as_lent(folder, claude_dir, watch)
    except (UserError, OSError):
        return Trust.CHANGED
    return own if lent is Trust.NEVER_GIVEN else lent


def _as_recorded(folder: Folder, claude_dir: str, watch: FileWatch) -> Trust:
    project = folder.path
    record = record_of(project)
    if record is None or record.given is Given.BY_LIST:
        if not is_listed(project, claude_dir, watch):
            return Trust.NEVER_GIVEN
    elif record.pins is None:
        return Trust.NEVER_GIVEN
    pins = current_pins(folder, claude_dir, watch)
    if record is None:  # a listed project is trusted as it is when first seen
        _replace(project, record, TrustRecord(Given.BY_LIST, pins))
    elif record.given is None and _is_covered(pins, record.pins or {}):
        with contextlib.suppress(OSError):
            _replace(project, record, TrustRecord(Given.BY_COMMAND, pins))
    elif record.pins != pins:
        return Trust.CHANGED
    return Trust.GRANTED


def _as_lent(folder: Folder, claude_dir: str, watch: FileWatch) -> Trust:
    """A worktree has its main checkout's trust, and a package its top's, if no more would run."""
    lender, known = folder.in_main, {}
    if lender == folder.path:
        lender = resolve(folder.path).top
        between = (at for at in upwards(folder.path) if len(at) > len(lender))
        # A submodule is someone else's work.
        if lender == folder.path or any(os.path.lexists(at + "/.git") for at in between):
            return Trust.NEVER_GIVEN
    if (trust := trust_of(lender, claude_dir, watch)) is not Trust.GRANTED:
        return trust
    if lender == folder.in_main and (record := record_of(lender)):
        known = _located(record.pins or {}, lender, folder)
    pins = _located(current_pins(folder, claude_dir, watch), folder.path, folder)
    return Trust.GRANTED if pins.items() <= known.items() else Trust.CHANGED


def _located(pins: Pins, project: str, folder: Folder) -> Pins:
    """With the paths that they would have in the main checkout, and no link to its own files."""

    def moved(path: str) -> str:
        is_inside = path.startswith(folder.path + "/")
        return folder.in_main + path.removeprefix(folder.path) if is_inside else path

    top, untrusted = project_root(project).path, FileWatch(within=folder.in_main)
    return {
        moved(os.path.normpath(f"{top}/{key}")): moved(pin)
        for key, pin in pins.items()
        if not (key.endswith(LINK) and untrusted.may_read(moved(pin)))
    }


def revoke(project: Project, claude_dir: str) -> None:
    """With that of its packages and worktrees."""
    places = {*_records(), *(path for folder in project.folders for path in folder.both)}
    for place in places:
        if resolve(place).main == project.main:
            listed = is_listed(place, claude_dir, FileWatch())
            set_record(place, TrustRecord(Given.REVOKED) if listed else None)


def _is_covered(pins: Pins, earlier: Pins) -> bool:
    return all(
        earlier.get(path) == pin or path.endswith(_ONCE_UNPINNED) or path.startswith("../")
        for path, pin in pins.items()
    )


def is_listed(project: str, claude_dir: str, watch: FileWatch) -> bool:
    listed = watch.read_or_report(claude_dir + "/trusted-project-macros", []) or ""
    lines = (line.strip() for line in listed.split("\n") if "\0" not in line)
    return identity(project) in (identity(line) for line in lines if os.path.isabs(line))


def record_of(project: str) -> TrustRecord | None:
    return _records().get(identity(project))


def set_record(project: str, record: TrustRecord | None) -> None:
    with files.exclusive_edit():
        _write(_records() | {identity(project): record})


def _replace(project: str, seen: TrustRecord | None, record: TrustRecord) -> None:
    """Unless the user has just had their say."""
    with files.exclusive_edit():
        if record_of(project) == seen:
            _write(_records() | {identity(project): record})


def _records() -> dict[str, TrustRecord | None]:
    stored = files.read_versioned(_location(), _FORMAT_VERSION)
    with contextlib.suppress(TypeError, ValueError):
        pins = {place: dict(pinned) for place, pinned in dict(stored.get("projects", {})).items()}
        given = {place: Given(how) for place, how in dict(stored.get("given", {})).items()}
        return {place: TrustRecord(given.get(place), pins.get(place)) for place in (*pins, *given)}
    raise UserError(f"{_location()} has an unexpected shape; mend or remove it")


def _write(records: dict[str, TrustRecord | None]) -> None:
    kept = {place: record for place, record in records.items() if record}
    content = {
        "projects": {place: each.pins for place, each in kept.items() if each.pins is not None},
        "given": {place: each.given for place, each in kept.items() if each.given},
    }
    files.write_versioned(_location(), _FORMAT_VERSION, content)


def _location() -> Path:
    return Path(paths.state_dir(), "trust.json")
