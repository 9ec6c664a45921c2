"""Starting and stopping the daemon on a person's word."""

import time
from pathlib import Path

from hookclient import paths, process, wire
from waysd.base.daemon_client import Health, health, request
from waysd.base.errors import UserError
from waysd.base.terminal import indexing_bar

_START_SECONDS = 60


def start(project: str) -> Health:
    """Return once the index is complete, or cannot be."""
    with indexing_bar() as show:
        ensure_running()
        while index := (report := health(project, timeout=30)).get("index"):
            show(index["embedded"], index["total"])
            if not index["building"]:
                return report
            time.sleep(0.1)
    raise UserError(f"the daemon stopped while indexing; see {paths.daemon_log()}")


def _is_serving(timeout: float) -> bool:
    response = request("POST", "/internal/stay", timeout)
    return response is not None and not wire.is_outdated(response.headers)


def ensure_running() -> None:
    give_up = time.monotonic() + _START_SECONDS
    child = None
    while not _is_serving(timeout=2):
        if child and child.poll():
            raise UserError(f"the daemon did not start: {_last_words()}")
        if time.monotonic() > give_up:
            raise UserError(f"the daemon did not answer in time; see {paths.daemon_log()}")
        # A child that exits cleanly has left the job to another process, which may yet fail.
        if child is None or child.returncode == 0:
            child = process.spawn_daemon(stay=True)
        time.sleep(0.1)


def _last_words() -> str:
    log = Path(paths.daemon_log())
    lines = log.read_text("utf-8", "replace").splitlines() if log.is_file() else []
    return f"{lines[-1]} (from {log})" if lines else f"{log} could not be written"


def stop() -> bool:
    """False if none was running."""
    pid = process.lock_holder()
    if pid is None:
        return False
    if not process.end_daemon(pid, patience=5):
        raise UserError(f"the daemon ({pid or 'in another container'}) could not be stopped")
    return True
