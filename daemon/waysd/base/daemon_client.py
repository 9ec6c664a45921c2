"""Asking the daemon how it is, and starting and stopping it on a person's word."""

import contextlib
import os
import time
from collections.abc import Callable
from http import HTTPStatus
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hookclient import paths, process, wire
from waysd.base.errors import UserError

if TYPE_CHECKING:
    import httpx

Health = dict[str, Any]

_START_SECONDS = 60


def _request(method: str, route: str, timeout: float, **params: str) -> "httpx.Response | None":
    """None if no daemon answers."""
    if not os.path.exists(paths.socket()):
        return None
    import httpx  # a third of a command's start, which most commands can do without

    try:
        paths.require_private(paths.socket_dir())
        # TLS is never used here, and loading certificates for it is slow.
        transport = httpx.HTTPTransport(uds=paths.socket(), verify=False)
        with httpx.Client(transport=transport, trust_env=False, timeout=timeout) as client:
            return client.request(method, "http://waysd" + route, params=params)
    except (FileNotFoundError, httpx.TransportError):
        return None


def health(project: str, timeout: float = 5.0) -> Health:
    """The daemon's report, or why there is none, with the socket and the process id."""
    if response := _request("GET", "/health", timeout, project=project):
        try:
            return {**response.json(), "socket": paths.socket()}
        except ValueError:
            raise UserError(f"the daemon's health check failed; see {paths.daemon_log()}") from None
    pid = process.lock_holder()
    if pid is None:
        status, reason = "stopped", "no daemon is running"
    else:
        status, reason = "unresponsive", "the daemon is running but does not answer"
    reasons = [{"reason": reason, "remedy": "run `hookclient start`"}]
    return {"status": status, "reasons": reasons, "pid": pid, "socket": paths.socket()}


def start(project: str, on_progress: Callable[[Health], None]) -> Health:
    """Return once the index is complete, or cannot be."""
    ensure_running()
    while True:
        report = health(project, timeout=30)
        if "index" not in report:
            raise UserError(f"the daemon stopped while indexing; see {paths.daemon_log()}")
        on_progress(report)
        if not report["index"]["building"]:
            return report
        time.sleep(0.1)


def _is_serving(timeout: float) -> bool:
    response = _request("POST", "/internal/stay", timeout)
    return response is not None and not wire.is_outdated(dict(response.headers.raw))


def ways_roots() -> str | None:
    """The running daemon's WAYS_ROOTS, which may have come from a session and not this shell."""
    if process.lock_holder() is None:
        return None
    with contextlib.suppress(UserError, KeyError):
        roots = health("")["corpus"]["roots"]
        return ":".join(root["path"] for root in roots if root["name"] == "extra")
    return None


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


def reset_in_daemon(session: str | None) -> bool:
    """Clear a session's cooldowns, or those of all. False if no daemon is running."""
    if process.lock_holder() is None:
        return False
    response = _request("POST", "/internal/reset", 10, **({"session": session} if session else {}))
    if response is not None and response.status_code == HTTPStatus.SERVICE_UNAVAILABLE:
        raise UserError(response.json()["detail"])
    if response is None or not response.is_success:
        raise UserError("the daemon did not take the reset; run `hookclient stop` and try again")
    return True


def stop() -> bool:
    """False if none was running."""
    pid = process.lock_holder()
    if pid is None:
        return False
    if not process.end_daemon(pid, patience=5):
        raise UserError(f"the daemon ({pid or 'in another container'}) could not be stopped")
    return True
