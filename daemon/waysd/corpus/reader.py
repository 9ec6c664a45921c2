"""Keeping a root's scan current, so that a large project delays nothing but its own ways."""

import os
import threading
import time
from collections.abc import Callable, Iterable
from concurrent.futures import Future, wait
from contextvars import ContextVar
from functools import lru_cache

from waysd.base import limits
from waysd.base.errors import Problem
from waysd.corpus.roots import scan_root
from waysd.corpus.scan import Scan, excess_of
from waysd.engine.way import Root

# When a hook stops waiting for a project's files, in Unix time. Other callers wait to the end.
patience: ContextVar[float | None] = ContextVar("patience", default=None)


class RootReader:
    def __init__(self, root: Root, *, trusted: bool) -> None:
        self._root, self._trusted = root, trusted
        self._lock = threading.Lock()
        self._scan: Scan | None = None
        self._reading: Future[Scan] | None = None

    def current(self) -> Scan:
        """As it is on disk or, once `patience` has run out, as it was."""
        give_up = patience.get() if self._root.project else None
        with self._lock:
            begun = self._reading
        if begun and not _is_done(begun, give_up):  # it may predate an edit, so it is checked too
            return self._meanwhile()
        with self._lock:
            if not (reading := self._reading):
                if self._scan and not self._scan.watch.changed():
                    return self._scan
                reading = self._reading = Future()
                threading.Thread(target=self._read, args=[reading], daemon=True).start()
        return reading.result() if _is_done(reading, give_up) else self._meanwhile()

    def _read(self, reading: Future[Scan]) -> None:
        try:
            try:
                scan = self._scan = scan_root(self._root, self._scan, trusted=self._trusted)
            finally:
                with self._lock:
                    self._reading = None
            reading.set_result(scan)
        except Exception as error:
            reading.set_exception(error)

    def _meanwhile(self) -> Scan:
        return self._scan or _unread(self._root, "it is still being read", is_pending=True)


def _is_done(reading: Future[Scan], give_up: float | None) -> bool:
    return bool(wait([reading], give_up and max(give_up - time.time(), 0)).done)


def within_project_limits(roots: Iterable[Root], read: Callable[[Root], Scan]) -> tuple[Scan, ...]:
    """Once the roots that came with a project are past its limits together, no more is read."""
    scans, files, size, cost = [], 0, 0, 0
    for root in roots:
        cause = root.project and excess_of(size, cost)
        if root.project and files >= limits.WAY_FILES:
            cause = f"a project may hold {limits.WAY_FILES:,} ways"
        if cause and os.path.isdir(root.path):
            scans.append(_unread(root, cause, is_pending=False))
            continue
        scans.append(scan := read(root))
        if root.project:
            files, size, cost = files + len(scan.files), size + scan.watch.size, cost + scan.cost
    return tuple(scans)


@lru_cache(maxsize=1024)  # a workspace is kept for as long as its scans are the same objects
def _unread(root: Root, cause: str, *, is_pending: bool) -> Scan:
    problem = Problem(root.path, 1, f"not loaded: {cause}", is_warning=is_pending)
    return Scan(root, problems=[problem], is_pending=is_pending)
