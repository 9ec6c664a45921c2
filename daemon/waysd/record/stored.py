"""Reading the private store and the hook's own log, neither of which need be there."""

import contextlib
import re
import sqlite3
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import orjson

from hookclient import paths
from waysd.record.formats import DEFAULT_HOST, MAIN_AGENT, PROBE_PREFIX
from waysd.record.log import Event, number
from waysd.record.store_file import open_store

UNANSWERED = "unanswered"  # the kind of a call that only the hook's own log knows of
_NOTIFICATION = re.compile(r"\s*<[a-z]+-[a-z-]+")
_NOTE = re.compile(r"^(\d{4}-\S+Z) ([\w-]{2,}|\w) (\S+) (.*)$", re.MULTILINE)


@dataclass
class Turn:
    """One hook call. Without a stored frame, `kind` is empty and only the events tell of it."""

    ts: str
    agent: str
    kind: str = ""
    detail: dict[str, Any] = field(default_factory=dict)
    events: list[Event] = field(default_factory=list)
    frame: str = ""  # its id in the store
    number: int = 0  # from 1

    @property
    def position(self) -> int | None:
        """Tokens of context."""
        logged = (number(event, "token_position") for event in self.events)
        found = self.detail.get("position", next((n for n in logged if n is not None), None))
        return None if found is None else int(found)

    @property
    def is_typed_prompt(self) -> bool:
        """Claude Code submits its notifications as prompts too. Those are never scored."""
        if _NOTIFICATION.match(self.detail.get("text", "")) and not self.detail.get("top"):
            return False
        return self.kind == "prompt" or self.detail.get("event") == "UserPromptSubmit"

    @property
    def start(self) -> str | None:
        """How a context began with this turn (startup, compact and so on), if one did."""
        logged = [event for event in self.events if event["event"] == "session_start"]
        if self.kind != "session_start" and not logged:
            return None
        return str(self.detail.get("source") or (logged[0].get("source", "") if logged else ""))


def _query(statement: str, *values: object) -> list[Any]:
    """Nothing if the store is absent or unreadable: the log alone still makes a replay."""
    with contextlib.suppress(OSError, sqlite3.Error), contextlib.closing(open_store("read")) as db:
        return db.execute(statement, values).fetchall()
    return []


def frames(session: str) -> tuple[list[Turn], str]:
    """Every stored call of a session, the quiet ones too, and its project."""
    rows = _query(
        "SELECT id, ts, agent, kind, detail, project FROM frames WHERE session = ? ORDER BY id",
        session,
    )
    turns = []
    for frame, ts, agent, kind, text, _ in rows:
        with contextlib.suppress(orjson.JSONDecodeError):
            turns.append(Turn(ts, agent, kind, orjson.loads(text), frame=frame))
    return turns, next((row[-1] for row in rows if row[-1]), "")


def texts(session: str) -> dict[str, str]:
    """What a session was sent, by the name that its decisions have under `sent`."""
    used = "SELECT text FROM sent JOIN frames ON frames.id = frame WHERE session = ?"
    return dict(_query(f"SELECT id, content FROM texts WHERE id IN ({used})", session))


def unanswered() -> Iterator[tuple[str, Turn]]:
    """The calls that got no answer, each with its session."""
    for path in map(Path, (paths.hook_log() + ".1", paths.hook_log())):
        with contextlib.suppress(OSError):
            for ts, session, event, reason in _NOTE.findall(path.read_text("utf-8", "replace")):
                if not session.startswith(PROBE_PREFIX):
                    detail = {"event": event, "reason": reason}
                    yield session, Turn(ts, MAIN_AGENT, UNANSWERED, detail)


def loaded_by_claude(session: str, until: Turn) -> set[str]:
    """The skills and rules that Claude Code had loaded itself for that turn's agent."""
    earlier = (t for t in frames(session)[0] if t.agent == until.agent and t.frame <= until.frame)
    loaded: set[str] = set()
    for news in (turn.detail.get("inputs", {}).get("news", {}) for turn in earlier):
        loaded = (set() if news.get("compacted") else loaded) | {news.get("loaded", "")}
    return loaded


def last_frames() -> list[tuple[str, str, str, str]]:
    """Each session's: its time, its id, the session and the project."""
    return _query("SELECT ts, max(id), session, project FROM frames GROUP BY session")


def last_heard() -> dict[str, str]:
    """The time of each host's last call, among the latest."""
    latest = "SELECT ts, detail FROM frames ORDER BY id DESC LIMIT 20000"
    host = "coalesce(json_extract(detail, '$.host'), ?)"
    return dict(_query(f"SELECT {host}, max(ts) FROM ({latest}) GROUP BY 1", DEFAULT_HOST))


def last_ways_roots() -> str:
    last = "SELECT json_extract(detail, '$.inputs.ways_roots') FROM frames ORDER BY id DESC LIMIT 1"
    return next((roots for (roots,) in _query(last) if roots), "")


def text_of(frame: str) -> str:
    found = _query("SELECT json_extract(detail, '$.text') FROM frames WHERE id = ?", frame)
    return next((text for (text,) in found if text), "")


def prompt_counts(since: str) -> list[tuple[str, str, int]]:
    """By day and project."""
    return _query(
        "SELECT substr(ts, 1, 10), project, count(*) FROM frames"
        " WHERE kind = 'prompt' AND ts >= ? GROUP BY 1, 2 ORDER BY 1",
        since,
    )


def states(session: str) -> dict[str, dict[str, Any]]:
    """By agent."""
    rows = _query("SELECT agent, state FROM agents WHERE session = ?", session)
    return {agent: orjson.loads(state) for agent, state in rows}


def cooldown_counts(session: str | None) -> dict[str, int]:
    """By session. None is every one."""
    statement = (
        "SELECT session, count(*) FROM agents, json_each(state, '$.marks')"
        " WHERE session = coalesce(?, session) GROUP BY session"
    )
    return dict(_query(statement, session))


def labelled_sessions(prefix: str) -> list[str]:
    rows = _query("SELECT DISTINCT session FROM labels WHERE instr(session, ?) = 1", prefix)
    return [session for (session,) in rows]
