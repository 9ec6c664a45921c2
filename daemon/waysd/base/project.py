"""Which project some work is in, and a file's path there. Hooks ask, so `git` is never run."""

import os
import re
import stat
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

from hookclient import paths
from waysd.base.once import once_a_call

_LONGEST_PATH = 4096
_MOST_PLACES = 64  # of the folders that one command writes in
_WINDOWS = re.compile(r"[A-Za-z]:[\\/]|\\\\")
_CLAUDE_WORKTREE = re.compile(r".*/\.claude/worktrees/[^/]+/")
# How the names begin that make a folder a package.
_GUIDANCE = {
    ".claude": ("ways", "rules", "skills", "hookify."),
    ".cursor": ("rules",),
    ".github": ("instructions", "copilot-instructions"),
}
_NOT_PACKAGES = frozenset({"node_modules", "site-packages", ".venv", ".git", *_GUIDANCE})


class Folder(NamedTuple):
    """A project's top or a package, with links resolved."""

    path: str
    in_main: str  # its like in the main checkout; itself, if it is in no worktree

    @property
    def both(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(self))


@dataclass(frozen=True, slots=True)
class Project:
    top: str = ""  # of the checkout; empty if there is no project
    main: str = ""  # the main checkout's
    packages: tuple[Folder, ...] = ()  # those of the work at hand that have guidance, deepest first

    @property
    def folders(self) -> tuple[Folder, ...]:
        """All whose files apply, highest first."""
        return (*self.packages, Folder(self.top, self.main)) if self.top else ()


def key_of(cwd: str, declared: str = "") -> str:
    """Where a session started, as its record names it. The disk is not asked."""
    folder = declared or cwd
    return os.path.normpath(folder) if os.path.isabs(folder) else ""


def is_subagents_worktree(path: str) -> bool:
    """By its name, which ends in a slash. The disk is not asked."""
    return "/.claude/worktrees/" in path


@once_a_call
def identity(key: str) -> str:
    """The same for every spelling of one folder."""
    return os.path.realpath(key)


def resolve(start: str, cwd: str = "", edited: str = "", written: Sequence[str] = ()) -> Project:
    """For a session that began in `start`, or a command that is run there.

    A file that is `edited` alone says where the work is. A shell command is still the session's, so
    the packages and repositories of what it has `written` are added.
    """
    if not _is_on_disk(start):
        return Project()
    start = identity(start)
    repository = _checkout(start)
    own = repository or Folder(*[_top_without_git(start)] * 2)

    def holder(place: str) -> Folder | None:
        # A plain folder of repositories is one project to a session that began in it.
        return own if not repository and _is_under(place, own.path) else _checkout(place)

    if _is_on_disk(edited):
        places = [os.path.dirname(path) for path in spellings(edited)]
        found = [each for each in map(holder, places) if each]
        if found:
            top = next((each for each in found if each.in_main == own.in_main), found[-1])
            return _project(top, [(places[-1], holder(places[-1]))])
    work: list[tuple[str, Folder | None]] = [(start, own)]
    if _is_on_disk(cwd) and (cwd := identity(cwd)) != start:
        moved = holder(cwd)
        if moved and moved.in_main == own.in_main:
            work, own = [(moved.path + start.removeprefix(own.path), moved), (cwd, moved)], moved
    folders = dict.fromkeys(os.path.dirname(path) for path in written if _is_on_disk(path))
    work += [(place, holder(place)) for place in map(identity, [*folders][:_MOST_PLACES])]
    return _project(own, work)


def _project(top: Folder, work: Sequence[tuple[str, Folder | None]]) -> Project:
    packages = {
        Folder(folder, checkout.in_main + folder.removeprefix(checkout.path))
        for place, checkout in work
        if checkout
        for folder in upwards(place)
        if folder != top.path and _is_under(folder, checkout.path)
        if _NOT_PACKAGES.isdisjoint(folder.removeprefix(checkout.path).split("/"))
    }
    guided = (package for package in packages if any(map(_has_guidance, package.both)))
    return Project(*top, tuple(sorted(guided, reverse=True)))


def with_every_package(project: Project) -> Project:
    """It walks the whole checkout, so it is not for a hook."""
    is_marked = _checkout(project.top) or _has_guidance(project.top)
    if not is_marked:  # it may be a home, or a whole disk
        return project
    top, places = Folder(project.top, project.main), []
    for checkout in top.both:
        is_repository = os.path.lexists(checkout + "/.git")
        for folder, children, _ in os.walk(checkout):
            if not _GUIDANCE.keys().isdisjoint(children):
                places.append(top.path + folder.removeprefix(checkout))
            children[:] = [
                name
                for name in children
                if name not in _NOT_PACKAGES
                and not (is_repository and _is_checkout(f"{folder}/{name}"))
            ]
    return _project(top, [(place, top) for place in places])


def in_main_checkout(path: str) -> str:
    """With links resolved. A path in no worktree is its own like."""
    checkout = _checkout(path := identity(path))
    return checkout.in_main + path.removeprefix(checkout.path) if checkout else path


def like_in(top: str, folder: str) -> str:
    """Where a folder of the main checkout is in the worktree `top`. Any other stays as it is."""
    checkout = _checkout(folder)
    is_borrowed = checkout and checkout.path == _main_checkout(top)
    return top + folder.removeprefix(checkout.path) if checkout and is_borrowed else folder


def branch_of(folder: str) -> str | None:
    """Empty if HEAD is detached. None in a submodule, or in a folder that is yet to be made."""
    if not (_is_on_disk(folder) and os.path.isdir(folder)):
        return None
    top = next((at for at in upwards(identity(folder)) if os.path.exists(at + "/.git")), "")
    head = top and _is_checkout(top) and _path_in(_git_folder(top) or top + "/.git", "HEAD")
    if not head or head.endswith("/.invalid"):  # the reftable format keeps it elsewhere
        return None
    return head.partition("ref: refs/heads/")[2]


def normalised(path: str, cwd: str = "") -> str:
    """Absolute, with forward slashes. A Windows path can reach us from a client outside WSL."""
    if _WINDOWS.match(path):
        return os.path.normpath(path.replace("\\", "/"))
    return os.path.normpath(os.path.join(normalised(cwd) if cwd else "", path))


def spellings(path: str) -> list[str]:
    """As given, then with more and more of its links resolved."""
    if not _is_on_disk(path) or identity(path) == path:
        return [path]
    links = filter(os.path.islink, reversed(upwards(path)))
    resolved = (identity(link).rstrip("/") + path.removeprefix(link) for link in links)
    return list(dict.fromkeys([path, *resolved]))


def relatives(path: str, key: str, cwd: str, home: str = "") -> list[str]:
    """The paths by which globs know a file, however it is spelt and whichever worktree it is in.

    `home` is the project or package that the globs came with, and they see only its files. The
    user's own start from the top of any repository, else from the session's folders.
    """
    if home:
        return _beneath(path, home)
    if found := [inside for _, inside in _in_checkouts(path)]:
        is_plain = _is_on_disk(key) and not _checkout(identity(key))
        return list(dict.fromkeys(found + (_beneath(path, resolve(key).top) if is_plain else [])))
    if inside := _CLAUDE_WORKTREE.match(path):
        return [path[inside.end() :]]
    folders = (resolve(key).top or key, cwd)
    return next(filter(None, (_beneath(path, normalised(at)) for at in folders if at)), [])


def is_elsewhere(path: str, home: str) -> bool:
    """Whether a file is beyond the guidance that came with `home`. A stray file is not."""
    return bool(home) and not _beneath(path, home) and any(_in_checkouts(path))


def _beneath(path: str, folder: str) -> list[str]:
    real = identity(folder) if _is_on_disk(folder) else folder
    if checkout := _checkout(real):
        real = checkout.in_main + real.removeprefix(checkout.path)
        names = [f"{main}/{it}" for main, it in _in_checkouts(path) if main == checkout.in_main]
    else:
        names = spellings(path)
    prefix = real.rstrip("/") + "/"
    found = (name.removeprefix(prefix) for name in names if name.startswith(prefix))
    # A worktree may be gone, or not yet made.
    return list(dict.fromkeys(_CLAUDE_WORKTREE.sub("", "/" + it).lstrip("/") for it in found))


def _in_checkouts(path: str) -> Iterator[tuple[str, str]]:
    """For each spelling that is in a repository: its main checkout, and the path from the top."""
    for spelt in spellings(path):
        checkout = _checkout(os.path.dirname(spelt))
        if checkout and spelt.startswith(checkout.path + "/"):
            yield checkout.in_main, spelt[len(checkout.path) + 1 :]


def enclosing(*folders: str) -> list[str]:
    """The folders whose pause or privacy settings cover work in any of these.

    They are all those above, with links resolved or not, and for a worktree their like in the main
    checkout.
    """
    found = []
    for folder in filter(_is_on_disk, dict.fromkeys(folders)):
        real = identity(folder)
        found += upwards(os.path.normpath(folder)) + upwards(real)
        for top in upwards(real):  # a submodule or a clone may itself lie in a worktree
            if main := _claimed_main(top):
                found += upwards(main + real.removeprefix(top))
    return list(dict.fromkeys(found))


def upwards(folder: str) -> list[str]:
    """Itself, then those above it, short of `/`."""
    found = [folder]
    while (folder := folder.rpartition("/")[0]).strip("/"):
        found.append(folder)
    return found


def _is_on_disk(path: str) -> bool:
    return path.startswith("/") and "\0" not in path and len(path) < _LONGEST_PATH


def _is_under(path: str, folder: str) -> bool:
    return f"{path}/".startswith(folder.rstrip("/") + "/")


@once_a_call
def _has_guidance(folder: str) -> bool:
    for name, beginnings in _GUIDANCE.items():
        with suppress(OSError):
            if any(
                entry.lower().startswith(beginnings) for entry in os.listdir(f"{folder}/{name}")
            ):
                return not _is_everyones(folder)
    return False


@once_a_call
def _is_everyones(folder: str) -> bool:
    """A home kept in git is not the project of all beneath it, and anyone can write in /tmp."""
    return folder == identity(paths.home()) or bool(os.stat(folder).st_mode & stat.S_ISVTX)


def _top_without_git(start: str) -> str:
    with_ways = (folder for folder in upwards(start) if os.path.isdir(folder + "/.claude/ways"))
    return next((folder for folder in with_ways if not _is_everyones(folder)), start)


@once_a_call
def _checkout(folder: str) -> Folder | None:
    """The one that holds a folder. A submodule is part of the repository around it."""
    found = None
    for above in upwards(folder) if _is_on_disk(folder) else ():
        if os.path.exists(above + "/.git") and not _is_everyones(found_here := identity(above)):
            found = found_here
            if _is_checkout(found):
                break
    return Folder(found, _main_checkout(found)) if found else None


def _is_checkout(folder: str) -> bool:
    is_submodule = "/modules/" in _path_in(folder, ".git") and not _claimed_main(folder)
    return os.path.exists(folder + "/.git") and not is_submodule


def _main_checkout(top: str) -> str:
    """Only one that names the worktree in turn: an archive could claim any, to gain its trust."""
    if not (main := _claimed_main(top)):
        return top
    own = _git_folder(top)
    is_registered = own.rpartition("/")[0] in (main + "/.git/worktrees", main + "/worktrees")
    named = identity(os.path.join(own, _path_in(own, "gitdir")))
    return main if is_registered and named == top + "/.git" else top


@once_a_call
def _claimed_main(top: str) -> str:
    """A linked worktree's `.git` names a folder whose `commondir` names the main `.git`."""
    own = _git_folder(top)
    common = own and _path_in(own, "commondir")
    return common and identity(os.path.join(own, common)).removesuffix("/.git")


def _git_folder(top: str) -> str:
    named = _path_in(top, ".git").removeprefix("gitdir:").strip()
    return named and identity(os.path.join(top, named))


def _path_in(folder: str, name: str) -> str:
    if not os.path.isfile(path := f"{folder}/{name}"):
        return ""
    try:
        with open(path, "rb") as file:
            return os.fsdecode(file.readline(_LONGEST_PATH).replace(b"\0", b"")).strip()
    except OSError:
        return ""
