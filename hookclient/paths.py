"""Where things are kept. The hook imports this, so it uses built-in modules only."""

import posix

# macOS has the shortest limit on a socket's address.
_MAX_SOCKET_BYTES = 103
_SOCKET_NAME = "/daemon.sock"


def variable(name: str) -> str:
    return posix.environ.get(name.encode(), b"").decode("utf-8", "surrogateescape")


def home() -> str:
    if path := variable("HOME"):
        return path
    import pwd

    return pwd.getpwuid(posix.getuid()).pw_dir


def _xdg(name: str, default: str) -> str:
    path = variable(name)
    return (path if path.startswith("/") else home().rstrip("/") + default).rstrip("/")


def config_home() -> str:
    return _xdg("XDG_CONFIG_HOME", "/.config")


def cache_home() -> str:
    return _xdg("XDG_CACHE_HOME", "/.cache")


def state_dir() -> str:
    return _xdg("XDG_STATE_HOME", "/.local/state") + "/agent-ways"


def claude_dir() -> str:
    return variable("CLAUDE_CONFIG_DIR") or home() + "/.claude"


def event_log() -> str:
    return state_dir() + "/events.jsonl"


def store() -> str:
    return state_dir() + "/store.sqlite3"


def daemon_log() -> str:
    return state_dir() + "/daemon.log"


def hook_log() -> str:
    return state_dir() + "/hook.log"


def run_dir() -> str:
    """Holds the lock and the record of start attempts."""
    return state_dir() + "/run"


def socket_dir() -> str:
    preferred = run_dir()
    address = (preferred + _SOCKET_NAME).encode("utf-8", "surrogateescape")
    if len(address) <= _MAX_SOCKET_BYTES:
        return preferred
    # Not TMPDIR: it differs between sessions that must find the same daemon.
    digest = int.from_bytes(address, "big") % 0xFFFFFFFFFFFFFFC5
    return f"/tmp/waysd-{posix.getuid()}-{digest:x}"


def socket() -> str:
    return socket_dir() + _SOCKET_NAME


def require_private(directory: str) -> None:
    """Refuse a directory in which someone else could have put a socket."""
    status = posix.lstat(directory)
    if status.st_uid != posix.getuid():
        raise PermissionError(f"{directory} belongs to another user; remove it")
    if status.st_mode & 0o170077 != 0o040000:
        raise PermissionError(f"{directory} is not an owner-only directory; run chmod 700 on it")


def settings_among(names: list[str], stem: str) -> list[str]:
    """`config` or `ways`, under any name that people and their editors give it. Lowest first."""
    endings = ".yml.txt", ".yaml.txt", ".yml", ".yaml"
    return [name for end in endings for name in sorted(names) if name.lower() == stem + end]
