"""The daemon as an operating-system process: its lock, its start and its end."""

import contextlib
import fcntl
import os
import signal
import struct
import subprocess
import sys
import time
from collections.abc import Callable
from io import BufferedWriter

from hookclient import paths

_MAX_LOG_BYTES = 1024 * 1024
# All that the daemon inherits. It serves every session, so no session's keys may reach it.
_INHERITED = (
    "HOME",
    "CLAUDE_CONFIG_DIR",
    "XDG_CACHE_HOME",
    "XDG_CONFIG_HOME",
    "XDG_STATE_HOME",
    "PYTHONUSERBASE",
    "WAYS_MODEL_DIR",
    "WAYS_FITTED_DIR",
)


def hub_cache() -> str:
    """The model hub's cache, read from the variables as its client does. Empty if none is set."""
    home = paths.variable("HF_HOME")
    named = paths.variable("HF_HUB_CACHE") or paths.variable("HUGGINGFACE_HUB_CACHE")
    path = named or (home and home + "/hub")
    return path and os.path.abspath(os.path.expandvars(os.path.expanduser(path)))


def lock_file() -> str:
    return paths.run_dir() + "/daemon.lock"


def start_attempts_file() -> str:
    """Exists from a hook's attempt to start the daemon until one serves."""
    return paths.run_dir() + "/starting"


def make_private_dir(path: str) -> None:
    os.makedirs(paths.state_dir(), 0o700, exist_ok=True)
    os.makedirs(path, 0o700, exist_ok=True)


def open_at_once(path: str, flags: int) -> int:
    """Fails rather than wait, as for a named pipe or a leased file. A new file is owner-only."""
    return os.open(path, flags | os.O_NONBLOCK, 0o600)


def open_log(path: str) -> BufferedWriter:
    """Open a diagnostic log for appending, keeping one earlier generation."""
    make_private_dir(os.path.dirname(path))
    with contextlib.suppress(FileNotFoundError):
        if os.path.getsize(path) > _MAX_LOG_BYTES:
            os.replace(path, path + ".1")
    return open(path, "ab", opener=open_at_once)


def module_command(module: str) -> list[str]:
    """Isolated, except that -I would also hide the packages of `pip install --user`."""
    return [sys.executable, "-E", "-P", "-X", "utf8", "-m", module]


def spawn_daemon(*, stay: bool = False) -> "subprocess.Popen[bytes]":
    """Start a detached process that becomes the daemon unless a good one is running."""
    environment = {name: os.environ[name] for name in _INHERITED if name in os.environ}
    environment["PATH"] = os.defpath
    if cache := hub_cache():
        environment["HF_HUB_CACHE"] = cache
    if roots := os.environ.get("WAYS_ROOTS"):  # relative to here, and the daemon runs in /
        environment["WAYS_ROOTS"] = ":".join(
            os.path.abspath(os.path.expanduser(root)) for root in roots.split(":") if root
        )
    with contextlib.ExitStack() as stack:
        log: BufferedWriter | int = subprocess.DEVNULL
        with contextlib.suppress(OSError):
            log = stack.enter_context(open_log(paths.daemon_log()))
        return subprocess.Popen(
            [*module_command("waysd.server"), *(["--stay"] * stay)],
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            cwd="/",
            env=environment,
            start_new_session=True,
        )


def watch_code() -> Callable[[], bool]:
    """The result says whether a file of ours that this process has loaded has changed or gone."""
    loaded: dict[str, tuple[int, int]] = {}

    def has_changed() -> bool:
        for name, module in sys.modules.copy().items():
            if name.partition(".")[0] in ("hookclient", "waysd") and (path := module.__file__):
                try:
                    status = os.stat(path)
                except OSError:
                    return True
                stamp = status.st_ino, status.st_mtime_ns
                if loaded.setdefault(path, stamp) != stamp:
                    return True
        return False

    has_changed()
    return has_changed


def lock_holder() -> int | None:
    """The daemon's process id, on the kernel's word. 0 if it is in another PID namespace.

    The daemon itself must not call this: closing the file would release its lock.
    """
    if sys.platform == "darwin":
        layout, query, type_at, pid_at = "qqihh", (0, 0, 0, fcntl.F_WRLCK, 0), 3, 2
    else:
        layout, query, type_at, pid_at = "hhqqi4x", (fcntl.F_WRLCK, 0, 0, 0, 0), 0, 4
    try:
        with open(lock_file(), "rb", opener=open_at_once) as file:
            answer = fcntl.fcntl(file, fcntl.F_GETLK, struct.pack(layout, *query))
    except (FileNotFoundError, NotADirectoryError):
        return None
    lock = struct.unpack(layout, answer)
    return None if lock[type_at] == fcntl.F_UNLCK else max(int(lock[pid_at]), 0)


def end_daemon(pid: int, patience: float) -> bool:
    """Ask the lock's holder to exit, and kill it after `patience` seconds. True once it is gone."""
    for request, seconds in ((signal.SIGTERM, patience), (signal.SIGKILL, 3.0)):
        if pid and lock_holder() == pid:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, request)
        give_up = time.monotonic() + seconds
        while time.monotonic() < give_up:
            if lock_holder() != pid:
                return True
            time.sleep(0.01)
    return False
