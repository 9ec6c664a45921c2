"""Everything that a running daemon holds."""

import time
from collections import deque
from pathlib import Path

from hookclient import paths
from waysd.library.library import Library
from waysd.record.event_log import EventLog
from waysd.record.store import Store
from waysd.server.hooks import HookHandler

_LATENCY_SAMPLES = 1000


class Service:
    def __init__(self, *, stay: bool) -> None:
        self.stay = stay  # never exit for being idle
        self.library = Library()
        self.event_log = EventLog(Path(paths.event_log()))
        self.store = Store(Path(paths.store()))
        self.hooks = HookHandler(self.library, self.event_log, self.store)
        self.started = self._last_used = time.monotonic()
        self.latencies: deque[float] = deque(maxlen=_LATENCY_SAMPLES)
        self.was_ready = False
        self._tidied = 0.0
        self.library.workspace("")  # sets the shared ways indexing

    def touch(self) -> None:
        self._last_used = time.monotonic()

    def idle_seconds(self) -> float:
        return 0.0 if self.stay else time.monotonic() - self._last_used

    def tidy(self) -> None:
        if self._tidied > self._last_used:
            return
        self._tidied = time.monotonic()
        settings = self.library.user_settings()
        self.event_log.tidy(settings.event_log_max_bytes, settings.event_retention_days)
        self.store.prune(settings.event_retention_days)

    def close(self) -> None:
        self.library.close()
        self.store.close()
