"""Each session's status line, kept in a file so that showing it asks nothing of the daemon."""

import contextlib
import json
import os
import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

from hookclient import statusline
from waysd.base import files
from waysd.base.wording import one_line, tokens
from waysd.engine.decision import Decision
from waysd.engine.evidence import Facts
from waysd.engine.rendering import estimated_tokens
from waysd.engine.way import printable
from waysd.hosts.host import Moment, scopes
from waysd.record.event_log import EventLog
from waysd.record.formats import PROBE_PREFIX
from waysd.record.store import Store
from waysd.session.call import Call
from waysd.session.ledgers import Book
from waysd.workspace.eligibility import Eligibility

_MOST_LATEST, _MOST_DUE = 3, 2
_NAME_CHARACTERS = 28


@dataclass(frozen=True, slots=True)
class _Status:
    latest: list[str] = field(default_factory=list)  # newest first
    spent: int = 0
    due: list[str] = field(default_factory=list)
    state: str = ""

    def line(self) -> str:
        more = f" +{len(self.due) - _MOST_DUE}" if len(self.due) > _MOST_DUE else ""
        parts = [
            _names(self.latest),
            f"{tokens(self.spent)} tokens" if self.spent else "",
            f"due: {_names(self.due[:_MOST_DUE])}{more}" if self.due else "",
            self.state,
        ]
        return " · ".join(filter(None, parts))


class StatusLines:
    def __init__(self, store: Store, log: EventLog) -> None:
        self._store, self._log = store, log
        self._lock = threading.Lock()
        self._worker = ThreadPoolExecutor(1)

    def update(self, call: Call, book: Book | None, shown: Sequence[Decision] = ()) -> None:
        """Once the reply has gone. The file's date says when the daemon last answered."""
        session = call.event.session
        path = statusline.location(session)
        if not (path and call.host.has_status_line) or session.startswith(PROBE_PREFIX):
            return
        with self._lock, contextlib.suppress(OSError):
            before = _read(path)
            status = before or _Status()
            status = replace(
                status,
                latest=[*dict.fromkeys([*(d.way.id for d in shown), *status.latest])][
                    :_MOST_LATEST
                ],
                spent=status.spent + sum(estimated_tokens(d.text) for d in shown),
                due=status.due if call.event.moment is Moment.CALL else _due(call, book),
                state=self._state(call),
            )
            if status == before:
                os.utime(path)
                return
            Path(path).parent.mkdir(0o700, exist_ok=True)
            text = "\n".join([statusline.FORMAT, status.line(), json.dumps(asdict(status))])
            files.write_atomically(Path(path), text.encode("utf-8", "replace"))

    def follow_obligations(self, call: Call, book: Book) -> None:
        """For a call that is only noted in the ledger, and whose hook is still waiting."""
        if any(rule.is_obligation for rule in call.workspace.rules):
            self._worker.submit(self.update, call, book)

    def _state(self, call: Call) -> str:
        if call.workspace.faults or self._store.fault or self._log.fault:
            return "degraded: hookclient status"
        if call.silence.paused:
            return "paused"
        return "" if call.workspace.settings.enabled else "off"


def _due(call: Call, book: Book | None) -> list[str]:
    workspace = call.workspace
    if not (book and any(rule.is_obligation for rule in workspace.rules)):
        return []
    obstacle = Eligibility(workspace.settings, workspace.place.project).obstacle
    setting = call.silence, scopes("", in_brief=False), Facts(), call.start
    rules = [w for w in workspace.corpus.ways.values() if w.rule and not obstacle(w, *setting)]
    return book.owed(call, rules)


def _read(path: str) -> _Status | None:
    with contextlib.suppress(FileNotFoundError, ValueError, TypeError):
        version, _, stored = Path(path).read_text("utf-8").split("\n")
        if version == statusline.FORMAT:
            return _Status(**json.loads(stored))
    return None


def _names(ways: Sequence[str]) -> str:
    return ", ".join(one_line(printable(way.rpartition("/")[2]), _NAME_CHARACTERS) for way in ways)
