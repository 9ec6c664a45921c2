"""The status line. It runs after every reply of the model, so it uses built-in modules only.

It never calls the daemon: `waysd/session/status.py` writes the line, and the hook notes a silence.
"""

import posix
import time

from hookclient import paths

FORMAT = "ways status 1"
_LOG_TAIL_BYTES = 16_384
_LONGEST_ID = 128


def location(session: str) -> str:
    """Where `purge` and pruning find it. Empty for an id that is no plain name."""
    is_plain = session.replace("-", "").replace("_", "").isalnum() and session.isascii()
    if not is_plain or len(session) > _LONGEST_ID:
        return ""
    return f"{paths.state_dir()}/sessions/{session}.status"


def run(after: str = "") -> None:
    payload = b"" if posix.isatty(0) else _read_all(0)
    theirs = _output_of(after, payload).rstrip(b"\n") if after else b""
    ours = f"Ways: {_line(_session_in(payload))}\n".encode()
    text = theirs + b"\n" + ours if theirs else ours
    while text:
        text = text[posix.write(1, text) :]


def _line(session: str) -> str:
    if paths.variable("WAYS_OFF") not in ("", "0"):
        return "off"
    if not (path := location(session)):
        return "no session was given on stdin"
    content, answered = _tail(path)
    version, line, *_ = [*content.decode("utf-8", "replace").split("\n"), ""]
    parts = [line] if version == FORMAT and line else []
    if _has_gone_unanswered(session, answered):
        parts.append("daemon not answering: hookclient doctor")
    return " · ".join(parts) or "nothing yet"


def _has_gone_unanswered(session: str, since: float) -> bool:
    notes, written = _tail(paths.hook_log())
    if written <= since:
        return False
    earliest = time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(since)).encode()
    fields = (note.split(b" ", 2) for note in notes.split(b"\n"))
    return any(each[1:2] == [session.encode()] and each[0] >= earliest for each in fields)


def _session_in(payload: bytes) -> str:
    colon, _, rest = payload.partition(b'"session_id"')[2].partition(b'"')
    return rest.partition(b'"')[0].decode("latin-1") if colon.strip() == b":" else ""


def _tail(path: str) -> tuple[bytes, float]:
    """The end of a file, and when it was written."""
    try:
        descriptor = posix.open(path, posix.O_RDONLY | posix.O_NONBLOCK)
        try:
            status = posix.fstat(descriptor)
            start = max(status.st_size - _LOG_TAIL_BYTES, 0)
            return posix.pread(descriptor, _LOG_TAIL_BYTES, start), status.st_mtime
        finally:
            posix.close(descriptor)
    except OSError:
        return b"", 0.0


def _output_of(command: str, payload: bytes) -> bytes:
    """The user's own status line, given the same input, as Claude Code would run it."""
    (its_input, feed), (output, its_output) = posix.pipe(), posix.pipe()
    joined = [(posix.POSIX_SPAWN_DUP2, its_input, 0), (posix.POSIX_SPAWN_DUP2, its_output, 1)]
    posix.posix_spawn("/bin/sh", ["sh", "-c", command], posix.environ, file_actions=joined)
    posix.close(its_input)
    posix.close(its_output)
    try:
        while payload:
            payload = payload[posix.write(feed, payload) :]
    except BrokenPipeError:
        pass  # it has no use for the input
    posix.close(feed)
    return _read_all(output)


def _read_all(descriptor: int) -> bytes:
    return b"".join(iter(lambda: posix.read(descriptor, 1 << 16), b""))
