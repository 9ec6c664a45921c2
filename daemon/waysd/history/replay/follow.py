"""Showing a session's turns as they happen."""

import contextlib
import os
import time
from collections.abc import Iterator

from hookclient import paths
from waysd.history.replay import sessions
from waysd.history.replay.session import Session
from waysd.history.replay.story import Told, tell

News = Iterator[tuple[Session, list[Told]]]
_POLL_SECONDS = 0.3


def news(prefix: str | None, project: str | None, *, anywhere: bool) -> News:
    """For ever. Unless one is named, it moves on to each new session, as after /clear."""
    followed: list[str] = []
    shown: set[tuple[str, str, str, int]] = set()
    looked_at, unfinished = None, set[str]()
    while True:
        if (marks := _file_marks()) != looked_at or unfinished:
            looked_at = marks
            with contextlib.suppress(sessions.NoSessionError):
                if (latest := sessions.choose(prefix, project, anywhere=anywhere)) not in followed:
                    followed.append(latest)
                    shown.clear()
            if followed:
                session = sessions.load(followed[-1])
                # A call is logged a moment before its frame is stored, so it gets one more look.
                bare = {turn.frame for turn in session.turns if turn.frame and not turn.kind}
                unfinished = bare - unfinished - {key[0] for key in shown}
                new = []
                for turn, told in zip(session.turns, tell(session), strict=True):
                    key = turn.frame, turn.ts, turn.agent, 0 if turn.frame else len(told.lines)
                    if key not in shown and turn.frame not in unfinished:
                        shown.add(key)
                        new.append(told)
                if new:
                    yield session, new
        time.sleep(_POLL_SECONDS)


def _file_marks() -> list[int]:
    marks = []
    for path in (paths.event_log(), paths.store(), paths.store() + "-wal", paths.hook_log()):
        with contextlib.suppress(OSError):
            marks.append(os.stat(path).st_mtime_ns)
    return marks
