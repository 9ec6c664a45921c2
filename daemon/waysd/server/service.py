"""Everything that a running daemon holds."""

import time
from collections.abc import Iterable
from pathlib import Path

from hookclient import paths
from hookclient.record_formats import PROBE_PREFIX
from waysd.judge.gate import Gate
from waysd.learning.background import Background
from waysd.learning.labels import Labels
from waysd.library.library import Library
from waysd.record.event_log import EventLog
from waysd.record.events import Event
from waysd.record.store import Store
from waysd.server.hooks import HookHandler
from waysd.server.monitor_port import MonitorPort
from waysd.server.tally import Tally


class _CountedLog(EventLog):
    """Counts what is logged, and leaves out the probes of `hookclient doctor`."""

    def __init__(self, path: Path, tally: Tally) -> None:
        super().__init__(path)
        self._tally = tally

    def append(self, events: Iterable[Event], max_bytes: int) -> None:
        kept = [event for event in events if not event.get("session", "").startswith(PROBE_PREFIX)]
        self._tally.logged(event["event"] for event in kept)
        super().append(kept, max_bytes)


class Service:
    def __init__(self, library: Library, *, stay: bool) -> None:
        self.stay = stay  # never exit for being idle
        self.library = library
        self.tally = Tally()
        self.monitor_port = MonitorPort()
        self.event_log = _CountedLog(Path(paths.event_log()), self.tally)
        self.store = Store(Path(paths.store()))
        self.learning = Background(self.store)
        self.gate = Gate(self.event_log, Labels(self.store))
        self.hooks = HookHandler(self.library, self.event_log, self.store, self.gate)
        self.started = self._last_used = time.monotonic()
        self.was_ready = False
        self.last_answered = float("-inf")  # when a hook call was last decided
        self._tidied = 0.0
        self.library.workspace("")  # sets the shared ways indexing

    def touch(self) -> None:
        self._last_used = time.monotonic()

    def idle_seconds(self) -> float:
        is_needed = self.stay or self.monitor_port.wanted
        return 0.0 if is_needed else time.monotonic() - self._last_used

    def follow_port_setting(self) -> None:
        self.monitor_port.follow(self.library.user_settings().monitor_port)

    def tidy(self) -> None:
        self.learning.poll()
        if self._tidied > self._last_used:
            return
        self._tidied = time.monotonic()
        settings = self.library.user_settings()
        self.event_log.tidy(settings.event_log_max_bytes, settings.event_retention_days)
        if self.store.prune(settings.event_retention_days):
            self._tidied = 0.0

    def close(self) -> None:
        self.monitor_port.follow(None)
        self.learning.close()
        self.gate.close()
        self.library.close()
        self.store.close()
