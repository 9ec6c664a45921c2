"""The files that `ways test` rewrites when asked, and what it keeps so that each can be undone."""

import base64
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from hookclient import paths
from waysd.base import files
from waysd.base.errors import FormatError, UserError
from waysd.base.rows import read_text, rewrite
from waysd.base.yaml_edit import set_line

_FORMAT_VERSION = 1
_KEPT = 20  # of each kind, for each project
_KEY = "semantic_fire_probability"


def settings_file(project: Path) -> Path:
    return project / ".claude/ways.yaml"


def apply_threshold(project: Path, threshold: float) -> None:
    path, value = settings_file(project), f"{threshold:g}"
    try:
        edited, before = set_line(_read(path), _KEY, value)
    except FormatError as error:
        raise UserError(f"{path}: {error}") from None
    with _history(project, "thresholds") as history:
        history.append({"before": before, "after": value})
        rewrite(path, edited)


def roll_back_threshold(project: Path) -> str | None:
    """Gives the value restored; None if the setting was removed. Other lines stay as they are."""
    path = settings_file(project)
    with _history(project, "thresholds") as history:
        if not history:
            raise UserError(f"no threshold has been applied in {project}")
        last = history.pop()
        before: str | None = last["before"]
        edited, current = set_line(_read(path), _KEY, before)
        if current != last["after"]:
            raise UserError(f"`{_KEY}` in {path} is no longer {last['after']}, so it is left alone")
        if edited:
            rewrite(path, edited)
        else:
            path.unlink()
    return before


def promote(project: Path, incumbent: Path, candidate: Path) -> None:
    """The replaced file is kept first, so that nothing is lost whatever fails."""
    before, after = incumbent.read_bytes(), candidate.read_bytes()
    with _history(project, "promotions") as history:
        history.append({"file": str(incumbent), "before": _packed(before), "after": _packed(after)})
    files.write_atomically(incumbent, after)


def undo_promotion(project: Path) -> Path:
    with _history(project, "promotions") as history:
        if not history:
            raise UserError(f"nothing has been promoted in {project}")
        last = history.pop()
        path, before = Path(last["file"]), base64.b64decode(last["before"])
        if path.exists() and _packed(path.read_bytes()) not in (last["after"], last["before"]):
            raise UserError(
                f"{path} has been edited since it was promoted; move it aside and undo again"
            )
        files.write_atomically(path, before, private=False)
    return path


@contextmanager
def _history(project: Path, kind: str) -> Iterator[list[dict[str, Any]]]:
    """Oldest first. It is saved unless the block raises."""
    path = Path(paths.state_dir(), "test-changes.json")
    with files.exclusive_edit():
        stored = files.read_versioned(path, _FORMAT_VERSION)
        history = stored.setdefault(kind, {}).setdefault(str(project.resolve()), [])
        yield history
        del history[:-_KEPT]
        files.write_versioned(path, _FORMAT_VERSION, stored)


def _packed(content: bytes) -> str:
    return base64.b64encode(content).decode()


def _read(path: Path) -> str:
    return read_text(path) if path.exists() else ""
