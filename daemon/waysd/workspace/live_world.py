"""What rules ask of the disk. Hooks ask, so `git` is never run."""

import os
from collections.abc import Container, Sequence
from dataclasses import dataclass, field

from waysd.base.project import branch_of, relatives
from waysd.base.reading import FileWatch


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
        return os.path.lexists(path)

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
