"""The private store: session state, redacted frames, labels and fits, in SQLite."""

import logging
import sqlite3
import threading
import time
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

import orjson
from pydantic import TypeAdapter, ValidationError

from waysd.base import journal
from waysd.base.errors import Fault, UserError
from waysd.engine.state import AgentState
from waysd.record import store_file
from waysd.record.events import Origin
from waysd.record.formats import timestamp
from waysd.record.store_file import DAMAGED_STORES, DROP_STALE_HEADS, Mode, open_store
from waysd.record.texts import set_apart

_log = logging.getLogger(__name__)
# Takes the default for a field that an older version lacked, and drops one that a newer added.
_STATE = TypeAdapter(AgentState)
_MAX_BYTES = 256 * 1024 * 1024
_MAX_UNSAVED_BYTES = 32 * 1024 * 1024
_BATCH = 500
_HOOK_PATIENCE_SECONDS = 0.3
_LAST_PATIENCE_SECONDS = 2.0
_LINGERING_SECONDS = 60
_OLDEST = """
    SELECT * FROM (SELECT updated, 'agents', rowid FROM agents ORDER BY updated LIMIT ?1)
    UNION ALL
    SELECT * FROM (
        SELECT coalesce(strftime('%s', ts), 0) + 0, 'frames', rowid FROM frames ORDER BY ts LIMIT ?1
    )
    UNION ALL
    SELECT * FROM (
        SELECT coalesce(strftime('%s', ts), 0) + 0, 'ledger', rowid FROM ledger ORDER BY ts LIMIT ?1
    )
    ORDER BY 1 LIMIT ?1
"""
_LATEST_ENTRIES = "FROM ledger WHERE session = ?1 ORDER BY ts DESC, rowid DESC LIMIT ?2"
# With room for their indexes and for part-filled pages.
_LEARNT_BYTES = """
    SELECT (SELECT total(length(prompt) + 400) FROM labels) * 2
        + (SELECT total(length(vector)) FROM label_vectors) * 2
        + (SELECT total(length(content)) FROM heads)
"""


class StoreError(UserError):
    pass


class _Turn(NamedTuple):
    agent: tuple[str, str, str, float]
    frame: tuple[str, ...] | None
    texts: dict[str, str]
    size: int


class Store:
    """A failure is noted in `fault` until a write succeeds. Turns wait in memory meanwhile.

    On a hook's path, guidance matters more than its record, so nothing there raises or waits long.
    """

    def __init__(self, path: Path, patience: float = 0.2, mode: Mode = "write") -> None:
        self._path, self._patience, self._mode = path, patience, mode
        self._lock = threading.Lock()
        self._db: sqlite3.Connection | None = None
        self._inodes: dict[Path, int] = {}
        self._written: int | None = None
        self._failure: Fault | None = None
        self._is_damaged = False
        self._unsaved: deque[_Turn] = deque()
        self._unsaved_lock = threading.Lock()
        self._unsaved_bytes = self._lost = 0
        self._is_scrubbed = False
        self._edition: int | None = None  # changes with another process's write
        self._lingering: float | None = None  # since when a reader has kept such text there
        with suppress(StoreError), self._connection():
            pass

    @property
    def fault(self) -> Fault | None:
        if self._failure:
            waiting = f"; turns waiting in memory: {len(self._unsaved)}" if self._unsaved else ""
            lost = f"; turns lost: {self._lost}" if self._lost else ""
            return Fault(self._failure.reason + waiting + lost, self._failure.remedy)
        if damage := store_file.damage_report(self._path.parent):
            return damage
        if self._lingering and time.monotonic() - self._lingering > _LINGERING_SECONDS:
            return self._held_open()
        return None

    def _held_open(self) -> Fault:
        return Fault(
            f"deleted text is still on the disk, as another program is reading {self._path}",
            "close that program",
        )

    @contextmanager
    def _connection(self, seconds: float = -1) -> Iterator[sqlite3.Connection]:
        """Waits that long for this process's other threads, or else for ever. Raises StoreError."""
        if not self._lock.acquire(timeout=seconds):
            raise StoreError(f"{self._path} is busy; try again")
        try:
            self._follow_file()
            # Once it has failed, every call would wait in turn, and hooks would queue behind them.
            patience = 0 if self._failure and seconds >= 0 else self._patience
            if self._db is None:
                self._db = open_store(self._mode, patience, self._path)
                self._inodes, self._edition = store_file.inodes(self._path), None
            self._db.execute(f"PRAGMA busy_timeout = {int(1000 * patience)}")
            yield self._db
        except (OSError, sqlite3.Error) as error:
            fault = self._note(error)
            raise StoreError(f"{fault.reason}; {fault.remedy}") from error
        finally:
            self._written = self._modified()
            self._lock.release()

    def _modified(self) -> int | None:
        with suppress(OSError):
            return self._path.stat().st_mtime_ns
        return None

    def _follow_file(self) -> None:
        """SQLite would go on writing to a file that is no longer there."""
        if self._db is None:
            return
        now = store_file.inodes(self._path)
        if not self._inodes.items() <= now.items():
            _log.warning("the store was deleted or replaced; going on with what is there now")
            with suppress(sqlite3.Error):
                journal.empty(self._db)  # so that a store which was moved away is whole
            self._disconnect()
            # Left there, the old store's log would be taken for the new one's.
            for file, _ in self._inodes.items() & store_file.inodes(self._path).items():
                if file != self._path:
                    file.unlink(missing_ok=True)
            self._is_damaged = False
        elif self._modified() != self._written:  # it may have been overwritten in place
            self._disconnect()

    def _note(self, error: Exception) -> Fault:
        if isinstance(error, store_file.NewerSchemaError):
            fault = Fault(f"{self._path} was written by a newer version", "upgrade")
        elif store_file.is_damage(error):
            self._is_damaged = True
            fault = Fault(
                f"{self._path} is damaged ({error})",
                "a running daemon (`hookclient start`) saves what it can into a new one",
            )
        else:
            fault = Fault(
                f"{self._path} cannot be used ({error})",
                "close any program that has locked it, free some disk space,"
                " or mend the file's permissions",
            )
        if fault != self._failure:
            _log.warning("%s", fault.reason)
        self._failure = fault
        self._disconnect()
        return fault

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        """For what must not be lost quietly: raises StoreError. Keep it short."""
        with self._connection() as db:
            self._write_unsaved(db)
            with db:
                yield db

    def execute(self, statement: str, *values: object) -> list[Any]:
        """A transaction of one statement."""
        with self.transaction() as db:
            return db.execute(statement, values).fetchall()

    def load_state(self, session: str, agent: str) -> AgentState:
        with self._unsaved_lock:
            rows = [turn.agent[2:] for turn in self._unsaved if turn.agent[:2] == (session, agent)]
        with suppress(StoreError, ValidationError):
            if not rows:
                with self._connection(_HOOK_PATIENCE_SECONDS) as db:
                    query = "SELECT state FROM agents WHERE session = ? AND agent = ?"
                    rows = db.execute(query, (session, agent)).fetchall()
            if rows:
                return _STATE.validate_json(rows[-1][0])
        return AgentState()

    def save(self, origin: Origin, state: AgentState, kind: str, detail: Mapping[str, Any]) -> None:
        """Keep an agent's state and, if `kind` is not empty, the frame that led to it."""
        who = origin.session, origin.agent
        agent, frame = (*who, orjson.dumps(state).decode(), time.time()), None
        detail, texts = set_apart(detail if kind else {})
        if kind:
            text = orjson.dumps(detail).decode()
            frame = origin.frame, origin.ts, *who, origin.project, kind, text
        # Measuring it also refuses text that SQLite would, which must not hold up later turns.
        turn = _Turn(agent, frame, texts, len(orjson.dumps((agent, frame, texts))))
        with self._unsaved_lock:
            is_behind = bool(self._unsaved)
            if self._unsaved_bytes > _MAX_UNSAVED_BYTES:
                self._lost += 1
            else:
                self._unsaved.append(turn)
                self._unsaved_bytes += turn.size
        self.flush(0 if is_behind else _HOOK_PATIENCE_SECONDS)

    def load_ledger(self, session: str, most: int) -> tuple[list[str], float | None]:
        """A session's latest entries, and the time of its first call."""
        with suppress(StoreError, ValueError), self._connection(_HOOK_PATIENCE_SECONDS) as db:
            rows = db.execute(f"SELECT entry {_LATEST_ENTRIES}", (session, most)).fetchall()
            query = "SELECT min(id) FROM frames WHERE session = ?"  # an id is in microseconds
            [first] = db.execute(query, [session]).fetchone()
            return [entry for (entry,) in reversed(rows)], int(first, 16) / 1e6 if first else None
        return [], None

    def save_ledger(self, session: str, rows: Sequence[tuple[str, ...]], most: int | None) -> bool:
        """False if they could not be written. Only the latest `most` are kept."""
        if self._failure or self._unsaved:
            return False
        with suppress(StoreError), self._connection(_HOOK_PATIENCE_SECONDS) as db:
            with db:
                statement = "INSERT OR REPLACE INTO ledger VALUES (?, ?, ?, ?, ?)"
                db.executemany(statement, [(session, *row) for row in rows])
                if most:
                    others = f"session = ?1 AND rowid NOT IN (SELECT rowid {_LATEST_ENTRIES})"
                    db.execute(f"DELETE FROM ledger WHERE {others}", (session, most))
            return True
        return False

    def clear_states(self, session: str | None) -> None:
        """Emptied and not deleted, so that a report can tell one from a state never stored."""
        statement = "UPDATE agents SET state = '{}' WHERE session = coalesce(?, session)"
        self.execute(statement, session)

    def flush(self, seconds: float = _HOOK_PATIENCE_SECONDS) -> bool:
        """Write the turns that wait, and learn whether a fault is over. True if all is well."""
        with suppress(StoreError), self._connection(seconds) as db:
            if self._failure and not self._unsaved:  # only a write can tell
                version = db.execute("PRAGMA user_version").fetchone()[0]
                db.execute(f"PRAGMA user_version = {version}")
            self._write_unsaved(db)
            if self._failure and not self._is_damaged:
                _log.warning("the store can be written again; turns lost: %d", self._lost)
                self._failure, self._lost = None, 0
            return not self._failure
        return False

    def probe(self) -> None:
        """Bring `fault` up to date, so that a lock shows before any turn has met it."""
        if self.flush(0):
            with suppress(StoreError), self._connection(0) as db:
                db.execute("BEGIN IMMEDIATE")
                db.rollback()

    def _write_unsaved(self, db: sqlite3.Connection) -> None:
        while self._unsaved:
            with self._unsaved_lock:
                turns = list(self._unsaved)
            with db:
                agents, frames = [t.agent for t in turns], [t.frame for t in turns if t.frame]
                db.executemany("INSERT OR REPLACE INTO agents VALUES (?, ?, ?, ?)", agents)
                db.executemany("INSERT OR REPLACE INTO frames VALUES (?, ?, ?, ?, ?, ?, ?)", frames)
                for frame, texts in ((t.frame[0], t.texts) for t in turns if t.frame and t.texts):
                    db.executemany("INSERT OR IGNORE INTO texts VALUES (?, ?)", texts.items())
                    uses = [(frame, text) for text in texts]
                    db.executemany("INSERT OR IGNORE INTO sent VALUES (?, ?)", uses)
            with self._unsaved_lock:
                for _ in turns:
                    self._unsaved_bytes -= self._unsaved.popleft().size

    def examine(self) -> None:
        """Look for damage where no call has yet met it. Slow, but it keeps no hook waiting."""
        with suppress(OSError, sqlite3.OperationalError, store_file.NewerSchemaError):
            self._is_damaged = self._is_damaged or not self._is_sound()

    def _is_sound(self) -> bool:
        try:
            with closing(open_store("write", self._patience, self._path)) as db:
                return not store_file.quick_check(db)
        except sqlite3.DatabaseError as error:
            if store_file.is_damage(error):
                return False
            raise

    def mend(self) -> None:
        """Set a damaged store aside, and copy what can be read to a new one. For the daemon."""
        if self._is_damaged:
            with suppress(StoreError), self._connection() as db:
                journal.empty(db)
            with self._lock:
                try:
                    self._disconnect()
                    if not self._is_sound():  # or someone has put a good one in its place
                        aside = store_file.set_aside(self._path)
                        _log.warning("the store is damaged, and is kept as %s", aside)
                        with closing(open_store("write", self._patience, self._path)) as db:
                            store_file.salvage(aside, db)
                    self._is_damaged = False
                except (OSError, sqlite3.Error) as error:
                    self._note(error)
        self.flush()
        with suppress(StoreError):
            self._finish_erasing()

    def _finish_erasing(self) -> None:
        """Another process's too: a reader may have been in the way of a purge."""
        with self._connection() as db:
            edition = db.execute("PRAGMA data_version").fetchone()[0]
        if edition != self._edition or not self._is_scrubbed:
            self._edition = edition
            self.scrub()

    def prune(self, retention_days: int) -> bool:
        """Drop a batch of the oldest rows if they are too old, or the store too large.

        True if there may be more.
        """
        cutoff = max(time.time() - retention_days * 86_400, 0)
        for copy in sorted(self._path.parent.glob(DAMAGED_STORES)):
            set_aside_at = copy.name.split("-")[1]
            if set_aside_at.isdecimal() and int(set_aside_at) < cutoff:
                _log.info("removing %s: all that it held has expired", copy)
                copy.unlink()
        with suppress(StoreError):
            with self.transaction() as db:
                dropped = _drop_oldest(db, cutoff) + _drop_judges_labels(db, cutoff)
            if dropped:
                self._is_scrubbed = False
            else:
                self._finish_erasing()
            return bool(dropped)
        return False

    def scrub(self) -> None:
        """Take what was deleted off the disk. Raises StoreError."""
        with self._connection() as db:
            self._is_scrubbed = journal.empty(db)
        self._lingering = None if self._is_scrubbed else self._lingering or time.monotonic()
        if self._lingering:
            fault = self._held_open()
            raise StoreError(f"{fault.reason}; {fault.remedy}")

    def close(self) -> None:
        if self._unsaved:
            self._patience = max(self._patience, _LAST_PATIENCE_SECONDS)
            self.flush(-1)
        if lost := self._lost + len(self._unsaved):
            _log.error("the store could not be written; turns lost: %d", lost)
        with self._lock:
            self._disconnect()

    def _disconnect(self) -> None:
        if self._db:
            self._db.close()
        self._db = None


def _drop_oldest(db: sqlite3.Connection, cutoff: float) -> int:
    """Turns, cooldowns and ledgers, in one order of age."""
    rows = db.execute(_OLDEST, [_BATCH]).fetchall()
    dropped, limit = 0, _MAX_BYTES
    if _used_bytes(db) > limit:  # labels are not dropped for size, nor may they crowd out all turns
        limit = max(limit, db.execute(_LEARNT_BYTES).fetchone()[0] + _MAX_BYTES // 4)
    for when, table, rowid in rows:
        if when >= cutoff and _used_bytes(db) <= limit:
            break
        dropped += db.execute(f"DELETE FROM {table} WHERE rowid = ?", [rowid]).rowcount
    return dropped


def _used_bytes(db: sqlite3.Connection) -> int:
    names = ("page_count", "freelist_count", "page_size")
    pages, free, size = (int(db.execute(f"PRAGMA {name}").fetchone()[0]) for name in names)
    return (pages - free) * size


def _drop_judges_labels(db: sqlite3.Connection, cutoff: float) -> int:
    """A day's at once, as each loss costs a refit. Nobody chose to keep these prompts."""
    day = timestamp(cutoff).partition("T")[0]
    query = "SELECT id FROM labels WHERE source = 'judge' AND ts < ? LIMIT ?"
    if expired := db.execute(query, (day, _BATCH)).fetchall():
        db.executemany("DELETE FROM labels WHERE id = ?", expired)
        db.execute(DROP_STALE_HEADS)
    return len(expired)
