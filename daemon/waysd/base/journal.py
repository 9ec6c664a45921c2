"""SQLite's journal: which kind a file can have, and getting deleted text out of it."""

import sqlite3
from pathlib import Path

# A write-ahead log needs memory shared by all who open the file, which these cannot give.
_REMOTE = (
    *("nfs", "cifs", "smb", "afs", "afpfs", "webdav", "ceph", "lustre", "gpfs", "beegfs"),
    *("9p", "virtiofs", "vboxsf", "glusterfs", "fuse.", "macfuse"),
)


def choose(db: sqlite3.Connection, path: Path) -> None:
    if _file_system(path).startswith(_REMOTE):
        db.execute("PRAGMA journal_mode = DELETE")
    else:
        db.execute("PRAGMA journal_mode = WAL")
        db.execute("PRAGMA synchronous = NORMAL")


def _file_system(path: Path) -> str:
    import psutil  # those who only read need not wait for it

    kinds = {mount.mountpoint: mount.fstype for mount in psutil.disk_partitions(all=True)}
    return next((str(kinds[at]) for at in map(str, path.resolve().parents) if at in kinds), "")


def empty(db: sqlite3.Connection) -> bool:
    """False if another process is in the way, so that deleted text is still on the disk."""
    is_blocked, *_ = db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
    return not is_blocked
