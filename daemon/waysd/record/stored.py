"""Reading the private store and the hook's own log, neither of which need be there."""

import contextlib
import re
import sqlite3
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import orjson

from hookclient import paths
from waysd.history.replay.session import UNANSWERED, Turn
from waysd.record.formats import MAIN_AGENT, PROBE_PREFIX, STORE_VERSION

_NOTE = re.compile(r"^(\d{4}-\S+Z) ([\w-]{2,}|\w) (\S+) (.*)$", re.MULTILINE)


def query(statement: str, *values: object) -> list[Any]:
    """Nothing if the store is absent or unreadable: the log alone still makes a replay."""
    address = Path(paths.store()).as_uri() + "?mode=ro"
    with (
        contextlib.suppress(sqlite3.Error),
        contextlib.closing(sqlite3.connect(address, uri=True)) as db,
    ):
        if db.execute("PRAGMA user_version").fetchone()[0] <= STORE_VERSION:
            return db.execute(statement, values).fetchall()
    return []


def damage_report(copy: Path) -> tuple[str, str]:
    """What a store that was set aside means, and what to do about it."""
    return (
        f"the store was damaged and is kept as {copy};"
        " turns and labels that could not be read from it are missing",
        "restore a backup or accept the loss, then delete that file or move it away",
    )


def frames(session: str) -> tuple[list[Turn], str]:
    """Every stored call of a session, the quiet ones too, and its project."""
    rows = query(
        "SELECT id, ts, agent, kind, detail, project FROM frames WHERE session = ? ORDER BY id",
        session,
    )
    turns = []
    for frame, ts, agent, kind, text, _ in rows:
        with contextlib.suppress(orjson.JSONDecodeError):
            turns.append(Turn(ts, agent, kind, orjson.loads(text), frame=frame))
    return turns, next((row[-1] for row in rows if row[-1]), "")


def unanswered() -> Iterator[tuple[str, Turn]]:
    """The calls that got no answer, each with its session."""
    for path in (paths.hook_log() + ".1", paths.hook_log()):
        with contextlib.suppress(OSError):
            for ts, session, event, reason in _NOTE.findall(
                Path(path).read_text("utf-8", "replace")
            ):
                if not session.startswith(PROBE_PREFIX):
                    yield (
                        session,
                        Turn(ts, MAIN_AGENT, UNANSWERED, {"event": event, "reason": reason}),
                    )


def loaded_by_claude(session: str, until: Turn) -> set[str]:
    """The skills and rules that Claude Code had loaded itself for that turn's agent."""
    earlier = (t for t in frames(session)[0] if t.agent == until.agent and t.frame <= until.frame)
    loaded: set[str] = set()
    for news in (turn.detail.get("inputs", {}).get("news", {}) for turn in earlier):
        loaded = (set() if news.get("compacted") else loaded) | {news.get("loaded", "")}
    return loaded
