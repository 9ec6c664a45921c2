"""The private store: session state, redacted frames, labels and fits, in SQLite."""

import logging
import os
import sqlite3
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import orjson
from pydantic import TypeAdapter

from hookclient.errors import UserError
from hookclient.record_formats import STORE_VERSION
from waysd.engine.state import AgentState
from waysd.problems import Fault
from waysd.record.events import Origin

_log = logging.getLogger(__name__)
# Step n takes the schema from version n to n + 1. Released steps are never edited.
_MIGRATIONS = (
    """
    CREATE TABLE agents (
        session TEXT NOT NULL, agent TEXT NOT NULL, state TEXT NOT NULL, updated REAL NOT NULL,
        PRIMARY KEY (session, agent)
    );
    CREATE TABLE frames (
        id TEXT PRIMARY KEY, ts TEXT NOT NULL, session TEXT NOT NULL, agent TEXT NOT NULL,
        project TEXT NOT NULL, kind TEXT NOT NULL, detail TEXT NOT NULL
    );
    CREATE INDEX frames_by_session ON frames (session, id);
    """,
    """
    CREATE TABLE labels (
        id INTEGER PRIMARY KEY AUTOINCREMENT, ts TEXT NOT NULL, source TEXT NOT NULL,
        project TEXT NOT NULL, session TEXT NOT NULL, frame TEXT NOT NULL, file TEXT NOT NULL,
        batch TEXT NOT NULL, prompt TEXT NOT NULL, pair TEXT NOT NULL, way TEXT NOT NULL,
        root TEXT NOT NULL, verdict TEXT NOT NULL, p_yes REAL, aside INTEGER NOT NULL DEFAULT 0
    );
    CREATE INDEX labels_by_pair ON labels (pair, id);
    CREATE INDEX labels_by_source ON labels (source, id);
    CREATE TABLE label_vectors (
        label INTEGER PRIMARY KEY, model TEXT NOT NULL, vector BLOB NOT NULL, stems TEXT NOT NULL
    );
    CREATE TRIGGER forget_vector AFTER DELETE ON labels BEGIN
        DELETE FROM label_vectors WHERE label = old.id;
    END;
    CREATE TABLE rosters (name TEXT PRIMARY KEY, ways TEXT NOT NULL);
    CREATE TABLE heads (
        id INTEGER PRIMARY KEY AUTOINCREMENT, labels TEXT NOT NULL, content BLOB NOT NULL
    );
    CREATE TABLE fits (
        id INTEGER PRIMARY KEY AUTOINCREMENT, ts TEXT NOT NULL, state TEXT NOT NULL,
        detail TEXT NOT NULL
    );
    """,
)
# Takes the default for a field that an older version lacked, and drops one that a newer added.
_STATE = TypeAdapter(AgentState)
_MAX_BYTES = 256 * 1024 * 1024
_PRUNE_BATCH = 500


class _NewerSchemaError(Exception):
    pass


class StoreError(UserError):
    pass


class Store:
    """A failure is noted in `fault`, and raised only by `transaction`.

    On a hook's path, guidance matters more than its record.
    """

    def __init__(self, path: Path, patience: float = 0.2) -> None:
        """`patience` is how many seconds another process's write is waited for."""
        self._path, self._patience = path, patience
        self._lock = threading.Lock()
        self._db: sqlite3.Connection | None = None
        self.fault: Fault | None = None
        with self._connection():
            pass

    @contextmanager
    def _connection(self) -> Iterator[sqlite3.Connection | None]:
        with self._lock:
            try:
                self._db = self._db or self._open()
                self.fault = None
            except _NewerSchemaError:
                self.fault = Fault(f"{self._path} was written by a newer version", "upgrade")
            except (OSError, sqlite3.Error) as error:
                self._note(error)
            try:
                yield self._db
            except sqlite3.Error as error:
                self._note(error)
                self._disconnect()

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        """For what must not be lost quietly. Keep it short: hooks wait for it."""
        with self._connection() as db:
            if db:
                with db:
                    yield db
                return
        fault = self.fault or Fault(f"{self._path} cannot be used", "try again")
        raise StoreError(f"{fault.reason}; {fault.remedy}")

    def _note(self, error: Exception) -> None:
        self.fault = Fault(
            f"{self._path} cannot be used ({error}), so cooldowns last only until a restart",
            "free some disk space, or mend the file's permissions; if it is damaged, move it away",
        )

    def _open(self) -> sqlite3.Connection:
        try:
            return _migrated(self._path, self._patience)
        except sqlite3.OperationalError:
            raise
        except sqlite3.DatabaseError:  # damaged, as opposed to full, locked or unwritable
            aside = f"{self._path}.damaged-{int(time.time())}"
            _log.warning("the store is damaged, and is kept as %s", aside)
            self._path.rename(aside)
            return _migrated(self._path, self._patience)

    def load_state(self, session: str, agent: str) -> AgentState:
        with self._connection() as db:
            query = "SELECT state FROM agents WHERE session = ? AND agent = ?"
            if db and (row := db.execute(query, (session, agent)).fetchone()):
                return _STATE.validate_json(row[0])
        return AgentState()

    def save(self, origin: Origin, state: AgentState, kind: str, detail: Mapping[str, Any]) -> None:
        """Keep an agent's state and, if `kind` is not empty, the frame that led to it."""
        who = origin.session, origin.agent
        with self._connection() as db:
            if db is None:
                return
            with db:
                row = *who, orjson.dumps(state).decode(), time.time()
                db.execute("INSERT OR REPLACE INTO agents VALUES (?, ?, ?, ?)", row)
                if kind:
                    text = orjson.dumps(detail).decode()
                    frame = origin.frame, origin.ts, *who, origin.project, kind, text
                    db.execute("INSERT OR REPLACE INTO frames VALUES (?, ?, ?, ?, ?, ?, ?)", frame)

    def prune(self, retention_days: int) -> bool:
        """Drop a batch of the oldest rows if they are too old, or the store too large.

        True if there may be more.
        """
        cutoff = time.time() - retention_days * 86_400
        with self._connection() as db:
            if db is None:
                return False
            pages, free, size = (
                db.execute(f"PRAGMA {name}").fetchone()[0]
                for name in ("page_count", "freelist_count", "page_size")
            )
            with db:
                db.execute("DELETE FROM agents WHERE updated < ?", [cutoff])
                dropped = db.execute(
                    "DELETE FROM frames WHERE id IN (SELECT id FROM frames ORDER BY id LIMIT ?)"
                    " AND (? OR ts < strftime('%Y-%m-%dT%H:%M:%SZ', ?, 'unixepoch'))",
                    (_PRUNE_BATCH, (pages - free) * size > _MAX_BYTES, cutoff),
                )
            return dropped.rowcount == _PRUNE_BATCH
        return False

    def close(self) -> None:
        with self._lock:
            self._disconnect()

    def _disconnect(self) -> None:
        if self._db:
            self._db.close()
        self._db = None


def _migrated(path: Path, patience: float) -> sqlite3.Connection:
    # Only a new file: closing one drops the locks of this process's other connections to it.
    with suppress(FileExistsError):
        os.close(os.open(path, os.O_CREAT | os.O_EXCL, 0o600))  # SQLite's other files copy the mode
    db = sqlite3.connect(path, timeout=patience, check_same_thread=False)
    try:
        version = _version(db)
        if version > STORE_VERSION:
            raise _NewerSchemaError
        db.execute("PRAGMA journal_mode = WAL")
        db.execute("PRAGMA synchronous = NORMAL")
        db.execute("PRAGMA secure_delete = ON")  # or expired text would linger in free pages
        for step in range(version, STORE_VERSION):
            _take_step(db, step)
    except BaseException:
        db.close()
        raise
    return db


def _version(db: sqlite3.Connection) -> int:
    return int(db.execute("PRAGMA user_version").fetchone()[0])


def _take_step(db: sqlite3.Connection, step: int) -> None:
    try:
        db.executescript(f"BEGIN; {_MIGRATIONS[step]} PRAGMA user_version = {step + 1}; COMMIT")
    except sqlite3.OperationalError:
        db.rollback()
        if _version(db) <= step:  # or else another process has just taken it
            raise
