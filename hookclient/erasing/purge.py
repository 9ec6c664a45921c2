"""Removing sessions, projects or everything from the log and the store."""

import contextlib
import os
import sqlite3
from collections import Counter
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from hookclient import paths
from hookclient.erasing.lines import drop_lines
from hookclient.errors import UserError
from hookclient.record_formats import DROP_STALE_HEADS, STORE_VERSION
from hookclient.replay import catalog, log

_real = cache(lambda path: os.path.realpath(path.replace("\0", "")).rstrip("/") + "/")


@dataclass(frozen=True)
class Selection:
    """All that meets every condition given."""

    session: str = ""
    project: str = ""  # and those beneath it
    before: str = ""  # a time, as the log writes them
    labels: bool = True

    @property
    def is_everything(self) -> bool:
        return not (self.session or self.project or self.before)

    def covers(self, ts: str, session: str, project: str) -> bool:
        return (
            self.session in ("", session)
            and (not self.before or ts < self.before)
            and (
                not self.project
                or (bool(project) and _real(project).startswith(_real(self.project)))
            )
        )


def purge(selection: Selection, *, dry_run: bool) -> Counter[str]:
    """How many of each kind of thing went, or would."""
    counts = Counter[str]()

    def is_chosen_event(line: bytes) -> bool:
        if event := log.parse(line):
            return selection.covers(event["ts"], event["session"], event.get("project", ""))
        # A torn line may hold text, and cannot show that it is not one of those meant.
        return not selection.session or selection.session.encode() in line

    def is_chosen_note(line: bytes) -> bool:
        ts, session, *_ = [*line.decode("utf-8", "replace").split(" ", 2), ""]
        return selection.covers(ts, session, "")

    # Not `log.files()`, which hides an archive's plain twin.
    state = Path(paths.state_dir())
    for path in [*state.glob("events*.jsonl"), *state.glob("events*.jsonl.gz")]:
        counts["event"] += drop_lines(path, is_chosen_event, dry_run=dry_run)
    for path in state.glob("hook.log*"):
        drop_lines(path, is_chosen_note, dry_run=dry_run)
    if not dry_run:
        copies = state.glob("store.sqlite3.damaged-*") if selection.is_everything else ()
        for path in (catalog.location(), state / ".compressing", *copies):
            path.unlink(missing_ok=True)
        # An archive that is still there is damaged, and may hold text that we cannot reach.
        for path in state.glob("events*.jsonl.gz") if selection.is_everything else ():
            path.unlink()
    # Last, so that a store which cannot be purged does not spare the log.
    return counts + _purge_store(selection, dry_run=dry_run)


def _purge_store(selection: Selection, *, dry_run: bool) -> Counter[str]:
    if not os.path.exists(paths.store()):
        return Counter()
    try:
        with contextlib.closing(sqlite3.connect(paths.store(), timeout=30)) as db:
            return _purge_tables(db, selection, dry_run=dry_run)
    except sqlite3.Error as error:
        remedy = "to lose all that it holds, run `hookclient stop` and delete it"
        raise UserError(f"{paths.store()} cannot be purged ({error}); {remedy}") from error


def _purge_tables(db: sqlite3.Connection, selection: Selection, *, dry_run: bool) -> Counter[str]:
    if db.execute("PRAGMA user_version").fetchone()[0] > STORE_VERSION:
        raise sqlite3.Error("a newer version wrote it")
    db.create_function("chosen", 3, selection.covers)
    tables = {name for (name,) in db.execute("SELECT name FROM sqlite_master")}
    wanted = {"frames": "turn"} | ({"labels": "label"} if selection.labels else {})
    where = "WHERE chosen(ts, session, project)"
    counts = Counter(
        {
            noun: db.execute(f"SELECT count(*) FROM {table} {where}").fetchone()[0]
            for table, noun in wanted.items()
            if table in tables
        }
    )
    if dry_run or "frames" not in tables:
        return counts
    with db:
        # An agent's state holds the start of Claude's last reply. It goes with its last frame.
        db.execute(
            "DELETE FROM agents WHERE chosen(strftime('%Y-%m-%dT%H:%M:%SZ', updated, 'unixepoch'),"
            " session, coalesce((SELECT project FROM frames WHERE session = agents.session), ''))"
        )
        for table in wanted.keys() & tables:
            db.execute(f"DELETE FROM {table} {where}")
        if counts["label"]:
            db.execute(DROP_STALE_HEADS)
    # Deleted text lingers in free pages and in the write-ahead log until both are rewritten.
    db.execute("VACUUM")
    db.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    return counts
