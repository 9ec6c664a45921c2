"""The circuit breaker: a judge that keeps failing must not slow every prompt."""

import threading
import time
from collections.abc import Callable

_FAILURES_TO_OPEN = 3
_FIRST_PAUSE, _LONGEST_PAUSE = 30.0, 900.0


class Breaker:
    def __init__(self, clock: Callable[[], float] = time.time) -> None:
        self._clock = clock  # wall time, as a laptop's sleep counts towards a pause
        self._lock = threading.Lock()
        self._pause = 0.0  # 0 while closed
        self._until = 0.0
        self.failures = 0  # in a row

    @property
    def seconds_left(self) -> float:
        left = self._until - self._clock()
        return left if 0 < left <= self._pause else 0.0  # more, and the clock was set back

    @property
    def state(self) -> str:
        return "open" if self.seconds_left else "half_open" if self._pause else "closed"

    def admits(self) -> bool:
        """After a pause, one trial call goes through, and the next pause begins in case."""
        with self._lock:
            if self.seconds_left:
                return False
            if self._pause:
                self._open(max(2 * self._pause, _FIRST_PAUSE))
            return True

    def succeeded(self) -> None:
        with self._lock:
            self.failures, self._pause = 0, 0.0

    def failed(self, retry_after: float = 0) -> None:
        with self._lock:
            self.failures += 1
            ours = _FIRST_PAUSE if self.failures >= _FAILURES_TO_OPEN else 0.0
            if ours or retry_after:
                self._open(max(ours, retry_after, self._pause))

    def _open(self, seconds: float) -> None:
        self._pause = min(seconds, _LONGEST_PAUSE)
        self._until = self._clock() + self._pause
