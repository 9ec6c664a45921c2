"""What is done to the daemon and the ways. Only the sessions' hooks ever bring a daemon back."""

import contextlib
import itertools
import re
import shutil
import time

import psutil

from hookclient import process, wire
from tests.stress import rules
from tests.stress.traffic import SESSIONS
from tests.support.home import eventually
from tests.support.releases import other_release

NEWER = "99.0.0"
_PATIENCE = 240
_AROUND_A_FAULT, _AFTER_THE_LAST = 3 * SESSIONS, 300  # calls


class Faults:
    def __init__(self, traffic):
        self._traffic, self._home = traffic, traffic.home
        self._struck = {}  # each daemon that was killed, and when it stopped working
        self._last_seen = {}
        self.editions = 0

    def inflict(self, frames):
        """Spread over this many frames. Returns once they have all been sent."""
        plan = (self._kill, self._pause, self._freeze, self._kill, self._upgrade)
        for number, fault in enumerate(plan, 1):
            self._await_calls(frames * number // (len(plan) + 1))
            self._traffic.near_a_fault.set()
            self._await_calls(len(self._traffic.calls) + _AROUND_A_FAULT)
            fault(psutil.Process(eventually(_serving, _PATIENCE)[0]))
            self._await_calls(len(self._traffic.calls) + _AROUND_A_FAULT)
            self._traffic.near_a_fault.clear()
        self._await_calls(max(frames, len(self._traffic.calls) + _AFTER_THE_LAST))

    def kills(self):
        """When each came. On a swamped machine, a rescue may add one of its own."""
        log = (self._home.state / "daemon.log").read_text()
        rescued = map(int, re.findall(r"replacing a daemon \((\d+)\) that answered none", log))
        return sorted(({pid: self._last_seen[pid] for pid in rescued} | self._struck).values())

    def watch_daemons(self):
        while not self._traffic.finished.wait(0.05):
            self._last_seen[process.lock_holder()] = time.monotonic()

    def edit_ways(self):
        """Half of the ways, in turn: written over, broken first, or removed first."""
        for edition in itertools.count(1):
            path = rules.write_rule(self._home.ways, edition % (rules.COUNT // 2), edition)
            self.editions = edition
            if self._traffic.finished.wait(2):
                return
            path = path.parent.with_name(f"w{(edition + 1) % (rules.COUNT // 2)}")
            if edition % 5 == 1:
                (path / f"{path.name}.md").write_text("---\nrefire: [\n---\n")
            elif edition % 5 == 3:
                shutil.rmtree(path)
            time.sleep(0.2)

    def _kill(self, daemon):
        daemon.kill()
        self._struck[daemon.pid] = time.monotonic()
        _await_successor(daemon)

    def _pause(self, daemon):
        with _suspended(daemon):
            time.sleep(2)
        eventually(_serving, _PATIENCE)

    def _freeze(self, daemon):
        with _suspended(daemon):
            self._struck[daemon.pid] = time.monotonic()
            _await_successor(daemon)

    def _upgrade(self, daemon):
        command = other_release(self._home.path / "newer", NEWER).partition("--deadline")[0]
        self._traffic.upgraded = {
            event: command + old[old.index("--deadline") :]
            for event, old in self._traffic.installed.items()
        }
        eventually(lambda: (found := _serving()) and found[1] == NEWER, _PATIENCE)

    def _await_calls(self, count):
        calls = self._traffic.calls
        while (so_far := len(calls)) < count:
            eventually(lambda: len(calls) > so_far, _PATIENCE)


def _serving():
    """The daemon's process id and version, if it answers."""
    with contextlib.suppress(OSError):
        pid = process.lock_holder()
        headers, _ = wire.exchange(wire.connect(2), "GET /internal/ping", {})
        if pid and pid == process.lock_holder():
            return pid, headers[b"x-ways-version"].decode()
    return None


def _await_successor(daemon):
    eventually(lambda: (found := _serving()) and found[0] != daemon.pid, _PATIENCE)


@contextlib.contextmanager
def _suspended(daemon):
    daemon.suspend()
    try:
        yield
    finally:
        with contextlib.suppress(psutil.NoSuchProcess):
            daemon.resume()
