"""Becoming the one daemon of a state directory.

Nothing heavy is imported until the lock is held and the socket listens. A process that loses the
race thus costs little, and hooks queue on the socket while the winner loads.
"""

import contextlib
import fcntl
import gc
import logging
import os
import socket
import sys
import time
from pathlib import Path

from hookclient import paths, process, wire
from waysd.base import blas

_log = logging.getLogger(__name__)
_PROBES = 3
_PROBE_SECONDS = 1.5
# A daemon that is still importing answers no probe, and on a busy machine that takes a while.
_START_GRACE_SECONDS = 20
# A hook gives up the GIL at each system call, and by default waits 5 ms for the indexer each time.
_SWITCH_SECONDS = 0.0005
_SERVING = b"serving\n"


def serve(*, stay: bool, take_over: bool = True) -> bool:
    """Run until told to stop. Returns False at once if a good daemon is running already.

    `take_over` replaces one that a hook started, or a service would lose every race to the hooks.
    """
    os.umask(0o077)
    logging.basicConfig(level=logging.INFO, format="%(asctime)s [%(process)d] %(message)s")
    process.make_private_dir(paths.run_dir())
    lock = _take_lock()
    while lock is None and take_over and _end_a_hooks_daemon():
        lock = _take_lock()
    if lock is None and _make_way():
        lock = _take_lock()
    if lock is None:
        return False
    with _listen() as listener:
        blas.use_one_thread()
        sys.setswitchinterval(_SWITCH_SECONDS)
        gc.disable()  # until it serves: nearly all that is made before then is kept
        from waysd.server import memory

        memory.use_one_heap()
        from waysd.workspace.library import Library

        library = Library()  # its thread loads the model while the web server is imported
        from waysd.server.runner import run

        run(listener, library, stay=stay, on_serving=lambda: _announce(lock))
    return True


def _take_lock() -> int | None:
    descriptor = os.open(process.lock_file(), os.O_RDWR | os.O_CREAT, 0o600)
    try:
        fcntl.lockf(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except (BlockingIOError, PermissionError):
        os.close(descriptor)
        return None
    os.ftruncate(descriptor, 0)
    os.utime(descriptor)
    return descriptor


def _announce(lock: int) -> None:
    with contextlib.suppress(OSError):
        os.write(lock, _SERVING)
    Path(process.start_attempts_file()).unlink(missing_ok=True)


def _end_a_hooks_daemon() -> bool:
    import psutil

    if not (holder := process.lock_holder()):
        return False
    try:
        if psutil.Process(holder).cmdline()[-2:] != ["-m", "waysd.server"]:
            return False
    except psutil.Error:
        return False
    _log.info("taking over from the daemon that a hook started (%d)", holder)
    Path(process.start_attempts_file()).touch()  # hooks then wait for us
    return process.end_daemon(holder, patience=5)


def _make_way() -> bool:
    """End the running daemon if it is outdated or stays silent. True if the lock may be free."""
    holder = process.lock_holder()
    if holder is None:
        return True
    status = os.stat(process.lock_file())
    if not status.st_size and abs(time.time() - status.st_mtime) < _START_GRACE_SECONDS:
        return False
    for _ in range(_PROBES):
        next_probe = time.monotonic() + _PROBE_SECONDS
        with contextlib.suppress(OSError, ValueError):
            headers, _ = wire.exchange(wire.connect(_PROBE_SECONDS), "GET /internal/ping", {})
            if not wire.is_outdated(headers):
                return False
            _log.info("replacing an older daemon (%d)", holder)
            # Hooks then wait for us. An older one would start its own daemon in the gap.
            Path(process.start_attempts_file()).touch()
            return process.end_daemon(holder, patience=5)
        while time.monotonic() < next_probe:
            if process.lock_holder() != holder:
                return True
            time.sleep(0.02)
    _log.warning("replacing a daemon (%d) that answered none of %d probes", holder, _PROBES)
    return process.end_daemon(holder, patience=0.5)


def _listen() -> socket.socket:
    process.make_private_dir(paths.socket_dir())
    paths.require_private(paths.socket_dir())
    Path(paths.socket()).unlink(missing_ok=True)
    listener = socket.socket(socket.AF_UNIX)
    listener.bind(paths.socket())
    os.chmod(paths.socket(), 0o600)
    listener.listen(256)
    return listener
