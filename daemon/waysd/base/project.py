"""Which repository a folder is in. Every hook call asks, so no `git` process is run."""

import os
from dataclasses import dataclass

_LONGEST_PATH = 4096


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


def resolve(cwd: str, declared: str = "") -> Project:
    key = key_of(cwd, declared)
    if not key or "\0" in key + cwd:
        return Project("")
    upwards = _upwards(os.path.realpath(key))
    top = next((folder for folder in upwards if os.path.lexists(folder + "/.git")), upwards[0])
    if cwd != key and os.path.isabs(cwd):
        from_cwd = _upwards(os.path.realpath(cwd))
        upwards = from_cwd if top in from_cwd else upwards
    packages = tuple(upwards[: upwards.index(top) + 1])
    return Project(key, top, _main_checkout(top), packages)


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
        found += _upwards(project.key) + _upwards(real)
        # A submodule or a clone may itself lie in a worktree.
        outer = ((top, _main_checkout(top)) for top in _upwards(project.top)[1:])
        for top, main in ((project.top, project.main), *outer):
            if main != top:
                found += _upwards(main + real.removeprefix(top))
    return list(dict.fromkeys(found))


def _upwards(folder: str) -> list[str]:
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
