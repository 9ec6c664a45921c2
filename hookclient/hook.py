"""The hook: forward stdin to the daemon, print its reply, and never fail.

`front.pl` serves the usual call, and hands over the others at the stage that they have reached.
Without Perl this runs on every call, and importing `json` and `socket` would more than double its
cost. So it uses built-in modules only and parses neither the payload nor the reply. Whatever else
it needs is imported on the slow path, once the daemon has let it down.
"""

import _signal  # type: ignore[import-not-found]
import _socket
import posix
import sys
import time

from hookclient import paths, wire

DEFAULT_DEADLINE = 3.0
MAX_EXTENSION = 7.0  # the most that the daemon can ask for in all, in seconds
MAX_PAYLOAD_BYTES = 32 * 1024 * 1024
# Kept back from the deadline for starting the interpreter and for calling a rescue.
_RESERVE = 0.15
# What follows a call waits for nothing. This ends it if the file system does.
_LAST_RESORT = 1.0
_ON = ("1", "true", "yes", "on")  # as Claude Code reads its switches
# By which the daemon tells who is calling, and finds its transcript.
_TELLTALES = ("COPILOT_CLI", "COPILOT_HOME", "GEMINI_SESSION_ID")


class _Expired(BaseException):
    """Not an Exception, so that no handler on the way can swallow the deadline."""


def run_and_exit(arguments: list[str]) -> None:
    try:
        _run(arguments)
    finally:
        posix._exit(0)  # also skips the interpreter's shutdown, a tenth of the hook's cost


def _run(arguments: list[str]) -> None:
    # The front's timer is still running. Its stages: reading, unsent, waiting and answered.
    stage = _option(arguments, "--stage")
    left = _signal.getitimer(_signal.ITIMER_REAL)[0] if stage else _deadline(arguments)
    allowed = max(left - _RESERVE, 0.05)
    payload, event = b"", _option(arguments, "--event")
    try:
        # One timer bounds the whole call, so a daemon that drips bytes cannot stretch it.
        _set_timer(_LAST_RESORT)  # in place of the front's, which may be about to ring
        _signal.signal(_signal.SIGALRM, _expire)
        sys.unraisablehook = _expire_again
        expires = _set_timer(allowed)
        try:
            if stage == "reading":
                raise _Expired
            if stage:
                _set_timer(_LAST_RESORT)  # a reply in hand is printed, however late
            heard = _read_exactly(int(_option(arguments, "--reply-bytes") or 0))
            payload = _read_payload()
            if not payload or paths.variable("WAYS_OFF") not in ("", "0"):
                return
            latest = expires + MAX_EXTENSION
            if stage == "waiting":
                raise _Expired
            if stage == "answered":
                status, headers, reply = wire.read_reply(heard)
                reply = reply if status == b"200" else b""
            else:
                _set_timer(expires - time.time())
                headers, reply = _ask(arguments, payload, expires, can_wait=True)
            if extra := headers.get(b"x-ways-wait"):
                # A judge may be called. The daemon asks first, so that it matches only once.
                expires = _set_timer(min(expires + float(extra), latest) - time.time())
                headers, reply = _ask(arguments, payload, expires)
            if extra := headers.get(b"x-ways-needs"):
                # A script must run. Only now do the session's variables leave this process.
                expires = _set_timer(min(expires + float(extra), latest) - time.time())
                variables = b"\0".join(b"=".join(pair) for pair in posix.environ.items())
                headers, reply = _ask(arguments, payload, expires, variables + b"\0")
        finally:
            _set_timer(_LAST_RESORT)
            _signal.signal(_signal.SIGALRM, _exit)
        if reply[:1] == b"{" and reply[-1:] == b"}":
            _set_timer(max(expires - time.time(), 0) + _RESERVE)  # nobody may be reading
            while reply:
                reply = reply[posix.write(1, reply) :]
        if wire.is_outdated(headers):
            _set_timer(_LAST_RESORT)
            from hookclient import recovery

            recovery.replace_outdated_daemon()
    except _Expired:
        from hookclient import recovery

        reason = "no answer before the deadline" if payload else "stdin never closed"
        recovery.note(reason, payload, event)
        if payload:
            recovery.rescue_silent_daemon()
    except Exception as error:
        from hookclient import recovery

        recovery.note(f"{type(error).__name__}: {error}", payload, event)


def _set_timer(seconds: float) -> float:
    _signal.setitimer(_signal.ITIMER_REAL, max(seconds, 0.001))  # 0 would switch it off
    return time.time() + seconds


def _expire(signal: int, frame: object) -> None:
    raise _Expired


def _exit(signal: int, frame: object) -> None:
    posix._exit(0)


def _expire_again(lost: "sys.UnraisableHookArgs") -> None:
    """Python drops an exception that lands in a finalizer, such as those of an import's locks."""
    if lost.exc_type is _Expired:
        _set_timer(0.005)


def _option(arguments: list[str], name: str) -> str:
    return arguments[arguments.index(name) + 1] if name in arguments[:-1] else ""


def _deadline(arguments: list[str]) -> float:
    try:
        seconds = float(_option(arguments, "--deadline"))
    except ValueError:
        return DEFAULT_DEADLINE
    return seconds if 0 < seconds <= 600 else DEFAULT_DEADLINE


def _read_exactly(size: int) -> bytes:
    found = b""
    while len(found) < size and (chunk := posix.read(0, size - len(found))):
        found += chunk
    return found


def _read_payload() -> bytes:
    chunks = []
    size = 0
    while chunk := posix.read(0, 1 << 16):
        size += len(chunk)
        if size <= MAX_PAYLOAD_BYTES:  # past it, keep reading so that the writer is not cut off
            chunks.append(chunk)
    if size > MAX_PAYLOAD_BYTES:
        raise ValueError(f"the payload is over {MAX_PAYLOAD_BYTES} bytes")
    return b"".join(chunks)


def _is_on(variable: str) -> bool:
    return paths.variable(variable).strip().lower() in _ON


def _ask(
    arguments: list[str],
    payload: bytes,
    expires: float,
    variables: bytes = b"",
    *,
    can_wait: bool = False,
) -> tuple[dict[bytes, bytes], bytes]:
    host = _option(arguments, "--host")
    short_window = "200000" if not host and _is_on("CLAUDE_CODE_DISABLE_1M_CONTEXT") else ""
    is_interactive = not paths.variable("CLAUDE_CODE_ENTRYPOINT").startswith("sdk")
    has_teams = is_interactive and _is_on("CLAUDE_CODE_EXPERIMENTAL_AGENT_TEAMS")
    headers = {
        "X-Deadline": f"{expires:.3f}",
        "X-Can-Wait": "1" if can_wait else "",
        "X-Project-Dir": paths.variable("CLAUDE_PROJECT_DIR"),
        "X-Ways-Plugin": paths.variable("WAYS_PLUGIN"),
        "X-Claude-Dir": paths.claude_dir(),
        "X-Environment-Bytes": str(len(variables)),
        "X-Context-Window": paths.variable("CLAUDE_CONTEXT_WINDOW") or short_window,
        "X-Agent-Teams": "1" if has_teams else "",
        "X-Ways-Host": host,
        "X-Ways-Event": _option(arguments, "--event"),
        "X-Hook-Process": str(posix.getpid()),
        **{f"X-Variable-{name}": paths.variable(name) for name in _TELLTALES},
    }
    return wire.exchange(_connect(), "POST /v1/hook", headers, variables + payload)


def _connect() -> _socket.socket:
    try:
        return wire.connect()
    except (FileNotFoundError, ConnectionRefusedError):
        from hookclient import recovery

        return recovery.start_and_connect()
