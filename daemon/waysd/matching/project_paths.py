"""A file's path as its project knows it."""

import os
import re

_WINDOWS = re.compile(r"[A-Za-z]:[\\/]|\\\\")
_CLAUDE_WORKTREE = re.compile(r".*/\.claude/worktrees/[^/]+/")


def normalised(path: str, cwd: str = "") -> str:
    """Absolute, with forward slashes. A Windows path can reach us from a client outside WSL."""
    if _WINDOWS.match(path):
        return os.path.normpath(path.replace("\\", "/"))
    return os.path.normpath(os.path.join(normalised(cwd) if cwd else "", path))


def relative_path(path: str, project: str, cwd: str) -> str | None:
    """From the top of the worktree that holds it, else of the project. None if in neither.

    In a worktree the session's directory moves, and its project does not.
    """
    if inside := _CLAUDE_WORKTREE.match(path):
        return path[inside.end() :]
    project, cwd = (normalised(folder).rstrip("/") + "/" for folder in (project or cwd, cwd))
    folder = os.path.dirname(path)
    while folder != os.path.dirname(folder) and folder + "/" != project:
        if _is_worktree(folder):
            return path[len(folder) + 1 :]
        folder = os.path.dirname(folder)
    return next((path[len(top) :] for top in (project, cwd) if path.startswith(top)), None)


def _is_worktree(folder: str) -> bool:
    """A submodule has a `.git` file too, and is part of its project."""
    marker = folder + "/.git"
    try:
        if not os.path.isfile(marker):
            return False
        with open(marker, "rb") as file:
            return b"/worktrees/" in file.read(4096)
    except OSError:
        return False
