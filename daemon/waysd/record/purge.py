"""Removing sessions, projects or everything from the record."""

import contextlib
import os
import re
import sqlite3
import time
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from hookclient import paths
from waysd.base import files, journal
from waysd.base.errors import UserError
from waysd.record import catalog, log
from waysd.record.formats import is_within, timestamp
from waysd.record.store_file import DAMAGED_STORES, DROP_STALE_HEADS, open_store

LOCK = "record"  # held by whoever rewrites the logs
_PATIENCE_SECONDS = 10
_CHOSEN = "WHERE chosen(ts, session, project)"
_is_within = cache(is_within)


@dataclass(frozen=True)
class PurgeSelection:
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
            and (not self.project or _is_within(project, self.project))
        )


def purge(selection: PurgeSelection, *, dry_run: bool) -> Counter[str]:
    """How many of each kind of thing went, or would. Raises UserError if any is left."""
    counts, left = Counter[str](), list[str]()
    sessions = {selection.session} - {""} if not selection.project else set()

    @contextlib.contextmanager
    def attempt(path: Path | str, remedy: str = "") -> Iterator[None]:
        """What cannot be purged must not spare the rest."""
        try:
            yield
        except (OSError, sqlite3.Error) as error:
            left.append(f"{path} cannot be purged ({error}){remedy}")
        except UserError as error:
            left.append(str(error))

    def is_chosen_event(line: bytes) -> bool:
        if not (event := log.parse(line)):
            # A torn line may hold text, and cannot show that it is not one of those meant.
            return not selection.session or selection.session.encode() in line
        if is_chosen := selection.covers(event["ts"], event["session"], event.get("project", "")):
            sessions.add(event["session"])
        return is_chosen

    state = Path(paths.state_dir())
    with contextlib.nullcontext() if dry_run else files.exclusive_edit(LOCK):
        for path in _logs(state):
            with attempt(path):
                counts["event"] += log.drop_lines(path, is_chosen_event, dry_run=dry_run)
        if os.path.exists(paths.store()):
            remedy = "; see to that and purge again, or delete it to lose all that it holds"
            with (
                attempt(paths.store(), remedy),
                contextlib.closing(open_store("erase", _PATIENCE_SECONDS)) as db,
            ):
                counts += _count_rows(db, selection, sessions)
                if not dry_run:
                    _purge_tables(db, selection)
        if not dry_run:
            with attempt(state):
                is_of_sessions = selection.session or selection.project
                drop_notes(selection.before, sessions - {""} if is_of_sessions else None)
            for path in _leftovers(state):
                with attempt(path):
                    path.unlink(missing_ok=True)
            for path in _damaged(state, selection):
                with attempt(path, "; delete it, or purge everything"):
                    if not selection.is_everything:
                        raise OSError("it is damaged, and may hold what was chosen")
                    path.unlink()
            if selection.is_everything:
                with attempt(paths.daemon_log()):
                    _empty_daemon_log()
    if left:
        raise UserError("not all was erased: " + ". ".join(left))
    return counts


def _logs(state: Path) -> Iterator[Path]:
    """Not `log.files()`, which hides an archive's plain twin."""
    yield Path(paths.event_log())  # before the others are listed, as it may be rotated meanwhile
    yield from [*state.glob("events?*.jsonl"), *state.glob("events*.jsonl.gz")]


def _leftovers(state: Path) -> list[Path]:
    """What is made again when needed, and what a crash left half written."""
    halves = (".compressing", ".events*", ".hook.log*", ".archive-sessions*")
    found = [catalog.location(), *(path for half in halves for path in state.glob(half))]
    if not os.path.exists(paths.store()):
        found += state.glob("store.sqlite3-*")  # a deleted store's journal
    return found


def _damaged(state: Path, selection: PurgeSelection) -> Iterator[Path]:
    for copy in state.glob(DAMAGED_STORES):
        if not selection.session or selection.session.encode() in copy.read_bytes():
            yield copy
    yield from filter(log.is_damaged, state.glob("events*.jsonl.gz"))


def _empty_daemon_log() -> None:
    """It names projects. Cut and not removed, as a daemon may have it open."""
    Path(paths.daemon_log() + ".1").unlink(missing_ok=True)
    if os.path.isfile(paths.daemon_log()):
        os.truncate(paths.daemon_log(), 0)


def drop_notes(before: str, sessions: Collection[str] | None = None) -> None:
    """What the hook and scripts noted. A script's file is a session's if its path names it."""

    def is_chosen(ts: str, name: str) -> bool:
        return (not before or ts < before) and (
            sessions is None
            or any(
                re.search(rf"(?<![^\W_]){re.escape(session)}(?![^\W_])", name)
                for session in sessions
                if session in name
            )
        )

    def is_chosen_line(line: bytes) -> bool:
        ts, session, *_ = [*line.decode("utf-8", "replace").split(" ", 2), ""]
        return is_chosen(ts, session)

    def fail(error: OSError) -> None:
        if not isinstance(error, FileNotFoundError):
            raise error

    for path in Path(paths.state_dir()).glob("hook.log*"):
        log.drop_lines(path, is_chosen_line)
    root, chosen = Path(paths.state_dir(), "sessions"), []
    for folder, folders, names in os.walk(root, topdown=False, onerror=fail):
        for path in (Path(folder, name) for name in names + folders):
            with contextlib.suppress(FileNotFoundError):
                if is_chosen(timestamp(path.lstat().st_mtime), str(path.relative_to(root))):
                    chosen.append(path)
    for path in chosen:  # only now, as a removal changes its folder's date
        if path.is_symlink() or not path.is_dir():
            path.unlink(missing_ok=True)
        elif not any(path.iterdir()):
            path.rmdir()


def _tables(db: sqlite3.Connection, selection: PurgeSelection) -> dict[str, str]:
    """Those to purge that this version of the store has, and what a row of each is."""
    db.create_function("chosen", 3, selection.covers)
    present = {name for (name,) in db.execute("SELECT name FROM sqlite_master")}
    wanted = {"frames": "turn"} | ({"labels": "label"} if selection.labels else {})
    return {table: noun for table, noun in wanted.items() if table in present}


def _count_rows(
    db: sqlite3.Connection, selection: PurgeSelection, sessions: set[str]
) -> Counter[str]:
    """Their sessions are added to `sessions`."""
    counts = Counter[str]()
    for table, noun in _tables(db, selection).items():
        query = f"SELECT session, count(*) FROM {table} {_CHOSEN} GROUP BY session"
        for session, count in db.execute(query):
            sessions.add(session)
            counts[noun] += count
    return counts


def drop_agents(db: sqlite3.Connection, selection: PurgeSelection) -> list[tuple[str, str]]:
    """Returns each one's session and id. Their state holds the start of Claude's last reply."""
    db.create_function("chosen", 3, selection.covers)
    agents = db.execute(
        "SELECT session, agent FROM agents"
        " WHERE chosen(strftime('%Y-%m-%dT%H:%M:%SZ', updated, 'unixepoch'), session,"
        " coalesce((SELECT project FROM frames WHERE session = agents.session), ''))"
    ).fetchall()
    db.executemany("DELETE FROM agents WHERE session = ? AND agent = ?", agents)
    return agents


def drop_ledgers(db: sqlite3.Connection, selection: PurgeSelection) -> set[str]:
    """Returns their sessions. Each goes whole, as a part of one would show debts that were met."""
    db.create_function("chosen", 3, selection.covers)
    if not db.execute("SELECT 1 FROM sqlite_master WHERE name = 'ledger'").fetchall():
        return set()
    sessions = db.execute(f"SELECT DISTINCT session FROM ledger {_CHOSEN}").fetchall()
    db.executemany("DELETE FROM ledger WHERE session = ?", sessions)
    return {session for (session,) in sessions}


def _purge_tables(db: sqlite3.Connection, selection: PurgeSelection) -> None:
    if not (tables := _tables(db, selection)):
        return
    with db:
        drop_ledgers(db, selection)
        drop_agents(db, selection)
        for table in tables:
            if db.execute(f"DELETE FROM {table} {_CHOSEN}").rowcount and table == "labels":
                db.execute(DROP_STALE_HEADS)
    # Deleted text lingers in free pages and in the write-ahead log until both are rewritten.
    db.execute("VACUUM")
    give_up = time.monotonic() + _PATIENCE_SECONDS
    while not journal.empty(db):  # it does not wait for the daemon's own checkpoint
        if time.monotonic() > give_up:
            raise UserError(
                f"another program is reading {paths.store()}, which keeps the text on the disk;"
                " once it is closed, a running daemon (`hookclient start`) erases the rest"
            )
        time.sleep(0.1)
