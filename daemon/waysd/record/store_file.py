"""The store as a file: its schema, opening it, and saving what can be saved of a damaged one."""

import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import Literal

from hookclient import paths
from waysd.base import journal
from waysd.base.errors import Fault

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
    # Version 2 also learnt from a judge on trial. A judge's label counts only if its turn has
    # enforced verdicts or, for a sampled miss, its session has.
    """
    CREATE INDEX agents_by_age ON agents (updated);
    CREATE INDEX frames_by_age ON frames (ts);
    UPDATE labels SET aside = 2
    WHERE source = 'judge' AND frame != '' AND NOT aside AND NOT EXISTS (
        SELECT 1 FROM frames AS own WHERE own.id = labels.frame AND (
            instr(detail, '"verdicts":{')
            OR NOT instr(detail, '"way":' || json_quote(labels.way) || ',"outcome":"fired"')
            AND NOT instr(detail, '"way":' || json_quote(labels.way) || ',"outcome":"redisclosed"')
            AND own.session IN (SELECT session FROM frames WHERE instr(detail, '"verdicts":{'))
        )
    );
    DELETE FROM heads WHERE EXISTS (
        SELECT 1 FROM json_each(heads.labels)
        WHERE value IN (SELECT id FROM main.labels WHERE aside = 2)
    );
    UPDATE labels SET aside = 1 WHERE aside = 2;
    CREATE TABLE ledger (
        session TEXT NOT NULL, call TEXT NOT NULL, ts TEXT NOT NULL, project TEXT NOT NULL,
        entry TEXT NOT NULL, PRIMARY KEY (session, call)
    );
    CREATE INDEX ledger_by_age ON ledger (ts);
    CREATE TABLE texts (id TEXT PRIMARY KEY, content TEXT NOT NULL);
    CREATE TABLE sent (frame TEXT NOT NULL, text TEXT NOT NULL, PRIMARY KEY (frame, text));
    CREATE INDEX sent_by_text ON sent (text);
    CREATE TRIGGER forget_sent AFTER DELETE ON frames BEGIN
        DELETE FROM sent WHERE frame = old.id;
    END;
    CREATE TRIGGER forget_text AFTER DELETE ON sent BEGIN
        DELETE FROM texts
        WHERE id = old.text AND NOT EXISTS (SELECT 1 FROM sent WHERE text = old.text);
    END;
    """,
)
STORE_VERSION = len(_MIGRATIONS)
# What was learnt from a label goes when the label does.
DROP_STALE_HEADS = """
    DELETE FROM heads WHERE EXISTS
        (SELECT 1 FROM json_each(heads.labels) WHERE value NOT IN (SELECT id FROM main.labels))
"""
DAMAGED_STORES = "store.sqlite3.damaged-*"  # set aside, beside the store
# The counters first, or a lost row's id could be given again. Then by how much a loss would hurt.
_SALVAGED = (
    *("sqlite_sequence", "labels", "rosters", "fits", "heads"),
    *("agents", "frames", "sent", "texts", "label_vectors"),
)
_SIDE_FILES = ("-wal", "-shm", "-journal")

Mode = Literal["read", "preview", "erase", "write"]
_ACCESS = {"read": "ro", "preview": "ro", "erase": "rw", "write": "rwc"}


class NewerSchemaError(sqlite3.Error):
    pass


class _EmptiedError(sqlite3.DatabaseError):
    sqlite_errorcode = sqlite3.SQLITE_NOTADB


def _create(path: Path) -> None:
    """With a first page, so that a file of no bytes is one that has lost its content.

    SQLite's other files copy its mode.
    """
    with closing(sqlite3.connect(":memory:")) as db:
        db.execute("PRAGMA user_version = 0")
        blank = db.serialize()
    # Only a new file: closing one drops the locks of this process's other connections to it.
    descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
    try:
        with open(descriptor, "wb") as file:
            file.write(blank)
    except OSError:
        path.unlink()
        raise


def open_store(mode: Mode, patience: float = 5, path: Path | None = None) -> sqlite3.Connection:
    """`patience` is how many seconds another process's write is waited for.

    Only "write" creates or migrates the file. "read" and "erase" take its schema as they find it;
    "preview" reads it as "write" would leave it. Raises OSError and sqlite3.Error.
    """
    path = path or Path(paths.store())
    if mode == "write":
        with suppress(FileExistsError):
            _create(path)
    elif mode == "preview" and not path.exists():
        return _migrated(sqlite3.connect(":memory:"))
    if mode != "erase" and path.is_file() and not path.stat().st_size:
        raise _EmptiedError("the file is empty")  # SQLite would take it for a new one
    address = f"{path.as_uri()}?mode={_ACCESS[mode]}"
    db = sqlite3.connect(address, timeout=patience, uri=True, check_same_thread=False)
    try:
        if (version := _version(db)) > STORE_VERSION:
            raise NewerSchemaError("a newer version wrote it")
        if mode == "write":
            journal.choose(db, path)
            db.execute("PRAGMA secure_delete = ON")  # or expired text would linger in free pages
            return _migrated(db)
        if mode == "preview" and version < STORE_VERSION:
            with closing(db):
                db.backup(copy := sqlite3.connect(":memory:"))
            return _migrated(copy)
        return db
    except BaseException:
        db.close()
        raise


def _version(db: sqlite3.Connection) -> int:
    return int(db.execute("PRAGMA user_version").fetchone()[0])


def _migrated(db: sqlite3.Connection) -> sqlite3.Connection:
    for step in range(_version(db), STORE_VERSION):
        try:
            db.executescript(f"BEGIN; {_MIGRATIONS[step]} PRAGMA user_version = {step + 1}; COMMIT")
        except sqlite3.OperationalError:
            db.rollback()
            if _version(db) <= step:  # or else another process has just taken it
                raise
    return db


def quick_check(db: sqlite3.Connection) -> str:
    """The first flaw that SQLite finds. Empty if there is none."""
    verdict: str = db.execute("PRAGMA quick_check(1)").fetchone()[0]
    return "" if verdict == "ok" else verdict


def is_damage(error: Exception) -> bool:
    """As opposed to a file that is full, locked or unwritable."""
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    return code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


def inodes(path: Path) -> dict[Path, int]:
    """Of the store and of the files that SQLite keeps beside it."""
    found = {}
    for file in (path, *(Path(f"{path}{end}") for end in _SIDE_FILES)):
        with suppress(OSError):
            found[file] = file.stat().st_ino
    return found


def set_aside(path: Path) -> Path:
    """The name says when, in seconds."""
    second = int(time.time())
    while (aside := Path(f"{path}.damaged-{second}")).exists():
        second += 1
    for file in inodes(path):
        if file == path or (file.stat().st_size and not file.name.endswith("-shm")):
            file.rename(f"{aside}{file.name.removeprefix(path.name)}")
        else:
            file.unlink()
    return aside


def damage_report(folder: Path) -> Fault | None:
    """If a store has been set aside there."""
    if copy := min(folder.glob(DAMAGED_STORES), default=None):
        return Fault(
            f"the store was damaged and is kept as {copy};"
            " turns and labels that could not be read from it are missing",
            "restore a backup or accept the loss, then delete that file or move it away",
        )
    return None


def salvage(damaged: Path, db: sqlite3.Connection) -> None:
    with closing(sqlite3.connect(damaged.as_uri() + "?immutable=1", uri=True)) as old:
        old.row_factory = sqlite3.Row
        for table in _SALVAGED:
            with db:
                for row in _readable_rows(old, table):
                    names, marks = ", ".join(row.keys()[1:]), ", ".join("?" * (len(row) - 1))
                    db.execute(f"INSERT OR IGNORE INTO {table} ({names}) VALUES ({marks})", row[1:])
    with db:
        db.execute(DROP_STALE_HEADS)
        # Or retention and purge, which go by turns, would never reach these.
        db.execute("DELETE FROM sent WHERE frame NOT IN (SELECT id FROM frames)")
        db.execute("DELETE FROM texts WHERE id NOT IN (SELECT text FROM sent)")


def _readable_rows(db: sqlite3.Connection, table: str) -> Iterator[sqlite3.Row]:
    """Each begins with its rowid. Damage is stepped over, in strides that grow."""
    query = f"SELECT rowid, * FROM {table} WHERE rowid >= ? ORDER BY rowid LIMIT 1"
    at, misses = 0, 0
    while at < 1 << 48:
        try:
            row = db.execute(query, [at]).fetchone()
        except sqlite3.DatabaseError:
            at, misses = at + (1 << misses // 32), misses + 1
            continue
        if row is None:
            return
        yield row
        at, misses = max(row[0], at) + 1, 0
