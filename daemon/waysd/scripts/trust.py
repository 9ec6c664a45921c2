"""Whether a project's scripts may run, and its ways stop a call."""

import contextlib
import hashlib
import os
from enum import Enum
from pathlib import Path

from hookclient import files, other_tools, paths
from hookclient.errors import UserError
from waysd.corpus.reading import FileWatch
from waysd.corpus.roots import project_root
from waysd.corpus.way import Root

_FORMAT_VERSION = 1
_GUIDANCE = (".md", ".jsonl", "provenance.yaml", ".DS_Store", ".pyc")
_MAX_FILES = 2_000
_MAX_BYTES = 16 * 1024 * 1024

Pins = dict[str, str]  # a path beneath the project's ways, to its checksum


class Trust(Enum):
    GRANTED = "granted"
    NEVER_GIVEN = "never given"
    CHANGED = "changed"


def needs_trust(root: Root, claude_dir: str) -> bool:
    """Whether its files came with the project."""
    is_imported = root.name in other_tools.KINDS and not root.path.startswith(claude_dir + "/")
    return root.name == "project" or is_imported


def trust_of(project: str, claude_dir: str) -> Trust:
    """A pin outranks a line in the file of agent-ways, which knows nothing of content."""
    try:
        pinned = granted().get(os.path.realpath(project))
        if pinned is not None:
            return Trust.GRANTED if pinned == current_pins(project) else Trust.CHANGED
    except (UserError, OSError):
        return Trust.CHANGED
    return Trust.GRANTED if is_listed_upstream(project, claude_dir) else Trust.NEVER_GIVEN


def upstream_file(claude_dir: str) -> str:
    return claude_dir + "/trusted-project-macros"


def is_listed_upstream(project: str, claude_dir: str) -> bool:
    listed = FileWatch().read_or_report(upstream_file(claude_dir), []) or ""
    return project in map(str.strip, listed.split("\n"))


def current_pins(project: str) -> Pins:
    """Every file among the project's ways that is not guidance: a script may source any of them."""
    top, pins, visited = project_root(project).path, {}, set()
    for folder, children, names in os.walk(top, followlinks=True):
        if (real := os.path.realpath(folder)) in visited:
            pins[os.path.relpath(folder, top)] = f"link to {real}"
            children.clear()
            continue
        visited.add(real)
        children[:] = sorted(name for name in children if name != ".git")
        for path in (Path(folder, name) for name in names if not name.endswith(_GUIDANCE)):
            if path.is_file():
                if path.stat().st_size > _MAX_BYTES:
                    raise UserError(f"{path} is too large to pin")
                pins[os.path.relpath(path, top)] = hashlib.sha256(path.read_bytes()).hexdigest()
        if len(pins) + len(visited) > _MAX_FILES:
            raise UserError(f"{top} has too many files to pin")
    return dict(sorted(pins.items()))


def granted() -> dict[str, Pins]:
    projects = files.read_versioned(_location(), _FORMAT_VERSION).get("projects", {})
    with contextlib.suppress(TypeError, ValueError):
        return dict(projects)
    raise UserError(f"{_location()} has an unexpected shape; mend or remove it")


def set_trust(project: str, pins: Pins | None) -> None:
    """None revokes it."""
    with files.exclusive_edit():
        projects = granted() | {os.path.realpath(project): pins}
        kept = {place: pinned for place, pinned in projects.items() if pinned is not None}
        files.write_versioned(_location(), _FORMAT_VERSION, {"projects": kept})


def _location() -> Path:
    return Path(paths.state_dir(), "trust.json")
