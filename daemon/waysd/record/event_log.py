"""Appending to events.jsonl, and keeping it and its archives within bounds."""

import contextlib
import gzip
import os
import shutil
import threading
import time
import zlib
from collections.abc import Iterable
from datetime import UTC, date, datetime, timedelta
from pathlib import Path

import orjson

from hookclient.erasing.lines import drop_lines
from hookclient.replay import catalog, log
from waysd.problems import Fault
from waysd.record.events import Event

# Only archives named so are ever removed; those of agent-ways are not ours to prune.
_ARCHIVES = "events-????????T????????????Z.jsonl"
# Archives may take this many times the live file's limit.
_ARCHIVE_ALLOWANCE = 4


class EventLog:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._lock = threading.Lock()
        self.fault: Fault | None = None
        self._expired: tuple[date, int] | None = None

    def append(self, events: Iterable[Event], max_bytes: int) -> None:
        """Never raises for the disk's sake: guidance matters more than its record."""
        lines = b"".join(orjson.dumps(e, option=orjson.OPT_APPEND_NEWLINE) for e in events)
        if not lines:
            return
        with self._lock:
            try:
                self._rotate_if_full(max_bytes - len(lines))
                self._write(lines)
                self.fault = None
            except OSError as error:
                self.fault = Fault(
                    f"{self._path} cannot be written: {error.strerror}",
                    "free some disk space, or mend the file's permissions",
                )

    def _write(self, lines: bytes) -> None:
        # Opened each time, as the user or agent-ways may have replaced the file.
        descriptor = os.open(self._path, os.O_RDWR | os.O_APPEND | os.O_CREAT, 0o600)
        try:
            status = os.fstat(descriptor)
            if status.st_size and status.st_mode & 0o077:
                with contextlib.suppress(OSError):
                    os.fchmod(descriptor, 0o600)
            if status.st_size and os.pread(descriptor, 1, status.st_size - 1) != b"\n":
                lines = b"\n" + lines  # a torn line must not take the next one with it
            while lines:
                lines = lines[os.write(descriptor, lines) :]
        finally:
            os.close(descriptor)

    def _rotate_if_full(self, limit: int) -> None:
        with contextlib.suppress(FileNotFoundError):
            if self._path.stat().st_size > max(limit, 0):
                name = datetime.now(UTC).strftime("events-%Y%m%dT%H%M%S%fZ.jsonl")
                self._path.rename(self._path.with_name(name))

    def tidy(self, max_bytes: int, retention_days: int) -> None:
        """Compress rotated files and drop the oldest archives. Slow: not for a hook's path."""
        folder = self._path.parent
        with contextlib.suppress(OSError):
            for path in (rotated := sorted(folder.glob(_ARCHIVES))):
                _compress(path)
            if rotated:
                catalog.of_archives()
        with contextlib.suppress(OSError):
            room = _ARCHIVE_ALLOWANCE * max_bytes
            for archive in sorted(folder.glob(_ARCHIVES + ".gz"), reverse=True):
                status = archive.stat()
                room -= status.st_size
                if room < 0 or time.time() - status.st_mtime > retention_days * 86_400:
                    archive.unlink()
        self._expire(retention_days)

    def _expire(self, retention_days: int) -> None:
        """A log that fills slowly is never rotated, so lines are dropped by their own age too."""
        today = datetime.now(UTC).date()
        if self._expired == (today, retention_days):
            return
        self._expired = today, retention_days
        cutoff = (today - timedelta(min(retention_days, 100_000))).isoformat()

        def is_expired(line: bytes) -> bool:
            # Only our own lines have `v`. Those of agent-ways are not ours to drop.
            return (event := log.parse(line)) is not None and "v" in event and event["ts"] < cutoff

        with contextlib.suppress(OSError):
            for path in (*self._path.parent.glob(_ARCHIVES + ".gz"), self._path):
                if _starts_before(path, cutoff):
                    drop_lines(path, is_expired)


def _starts_before(path: Path, cutoff: str) -> bool:
    with contextlib.suppress(OSError, EOFError, zlib.error):
        with gzip.open(path) if path.suffix == ".gz" else path.open("rb") as file:
            first = next(filter(None, map(log.parse, file)), None)
        return first is not None and first["ts"] < cutoff
    return False


def _compress(rotated: Path) -> None:
    partial = rotated.with_name(".compressing")
    try:
        with rotated.open("rb") as source, partial.open("wb") as target:
            partial.chmod(0o600)
            with gzip.GzipFile("", "wb", 6, target) as packed:
                shutil.copyfileobj(source, packed)
            target.flush()
            os.fsync(target.fileno())
        partial.rename(f"{rotated}.gz")
        rotated.unlink()
    finally:
        partial.unlink(missing_ok=True)
