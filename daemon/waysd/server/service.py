"""Everything that a running daemon holds."""

import logging
import time
import traceback
from collections.abc import Callable, Iterable
from functools import cached_property
from pathlib import Path

from hookclient import paths
from waysd.base import files
from waysd.base.errors import Fault
from waysd.engine.state import AgentState
from waysd.judge.gate import Gate
from waysd.learning.background import Background
from waysd.record import purge, stored
from waysd.record.event_log import EventLog
from waysd.record.events import Event, Origin
from waysd.record.fits import Fits
from waysd.record.formats import PROBE_PREFIX, timestamp
from waysd.record.labels import Labels
from waysd.record.store import Store, StoreError
from waysd.server import memory
from waysd.server.monitor_port import MonitorPort
from waysd.server.tally import Tally
from waysd.session.answer import HookHandler
from waysd.session.skips import Skips
from waysd.workspace.library import Library

_log = logging.getLogger(__name__)
_PRUNING_SECONDS = 3  # at a stretch
_DAY_SECONDS = 86_400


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
        self.store.mend()
        self.learning = Background(self.store)
        self.gate = Gate(self.event_log, Labels(self.store))
        self.skips = Skips(self.library)
        self.hooks = HookHandler(self.library, self.event_log, self.store, self.gate, self.skips)
        self.started = self._last_used = time.monotonic()
        self.was_ready = False
        self.last_answered = float("-inf")  # when a hook call was last decided
        self._examined = self._notes_pruned = float("-inf")
        self._failed_chores: dict[str, tuple[str, Fault]] = {}
        self.library.workspace("")  # sets the shared ways indexing

    @cached_property
    def heard_earlier(self) -> dict[str, str]:
        return stored.last_heard()

    def touch(self) -> None:
        self._last_used = time.monotonic()

    def idle_seconds(self) -> float:
        is_needed = self.stay or self.monitor_port.wanted
        return 0.0 if is_needed else time.monotonic() - self._last_used

    def follow_port_setting(self) -> None:
        self.monitor_port.follow(self.library.user_settings().monitor_port)

    def record_faults(self) -> list[tuple[str, Fault]]:
        """Each with its part. What waits is tried again first, so that the answer is fresh."""
        self.store.probe()
        self.event_log.flush(self._log_bytes())
        own = (("log", self.event_log.fault), ("store", self.store.fault))
        return [(part, fault) for part, fault in own if fault] + [*self._failed_chores.values()]

    def forget(self, selection: purge.PurgeSelection) -> bool:
        """Leave nothing of it in memory, for a purge. False if only a restart can."""
        if not (self.gate.is_idle and self.event_log.flush(self._log_bytes())):
            return False
        self.skips.clear()
        try:
            with self.store.transaction() as db:
                agents = purge.drop_agents(db, selection)
                self.hooks.ledgers.forget({*purge.drop_ledgers(db, selection), *dict(agents)})
        except StoreError:
            return False
        for session, agent in agents:
            self.hooks.sessions.put(Origin("", "", "", session, agent), AgentState())
        return True

    def do_chores(self) -> None:
        """One that fails is a fault until it succeeds, and stops no other."""
        chores: list[tuple[str, str, Callable[[], None]]] = [
            ("port", "following monitor_port", self.follow_port_setting),
            ("store", "checking the store", self._mend_store),
            ("store", "pruning the store", self._prune_store),
            ("log", "compressing the event log", self._compress_log),
            ("log", "pruning the logs", self._prune_logs),
            ("store", "reading what was learnt", self._follow_learning),
            ("model", "checking which hooks may be skipped", self.skips.tidy),
            ("model", "dropping idle projects", self.library.drop_idle),
            ("model", "returning freed memory", memory.give_back),
        ]
        for part, name, chore in chores:
            try:
                chore()
                self._failed_chores.pop(name, None)
            except StoreError:
                pass  # the store has a fault of its own to show
            except Exception as error:
                # Any other's message could quote stored text.
                cause = error if isinstance(error, OSError) else type(error).__name__
                fault = Fault(f"{name} failed ({cause})", f"see {paths.daemon_log()}")
                if self._failed_chores.get(name) != (part, fault):
                    stack = "".join(traceback.format_tb(error.__traceback__))
                    _log.error("%s:\n%s", fault.reason, stack)
                self._failed_chores[name] = part, fault

    def _log_bytes(self) -> int:
        return self.library.user_settings().event_log_max_bytes

    def _mend_store(self) -> None:
        if time.monotonic() - self._examined > _DAY_SECONDS:
            self._examined = time.monotonic()
            self.store.examine()
        self.store.mend()

    def _prune_store(self) -> None:
        settings, until = self.library.user_settings(), time.monotonic() + _PRUNING_SECONDS
        while settings.may_prune and time.monotonic() < until:
            if not self.store.prune(settings.event_retention_days):
                break
            time.sleep(0.01)  # lets a hook in

    def _compress_log(self) -> None:
        self.event_log.flush(self._log_bytes())
        with files.exclusive_edit(purge.LOCK):
            self.event_log.compress()

    def _prune_logs(self) -> None:
        settings = self.library.user_settings()
        if not settings.may_prune:
            return
        with files.exclusive_edit(purge.LOCK):
            self.event_log.prune(settings.event_log_max_bytes, settings.event_retention_days)
            day = time.time() // _DAY_SECONDS - settings.event_retention_days
            if day != self._notes_pruned:
                purge.drop_notes(before=timestamp(day * _DAY_SECONDS))
                self._notes_pruned = day

    def _follow_learning(self) -> None:
        Fits(self.store).in_force()  # matching passes over one that cannot be read, in silence
        self.learning.poll()

    def close(self) -> None:
        self.monitor_port.follow(None)
        self.skips.close()
        self.learning.close()
        self.gate.close()
        self.event_log.close(self._log_bytes())
        self.library.close()
        self.store.close()
