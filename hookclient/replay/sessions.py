"""Finding a session, and joining its public events to its private frames."""

import contextlib
import os
import sqlite3
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import orjson

from hookclient import paths
from hookclient.errors import UserError
from hookclient.record_formats import MAIN_AGENT, STORE_VERSION
from hookclient.replay.log import Event, read_events


@dataclass
class Turn:
    """One hook call. Without a stored frame, `kind` is empty and only the events tell of it."""

    ts: str
    agent: str
    kind: str = ""
    detail: dict[str, Any] = field(default_factory=dict)
    events: list[Event] = field(default_factory=list)


@dataclass(frozen=True)
class Session:
    id: str
    project: str
    turns: list[Turn]
    unanswered: list[str]  # the hook's notes on calls that no daemon answered

    @property
    def events(self) -> list[Event]:
        return [event for turn in self.turns for event in turn.events]


def choose(prefix: str | None, project: str | None) -> str:
    """By id or its start; else the newest at the project, beneath it or, by default, anywhere."""
    if not prefix:
        return _newest(project)
    found = sorted({row[2] for row in _activity(prefix) if row[2].startswith(prefix)})
    if not found:
        raise UserError(f"no recorded session starts with {prefix}")
    if len(found) > 1 and prefix not in found:
        raise UserError(f"{prefix} could be {' or '.join(found[:5])}")
    return found[0]


def _newest(project: str | None) -> str:
    newest_first = sorted(_activity(""), reverse=True)
    here = os.path.realpath(project or ".")
    real = {where: os.path.realpath(where) for where in {row[3] for row in newest_first} if where}
    at = {where for where, path in real.items() if path == here}
    beneath = {where for where, path in real.items() if Path(path).is_relative_to(here)}
    above = {where for where, path in real.items() if Path(here).is_relative_to(path)}
    for places in (at, beneath) if project else (at, beneath, above, {"", *real}):
        for _, _, session, where in newest_first:
            if where in places:
                return session
    raise UserError(f"no session is recorded {f'for {project}' if project else 'yet'}")


def _activity(containing: str) -> list[tuple[str, str, str, str]]:
    """(time, frame, session, project) of each session's last trace in the log and in the store."""
    last = {
        e["session"]: (e["ts"], e.get("frame", ""), e["session"], e.get("project", ""))
        for e in read_events(containing)
    }
    return [
        *last.values(),
        *_query("SELECT ts, max(id), session, project FROM frames GROUP BY session"),
    ]


def load(session: str) -> Session:
    rows = _query(
        "SELECT id, ts, agent, kind, detail, project FROM frames WHERE session = ?", session
    )
    turns = {id_: Turn(ts, who, kind, orjson.loads(text)) for id_, ts, who, kind, text, _ in rows}
    projects = [row[-1] for row in rows]
    unstamped: defaultdict[tuple[str, str], int] = defaultdict(lambda: len(turns))
    for event in read_events(session):
        if event["session"] == session:
            agent = event.get("agent_id", MAIN_AGENT)
            # agent-ways names no frame: take what one agent logged in one second as a call.
            key = event.get("frame") or f"{unstamped[event['ts'], agent]:014x}"
            turns.setdefault(key, Turn(event["ts"], agent)).events.append(event)
            projects.append(event.get("project", ""))
    ordered = [turns[key] for key in sorted(turns, key=lambda key: (turns[key].ts, key))]
    return Session(session, next(filter(None, projects), ""), ordered, _unanswered(session))


def _unanswered(session: str) -> list[str]:
    try:
        lines = Path(paths.hook_log()).read_text("utf-8", "replace").splitlines()
    except OSError:
        return []
    return [line.replace(f" {session} ", " ", 1) for line in lines if f"Z {session} " in line]


def _query(statement: str, *values: str) -> list[Any]:
    """Nothing if the store is absent or unreadable: the log alone still makes a replay."""
    address = Path(paths.store()).as_uri() + "?mode=ro"
    with (
        contextlib.suppress(sqlite3.Error),
        contextlib.closing(sqlite3.connect(address, uri=True)) as db,
    ):
        if db.execute("PRAGMA user_version").fetchone()[0] <= STORE_VERSION:
            return db.execute(statement, values).fetchall()
    return []


def without_undelivered(events: list[Event]) -> list[Event]:
    """Less the fires that were taken back, and those that agent-ways logged but never showed."""
    taken_back = {
        (e["frame"], e.get("way")) for e in events if e.get("reason") == "deadline" and "frame" in e
    }
    return [
        event
        for event in events
        if "discarded" not in event
        and not (is_showing(event) and (event.get("frame"), event.get("way")) in taken_back)
    ]


def is_showing(event: Event) -> bool:
    return event["event"] in ("way_fired", "way_redisclosed") and "way" in event
