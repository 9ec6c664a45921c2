"""Asks Linux whether anything has happened in some folders, which spares a stat of every file.

The kernel queues an event as part of the write, and the queue is read when the question is asked.
So, unlike a watching thread, this cannot learn of an edit too late.
"""

import os
import sys
import threading
from functools import cache
from pathlib import Path

# On a network or host-shared mount, another machine's writes raise no event.
_LOCAL_FILE_SYSTEMS = frozenset({"ext3", "ext4", "xfs", "btrfs", "f2fs", "zfs", "tmpfs", "overlay"})


class FolderEvents:
    def __init__(self) -> None:
        from inotify_simple import INotify, flags

        self._queue = INotify(closefd=False)  # it lasts as long as the process
        self._mask = flags.ONLYDIR | flags.MODIFY | flags.ATTRIB | flags.CREATE | flags.DELETE
        self._mask |= flags.MOVED_FROM | flags.MOVED_TO | flags.DELETE_SELF | flags.MOVE_SELF
        self._lock = threading.Lock()
        self._count = 0
        mounts = map(str.split, Path("/proc/self/mountinfo").read_text("latin-1").splitlines())
        self._local_devices = {
            os.makedev(*map(int, mount[2].split(":")))
            for mount in mounts
            if mount[mount.index("-") + 1] in _LOCAL_FILE_SYSTEMS
        }

    def watch(self, folder: bytes) -> bool:
        """False if changes to its entries could go unreported."""
        try:
            if os.stat(folder).st_dev not in self._local_devices:
                return False
            self._queue.add_watch(os.fsdecode(folder), self._mask)
        except (OSError, ValueError):  # gone, not a folder, or past the user's limit on watches
            return False
        return True

    def count(self) -> int:
        """Stays the same for as long as nothing happens in any watched folder."""
        with self._lock:
            self._count += len(self._queue.read(timeout=0))
            return self._count


@cache
def folder_events() -> FolderEvents | None:
    try:
        return FolderEvents() if sys.platform == "linux" else None
    except (OSError, ValueError):
        return None
