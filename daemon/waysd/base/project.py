"""Which project a folder is in, and a file's path there. Hooks ask, so `git` is never run."""

import os
import re
from dataclasses import dataclass

_LONGEST_PATH = 4096
_WINDOWS = re.compile(r"[A-Za-z]:[\\/]|\\\\")
_CLAUDE_WORKTREE = re.compile(r".*/\.claude/worktrees/[^/]+/")


@dataclass(frozen=True)
class Project:
    key: str  # as records, mutes and trust name it; empty if there is none
    top: str = ""  # this worktree's top, symlinks resolved; outside a repository, the folder itself
    main: str = ""  # the main checkout
    packages: tuple[str, ...] = ()  # from the working folder up to the top


def key_of(cwd: str, declared: str = "") -> str:
    """`declared` is the folder that the host calls the project. The disk is not asked."""
    folder = declared or cwd
    return os.path.normpath(folder) if os.path.isabs(folder) else ""


def identity(key: str) -> str:
    """The same for every spelling of one project. Trust is given to this."""
    return os.path.realpath(key)


def resolve(cwd: str, declared: str = "") -> Project:
    key = key_of(cwd, declared)
    if not key or "\0" in key + cwd:
        return Project("")
    above = upwards(identity(key))
    top = next((folder for folder in above if os.path.lexists(folder + "/.git")), above[0])
    if cwd != key and os.path.isabs(cwd):
        from_cwd = upwards(os.path.realpath(cwd))
        above = from_cwd if top in from_cwd else above
    packages = tuple(above[: above.index(top) + 1])
    return Project(key, top, _main_checkout(top), packages)


def normalised(path: str, cwd: str = "") -> str:
    """Absolute, with forward slashes. A Windows path can reach us from a client outside WSL."""
    if _WINDOWS.match(path):
        return os.path.normpath(path.replace("\\", "/"))
    return os.path.normpath(os.path.join(normalised(cwd) if cwd else "", path))


def relative(path: str, key: str, cwd: str) -> str | None:
    """From the top of the worktree that holds it, else of the project. None if in neither.

    In a worktree the session's directory moves, and its project does not.
    """
    if inside := _CLAUDE_WORKTREE.match(path):
        return path[inside.end() :]
    project, cwd = (normalised(folder).rstrip("/") + "/" for folder in (key or cwd, cwd))
    folder = os.path.dirname(path)
    while folder != os.path.dirname(folder) and folder + "/" != project:
        # A submodule has a `.git` file too, and is part of its project.
        if "/worktrees/" in _path_in(folder, ".git"):
            return path[len(folder) + 1 :]
        folder = os.path.dirname(folder)
    return next((path[len(top) :] for top in (project, cwd) if path.startswith(top)), None)


def enclosing(*folders: str) -> list[str]:
    """The folders whose pause or privacy settings cover work in any of these.

    They are all those above, with links resolved or not, and for a worktree their like in the main
    checkout.
    """
    found = []
    for folder in dict.fromkeys(folders):
        project = resolve(folder)
        if not project.key:
            continue
        real = project.packages[0]
        found += upwards(project.key) + upwards(real)
        # A submodule or a clone may itself lie in a worktree.
        outer = ((top, _main_checkout(top)) for top in upwards(project.top)[1:])
        for top, main in ((project.top, project.main), *outer):
            if main != top:
                found += upwards(main + real.removeprefix(top))
    return list(dict.fromkeys(found))


def upwards(folder: str) -> list[str]:
    """Itself, then those above it, short of `/`."""
    found = [folder]
    while (folder := folder.rpartition("/")[0]).strip("/"):
        found.append(folder)
    return found


def _main_checkout(top: str) -> str:
    """A linked worktree's `.git` names a folder whose `commondir` names the main `.git`."""
    own = _path_in(top, ".git").removeprefix("gitdir:").strip()
    common = own and _path_in(os.path.join(top, own), "commondir").strip()
    if not common:
        return top
    return os.path.realpath(os.path.join(top, own, common)).removesuffix("/.git")


def _path_in(folder: str, name: str) -> str:
    if not os.path.isfile(path := f"{folder}/{name}"):
        return ""
    try:
        with open(path, "rb") as file:
            return os.fsdecode(file.readline(_LONGEST_PATH).replace(b"\0", b""))
    except OSError:
        return ""
