"""A recorded session's own transcript, and which of its calls each turn was."""

import os
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from waysd.hosts import archives
from waysd.hosts.host import Moment
from waysd.hosts.past import REPEAT, History, PastCall
from waysd.record.formats import MAIN_AGENT
from waysd.record.log import seconds
from waysd.record.stored import Turn


def path_of(turns: Iterable[Turn], session: str) -> Path | None:
    """The one that its hooks named or, as a host may have moved it, the one with its id."""
    named = (turn.detail.get("transcript", "") for turn in turns if turn.agent == MAIN_AGENT)
    if path := next(filter(os.path.isfile, named), None):
        return Path(path)
    found = archives.with_id(session) if session else []
    return next((path for path in found if archives.session_of(path) == session), None)


def history_of(turns: Iterable[Turn], session: str) -> History | None:
    path = path_of(turns, session)
    return archives.read_history(path) if path else None


def link(turns: Iterable[Turn], history: History) -> None:
    """Where the hooks knew several calls by one id, give each turn that of its own call."""
    alike: defaultdict[str, list[PastCall]] = defaultdict(list)
    for call in history.calls:
        if call.event.moment is Moment.CALL:
            alike[call.event.call_id.partition(REPEAT)[0]].append(call)
    for turn in turns:
        if len(calls := alike.get(turn.detail.get("call", ""), [])) > 1:
            # A host notes a call's time before it runs any hook for it.
            earlier = [call for call in calls if call.time <= time_span(turn)[1]]
            turn.detail["call"] = (earlier or calls[:1])[-1].event.call_id


def time_span(turn: Turn) -> tuple[float, float]:
    """In which its hook was called. A time is cut to the second, but a frame's id is finer."""
    second = seconds(turn.ts)
    try:
        exact = int(turn.frame, 16) / 1e6
    except ValueError:
        exact = 0
    return (exact, exact) if abs(exact - second) < 2 else (second, second + 1)
