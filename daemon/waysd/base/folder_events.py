"""Asks Linux whether anything has happened to some folders and files, which spares a stat of each.

The kernel queues an event as part of the write, and the queue is read when the question is asked.
So, unlike a watching thread, this cannot learn of an edit too late.
"""

import contextlib
import os
import sys
import threading
import weakref
from collections import deque
from functools import cache
from pathlib import Path

# On a network or host-shared mount, another machine's writes raise no event.
_LOCAL_FILE_SYSTEMS = frozenset({"ext3", "ext4", "xfs", "btrfs", "f2fs", "zfs", "tmpfs", "overlay"})


class Watched:
    """One folder or file. The kernel's watch ends when nothing holds this any more."""

    __slots__ = ("__weakref__", "last_event")

    def __init__(self) -> None:
        self.last_event = 0  # as `FolderEvents.count` numbers them


class FolderEvents:
    def __init__(self) -> None:
        from inotify_simple import INotify, flags

        self._queue = INotify(closefd=False)  # it lasts as long as the process
        self._mask = flags.MODIFY | flags.ATTRIB | flags.CREATE | flags.DELETE
        self._mask |= flags.MOVED_FROM | flags.MOVED_TO | flags.DELETE_SELF | flags.MOVE_SELF
        self._lock = threading.Lock()
        self._count = 0
        self._watched: weakref.WeakValueDictionary[int, Watched] = weakref.WeakValueDictionary()
        self._dropped: deque[int] = deque()
        mounts = map(str.split, Path("/proc/self/mountinfo").read_text("latin-1").splitlines())
        self._local_devices = {
            os.makedev(*map(int, mount[2].split(":")))
            for mount in mounts
            if mount[mount.index("-") + 1] in _LOCAL_FILE_SYSTEMS
        }

    def watch(self, path: str) -> Watched | None:
        """None if changes to it, or to its entries, could go unreported."""
        try:
            if os.stat(path).st_dev not in self._local_devices:
                return None
            with self._lock:
                number = self._queue.add_watch(path, self._mask)
                if (watched := self._watched.get(number)) is None:
                    watched = self._watched[number] = Watched()
                    weakref.finalize(watched, self._drop, number).atexit = False
        except (OSError, ValueError):  # gone, or past the user's limit on watches
            return None
        return watched

    def count(self) -> int:
        """Stays the same for as long as nothing happens to anything that is watched."""
        with self._lock:
            self._remove_dropped()
            for event in self._queue.read(timeout=0):
                self._count += 1
                has_overflowed = event.wd < 0
                for number in list(self._watched) if has_overflowed else [event.wd]:
                    if watched := self._watched.get(number):
                        watched.last_event = self._count
            return self._count

    def _drop(self, number: int) -> None:
        """The collector may call this while the lock is held. The next `count` then sees to it."""
        self._dropped.append(number)
        if self._lock.acquire(blocking=False):
            try:
                self._remove_dropped()
            finally:
                self._lock.release()

    def _remove_dropped(self) -> None:
        while self._dropped:
            if (number := self._dropped.popleft()) not in self._watched:
                with contextlib.suppress(OSError):  # it went with its file
                    self._queue.rm_watch(number)


@cache
def folder_events() -> FolderEvents | None:
    try:
        return FolderEvents() if sys.platform == "linux" else None
    except (OSError, ValueError):
        return None
