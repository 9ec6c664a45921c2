"""One HTTP exchange with the daemon, using built-in modules only."""

import _socket

from hookclient import __version__, paths


def connect(timeout: float | None = None) -> _socket.socket:
    paths.require_private(paths.socket_dir())
    connection = _socket.socket(_socket.AF_UNIX)
    try:
        connection.settimeout(timeout)
        connection.connect(paths.socket())
    except BaseException:
        connection.close()
        raise
    return connection


def exchange(
    connection: _socket.socket, request_line: str, headers: dict[str, str], body: bytes = b""
) -> tuple[dict[bytes, bytes], bytes]:
    """The reply's headers, and its body if the status is 200."""
    status, found, reply = request(connection, request_line, headers, body)
    return found, reply if status == b"200" else b""


def request(
    connection: _socket.socket, request_line: str, headers: dict[str, str], body: bytes = b""
) -> tuple[bytes, dict[bytes, bytes], bytes]:
    """Send a request and close. Returns the reply's status, headers and body."""
    fields = "".join(
        f"{name}: {value}\r\n"
        for name, value in headers.items()
        if value and "\r" not in value and "\n" not in value
    )
    head = f"{request_line} HTTP/1.1\r\nHost: waysd\r\n{fields}Content-Length: {len(body)}\r\n\r\n"
    try:
        connection.sendall(head.encode("utf-8", "surrogateescape") + body)
        return read_reply(b"", connection)
    finally:
        connection.close()


def read_reply(
    received: bytes, connection: _socket.socket | None = None
) -> tuple[bytes, dict[bytes, bytes], bytes]:
    while b"\r\n\r\n" not in received:
        received += _receive(connection)
    head, _, reply = received.partition(b"\r\n\r\n")
    status, *lines = head.lower().split(b"\r\n")
    found = {name: value.strip() for name, _, value in (x.partition(b":") for x in lines)}
    while len(reply) < int(found.get(b"content-length", 0)):
        reply += _receive(connection)
    return status[9:12], found, reply


def _receive(connection: _socket.socket | None) -> bytes:
    if connection and (data := connection.recv(65536)):
        return data
    raise ConnectionResetError("the daemon closed the connection")


def is_outdated(headers: dict[bytes, bytes]) -> bool:
    """Whether a reply came from a daemon older than this client."""
    theirs = headers.get(b"x-ways-version", b"").decode("latin-1")
    return theirs not in ("", __version__) and _release(theirs) < _release(__version__)


def _release(version: str) -> list[int]:
    return [int(part) for part in version.split(".") if part.isdecimal()]
