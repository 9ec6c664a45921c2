"""Work done after the hook has its reply, one job at a time."""

import logging
import threading
import traceback
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

_log = logging.getLogger(__name__)
_MAX_WAITING = 32


class Backlog:
    def __init__(self) -> None:
        self._pool = ThreadPoolExecutor(1, "judge-backlog")
        self._lock = threading.Lock()
        self._closed = False
        self.size = 0

    def add(self, job: Callable[[], None]) -> bool:
        """False if there is no room for it."""
        with self._lock:
            if self._closed or self.size >= _MAX_WAITING:
                return False
            self.size += 1
            self._pool.submit(self._run, job)
        return True

    def close(self) -> None:
        with self._lock:
            self._closed = True
        self._pool.shutdown()

    def _run(self, job: Callable[[], None]) -> None:
        try:
            job()
        except Exception as error:
            log_fault(error)
        finally:
            with self._lock:
                self.size -= 1


def log_fault(error: Exception) -> None:
    """Without the message, which could quote a prompt or a key."""
    stack = "".join(traceback.format_tb(error.__traceback__))
    _log.error("the judge failed with %s:\n%s", type(error).__name__, stack)
