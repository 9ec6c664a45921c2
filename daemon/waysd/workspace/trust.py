"""Whether the user has trusted a project, as it is now."""

import contextlib
from dataclasses import dataclass
from enum import Enum, StrEnum
from pathlib import Path

from hookclient import paths
from waysd.base import files
from waysd.base.errors import UserError
from waysd.base.project import identity
from waysd.base.reading import FileWatch
from waysd.corpus.sources import IMPORTED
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
    """The answer stands until `watch` has changed."""
    watch = watch or FileWatch()
    watch.add(str(_location()))
    try:
        record = record_of(project) if project else TrustRecord(Given.REVOKED)
        if record is None or record.given is Given.BY_LIST:
            if not is_listed(project, claude_dir, watch):
                return Trust.NEVER_GIVEN
        elif record.pins is None:
            return Trust.NEVER_GIVEN
        pins = current_pins(project, claude_dir, watch)
        if record is None:  # a listed project is trusted as it is when first seen
            _replace(project, record, TrustRecord(Given.BY_LIST, pins))
        elif record.given is None and _is_covered(pins, record.pins or {}):
            with contextlib.suppress(OSError):
                _replace(project, record, TrustRecord(Given.BY_COMMAND, pins))
        elif record.pins != pins:
            return Trust.CHANGED
    except (UserError, OSError):
        return Trust.CHANGED
    return Trust.GRANTED


def _is_covered(pins: Pins, earlier: Pins) -> bool:
    return all(
        earlier.get(path) == pin or path.endswith(_ONCE_UNPINNED) or path.startswith("../")
        for path, pin in pins.items()
    )


def is_listed(project: str, claude_dir: str, watch: FileWatch) -> bool:
    listed = watch.read_or_report(claude_dir + "/trusted-project-macros", []) or ""
    return project in map(str.strip, listed.split("\n"))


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
