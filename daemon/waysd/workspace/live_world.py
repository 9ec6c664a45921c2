"""What rules ask of the disk. Hooks ask, so `git` is never run."""

import os
from collections.abc import Callable, Container, Sequence
from dataclasses import dataclass, field

from waysd.base.project import branch_of, relatives
from waysd.base.reading import FileWatch
from waysd.engine.globs import Globs

_NOT_SEARCHED = frozenset({".git", ".venv", "node_modules", "__pycache__"})
_MAX_SEARCHED = 20_000


@dataclass(frozen=True, slots=True)
class LiveWorld:
    """For one hook call."""

    project: str  # its top
    cwd: str
    began: float | None = None  # the session, in Unix time
    created: Container[str] = ()  # files that the session has made
    older: Container[str] = ()  # and those that were there before it changed them
    _names: dict[tuple[str, str], list[str]] = field(default_factory=dict)

    def names(self, path: str, home: str) -> Sequence[str]:
        if (path, home) not in self._names:
            self._names[path, home] = relatives(path, self.project, self.cwd, home or self.project)
        return self._names[path, home]

    def branch(self, folder: str) -> str | None:
        return branch_of(folder)

    def exists(self, path: str) -> bool | None:
        return path in self.created or os.path.lexists(path)

    def text(self, path: str) -> str | None:
        return FileWatch().read_or_report(path, []) if os.path.isfile(path) else None

    def predates_session(self, path: str) -> bool | None:
        if path in self.created:
            return False
        if path in self.older:
            return True
        try:
            status = os.lstat(path)
        except (OSError, ValueError):
            return False
        # A newer file may have been made by a generator, or only rewritten by a checkout.
        return True if self.began and status.st_mtime < self.began else None

    def has_newer(self, globs: Globs, top: str) -> bool:
        def is_newer(path: str) -> bool:
            try:
                return os.lstat(path).st_mtime >= (self.began or 0)
            except OSError:
                return False

        return any_under(globs, top, is_newer)


def any_under(globs: Globs, project: str, counts: Callable[[str], bool] = os.path.lexists) -> bool:
    """Breadth first and bounded, as this runs on every prompt."""
    if any(os.path.exists(p) and counts(p) for p in (f"{project}/{it}" for it in globs.literals)):
        return True
    queue, seen = [("", 1)], 0
    for folder, depth in queue:
        try:
            entries = list(os.scandir(f"{project}/{folder}"))
        except OSError:
            continue
        for entry in entries:
            if globs.specificity(folder + entry.name) is not None and counts(entry.path):
                return True
            goes_deeper = depth < globs.depth and entry.name not in _NOT_SEARCHED
            if goes_deeper and entry.is_dir(follow_symlinks=False):
                queue.append((f"{folder}{entry.name}/", depth + 1))
        if (seen := seen + len(entries)) > _MAX_SEARCHED:
            break
    return False
