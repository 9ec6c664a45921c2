"""The hook's slow path: start, replace or rescue the daemon, without ever causing a storm."""

import _socket
import contextlib
import os
import re
import time

from hookclient import __version__, paths, process, wire

TIME_FORMAT = "%Y-%m-%dT%H:%M:%SZ"  # of the whole record: UTC, so that times sort as text

# The daemon listens before its heavy imports, so a start that takes longer has failed.
_LISTEN_SECONDS = 2.5
_FIRST_BACKOFF, _LONGEST_BACKOFF = 5.0, 300.0
_RESCUE_INTERVAL = 10.0
_REPLACE_INTERVAL = 600.0


def start_and_connect() -> _socket.socket:
    attempts_file = process.start_attempts_file()
    child = process.spawn_daemon() if _claim(attempts_file, _FIRST_BACKOFF, grows=True) else None
    while True:
        with contextlib.suppress(FileNotFoundError, ConnectionRefusedError):
            return wire.connect()
        if _age(attempts_file) > _LISTEN_SECONDS or (child and child.poll()):
            raise ConnectionError(f"the daemon did not start; see {paths.daemon_log()}")
        time.sleep(0.01)


def rescue_silent_daemon() -> None:
    """The new process probes the daemon, and takes over only if it stays silent."""
    if _claim(f"{paths.run_dir()}/rescue", _RESCUE_INTERVAL):
        process.spawn_daemon()


def replace_outdated_daemon() -> None:
    if _claim(f"{paths.run_dir()}/replace-with-{__version__}", _REPLACE_INTERVAL):
        process.spawn_daemon()


def note(reason: str, payload: bytes, named_event: str = "") -> None:
    """Record why a call went unanswered. Nothing of the payload but its ids is written."""
    ids = (
        re.search(rb'"%s"\s*:\s*"([\w-]{1,64})"' % key, payload[:4096])
        for key in (b"(?:session_id|sessionId)", b"hook_event_name")
    )
    session, event = (found[1].decode() if found else "-" for found in ids)
    stamp = time.strftime(TIME_FORMAT, time.gmtime())
    with contextlib.suppress(OSError), process.open_log(paths.hook_log()) as log:
        log.write(f"{stamp} {session} {named_event or event} {reason}\n".encode("utf-8", "replace"))


def _claim(path: str, interval: float, *, grows: bool = False) -> bool:
    """Take the turn to act, unless someone took it too recently. The file's size counts turns."""
    process.make_private_dir(paths.run_dir())
    try:
        descriptor = process.open_at_once(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL)
    except FileExistsError:
        if grows:
            with contextlib.suppress(FileNotFoundError):
                interval = min(interval * 2 ** min(os.path.getsize(path), 8), _LONGEST_BACKOFF)
        if _age(path) < interval:
            return False
        descriptor = process.open_at_once(path, os.O_WRONLY | os.O_CREAT)
        # Growing by a hole needs no free disk space.
        os.ftruncate(descriptor, os.fstat(descriptor).st_size + 1)
    os.close(descriptor)
    return True


def _age(path: str) -> float:
    try:
        return abs(time.time() - os.path.getmtime(path))
    except FileNotFoundError:
        return 0.0  # a daemon has just come up and removed it
