"""Appending to events.jsonl, and keeping it and its archives within bounds."""

import contextlib
import errno
import gzip
import logging
import os
import re
import shutil
import stat
import threading
from collections.abc import Iterable
from datetime import UTC, date, datetime, timedelta
from pathlib import Path

import orjson

from waysd.base.errors import Fault
from waysd.record import catalog, log
from waysd.record.events import Event

_log = logging.getLogger(__name__)
# Only archives named so are ever removed; those of agent-ways are not ours to prune.
_ARCHIVES = "events-????????T????????????Z.jsonl"
# Archives may take this many times the live file's limit.
_ARCHIVE_ALLOWANCE = 4
_MAX_UNWRITTEN_BYTES = 4 * 1024 * 1024
_DAY = re.compile(rb'"ts": ?"(\d{4}-\d\d-\d\d)')


class EventLog:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._lock = threading.Lock()
        self.fault: Fault | None = None
        self._unwritten = b""
        self._lost = 0
        self._expired: tuple[date, int] | None = None

    def append(self, events: Iterable[Event], max_bytes: int) -> None:
        """Never raises for the disk's sake: guidance matters more than its record."""
        lines = b"".join(orjson.dumps(e, option=orjson.OPT_APPEND_NEWLINE) for e in events)
        if not lines:
            return
        with self._lock:
            if len(self._unwritten) > _MAX_UNWRITTEN_BYTES:
                self._lost += lines.count(b"\n")
            else:
                self._unwritten += lines
        self.flush(max_bytes)

    def flush(self, max_bytes: int) -> bool:
        """Write the lines that wait since a failure. True if none is left."""
        with self._lock:
            try:
                if self._unwritten:
                    self._rotate_if_full(max_bytes - len(self._unwritten))
                    self._write()
            except OSError as error:
                reason = f"{self._path} cannot be written: {error.strerror}"
                if not self.fault:
                    _log.warning("%s", reason)
                self.fault = Fault(
                    reason + (f"; events lost: {self._lost}" if self._lost else ""),
                    "free some disk space, or mend the file's permissions",
                )
                return False
            if self.fault:
                _log.warning("the event log can be written again; events lost: %d", self._lost)
            self.fault, self._lost = None, 0
            return True

    def close(self, max_bytes: int) -> None:
        if not self.flush(max_bytes):
            lost = self._lost + self._unwritten.count(b"\n")
            _log.error("the event log could not be written; events lost: %d", lost)

    def _write(self) -> None:
        # Opened each time, as the user or agent-ways may have replaced the file.
        descriptor = os.open(self._path, os.O_RDWR | os.O_APPEND | os.O_CREAT, 0o600)
        written = 0
        try:
            status = os.fstat(descriptor)
            if stat.S_ISFIFO(status.st_mode):  # once full, it would hold up every hook
                raise OSError(errno.EINVAL, "it is a pipe")
            if status.st_size and status.st_mode & 0o077:
                with contextlib.suppress(OSError):
                    os.fchmod(descriptor, 0o600)
            if status.st_size and os.pread(descriptor, 1, status.st_size - 1) != b"\n":
                os.write(descriptor, b"\n")  # a torn line must not take the next one with it
            while written < len(self._unwritten):
                written += os.write(descriptor, self._unwritten[written:])
        finally:
            # A line that lacks only its end is whole; one torn earlier is written again.
            self._unwritten = self._unwritten[self._unwritten.rfind(b"\n", 0, written + 1) + 1 :]
            os.close(descriptor)

    def _rotate_if_full(self, limit: int) -> None:
        with contextlib.suppress(FileNotFoundError):
            if self._path.stat().st_size > max(limit, 0):
                name = datetime.now(UTC).strftime("events-%Y%m%dT%H%M%S%fZ.jsonl")
                self._path.rename(self._path.with_name(name))

    def compress(self) -> None:
        """Slow, like `prune`: not for a hook's path. Both raise OSError."""
        for path in (rotated := sorted(self._path.parent.glob(_ARCHIVES))):
            _compress(path)
        if rotated:
            catalog.of_archives()

    def prune(self, max_bytes: int, retention_days: int) -> None:
        """Drop the archives for which there is no room, and each line that is too old."""
        room = _ARCHIVE_ALLOWANCE * max_bytes
        for archive in sorted(self._path.parent.glob(_ARCHIVES + ".gz"), reverse=True):
            if (room := room - archive.stat().st_size) < 0:
                _log.info("removing %s: the archives have outgrown event_log_max_mb", archive.name)
                archive.unlink()
                catalog.location().unlink(missing_ok=True)
        today = datetime.now(UTC).date()
        if self._expired != (today, retention_days):
            self._expire(today - timedelta(min(retention_days, 100_000)))
            self._expired = today, retention_days

    def _expire(self, cutoff: date) -> None:
        day = cutoff.isoformat()

        def is_expired(line: bytes) -> bool:
            if event := log.parse(line):
                # Only our own lines have `v`. Those of agent-ways are not ours to drop.
                return "v" in event and event["ts"] < day
            return _has_older(line, day)  # a torn line may hold text too

        dropped = 0
        for archive in self._path.parent.glob(_ARCHIVES + ".gz"):
            # What cannot be read is no newer than the rotation that named the file.
            if archive.name < f"events-{cutoff:%Y%m%d}" and log.is_damaged(archive):
                archive.unlink(missing_ok=True)
                dropped += 1
            # Lines come in order, so an archive's start tells whether it is worth reading.
            elif _has_older(next(filter(None, log.blocks(archive, log.Skipped())), b""), day):
                dropped += log.drop_lines(archive, is_expired)
        if self._path.is_file():
            blocks = log.blocks(self._path, log.Skipped())
            if any(_has_older(block, day) for block in blocks):
                dropped += log.drop_lines(self._path, is_expired)
        if dropped:
            catalog.location().unlink(missing_ok=True)  # it names their sessions and projects


def _has_older(lines: bytes, day: str) -> bool:
    return any(found < day.encode() for found in _DAY.findall(lines))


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
