"""What commands ask of a daemon that is running already."""

import contextlib
import json
import os
from typing import Any, NamedTuple
from urllib.parse import urlencode

from hookclient import paths, process, wire
from waysd.base.errors import UserError

Health = dict[str, Any]


class Response(NamedTuple):
    status: bytes
    headers: dict[bytes, bytes]
    body: bytes


def request(method: str, route: str, timeout: float, **query: str) -> Response | None:
    """None if no daemon answers. A socket that someone else could have put there is an error."""
    if not os.path.exists(paths.socket()):
        return None
    paths.require_private(paths.socket_dir())
    line = f"{method} {route}?{urlencode(query, errors='surrogateescape')}"
    try:
        return Response(*wire.request(wire.connect(timeout), line, {}))
    except (OSError, ValueError):
        return None


def ask(route: str, question: object, timeout: float) -> Any:
    """JSON both ways. None if there is no daemon, or it will not or cannot answer."""
    body, headers = json.dumps(question).encode(), {"Content-Type": "application/json"}
    try:
        _, reply = wire.exchange(wire.connect(timeout), f"POST {route}", headers, body)
    except OSError:
        return None
    return json.loads(reply) if reply else None


def health(project: str, timeout: float = 5.0, *, alone: bool = False) -> Health:
    """The daemon's report, or why there is none, with the socket and the process id."""
    if response := request("GET", "/health", timeout, project=project, alone=str(alone)):
        try:
            return {**json.loads(response.body), "socket": paths.socket()}
        except ValueError:
            raise UserError(f"the daemon's health check failed; see {paths.daemon_log()}") from None
    pid = process.lock_holder()
    if pid is None:
        status, reason = "stopped", "no daemon is running"
    else:
        status, reason = "unresponsive", "the daemon is running but does not answer"
    reasons = [{"reason": reason, "remedy": "run `hookclient start`"}]
    return {"status": status, "reasons": reasons, "pid": pid, "socket": paths.socket()}


def ways_roots() -> str | None:
    """The running daemon's WAYS_ROOTS, which may have come from a session and not this shell."""
    if process.lock_holder() is None:
        return None
    with contextlib.suppress(UserError, KeyError):
        roots = health("")["corpus"]["roots"]
        return ":".join(root["path"] for root in roots if root["name"] == "extra")
    return None


def reset_in_daemon(session: str | None) -> bool:
    """Clear a session's cooldowns, or those of all. False if no daemon is running."""
    if process.lock_holder() is None:
        return False
    response = request("POST", "/internal/reset", 10, **({"session": session} if session else {}))
    if response is not None and response.status == b"503":
        raise UserError(json.loads(response.body)["detail"])
    if response is None or response.status != b"204":
        raise UserError("the daemon did not take the reset; run `hookclient stop` and try again")
    return True
