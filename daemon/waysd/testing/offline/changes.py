"""The files that `ways test` rewrites when asked, and what it keeps so that each can be undone."""

import base64
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from hookclient import paths
from waysd.base import files
from waysd.base.errors import FormatError, MisuseError, UserError
from waysd.base.rows import read_text, rewrite, shortened
from waysd.base.yaml_edit import set_line
from waysd.testing.offline.run import Run

_FORMAT_VERSION = 1
_KEPT = 20  # of each kind, for each project
_SETTINGS = ".claude/ways.yaml"
_KEY = "semantic_fire_probability"


def offer(finished: Run) -> str:
    if (found := finished.calibration) and found.best != found.current:
        return (
            f"Add --apply to set `{_KEY}: {found.best.threshold:g}` in this project's {_SETTINGS}."
        )
    if finished.comparison and finished.comparison.candidate_wins:
        return "Add --promote to put it in the incumbent's place."
    return ""


def adopt(finished: Run, project: Path) -> tuple[Path | None, str]:
    """The file that was changed, if any, and what to say."""
    found, pair = finished.calibration, finished.comparison
    if finished.failures:
        return None, "Nothing was changed, as the run failed."
    if found and found.best != found.current:
        apply_threshold(project, found.best.threshold)
        path = project / _SETTINGS
        return path, f"Set it in {shortened(path)}. `ways test --rollback` takes that back."
    if pair and pair.candidate_wins:
        path = Path(pair.incumbent.path)
        if pair.incumbent.root == "bundled" and not finished.suite.target.variant.alone:
            own = f".claude/ways/{pair.incumbent.id}/{path.name}"
            raise MisuseError(
                f"the candidate wins, but a bundled way is not replaced; save it as {own}"
            )
        promote(project, path, pair.candidate)
        return path, f"Replaced {shortened(path)}. `ways test --undo` takes that back."
    return None, "Nothing was changed."


def apply_threshold(project: Path, threshold: float) -> None:
    path, value = project / _SETTINGS, f"{threshold:g}"
    try:
        edited, before = set_line(_read(path), _KEY, value)
    except FormatError as error:
        raise UserError(f"{path}: {error}") from None
    with _history(project, "thresholds") as history:
        history.append({"before": before, "after": value})
        rewrite(path, edited)


def roll_back_threshold(project: Path) -> tuple[Path, str]:
    """The file, and what to say. Its other lines stay as they are."""
    path = project / _SETTINGS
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
    return path, f"The threshold in {shortened(path)} is {before or 'unset'} again."


def promote(project: Path, incumbent: Path, candidate: Path) -> None:
    """The replaced file is kept first, so that nothing is lost whatever fails."""
    before, after = incumbent.read_bytes(), candidate.read_bytes()
    with _history(project, "promotions") as history:
        history.append({"file": str(incumbent), "before": _packed(before), "after": _packed(after)})
    files.write_atomically(incumbent, after)


def undo_promotion(project: Path) -> tuple[Path, str]:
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
    return path, f"Restored {shortened(path)}."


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
