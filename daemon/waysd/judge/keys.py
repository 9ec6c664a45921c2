"""API keys: one owner-only file each, read for every call. Never taken from the environment."""

import os
import re
import stat
from pathlib import Path

from hookclient import paths
from waysd.base import files
from waysd.base.errors import FormatError, UserError
from waysd.base.reading import FileWatch
from waysd.judge.presets import CLAUDE_CODE
from waysd.judge.question import JudgeError
from waysd.judge.settings import JudgeSetup

# Anything else would be refused as a header, by an error that quotes it.
_KEY = re.compile(r"[!-~]{1,4096}")


def key_file(name: str) -> Path:
    return Path(paths.config_home(), "agent-ways/keys", name)


def read_key(setup: JudgeSetup) -> str:
    """Empty if there is none and none is needed. Raises JudgeError."""
    profile, path = setup.profile, key_file(setup.key_name)
    if profile.provider == CLAUDE_CODE:
        return ""
    try:
        status = path.stat()
        if status.st_uid != os.getuid() or stat.S_IMODE(status.st_mode) & 0o077:
            raise JudgeError("key: others can use the key file; run chmod 600 on it")
        key = FileWatch().read(str(path)).strip()
    except FileNotFoundError:
        if setup.needs_key:
            raise JudgeError(
                f"no_key: there is no key; run `ways judge key {setup.key_name}`"
            ) from None
        return ""
    except (OSError, FormatError):
        raise JudgeError("key: the key file cannot be read") from None
    if not _KEY.fullmatch(key):
        raise JudgeError("key: the key file must hold one key and nothing else")
    if not (profile.base_url.lower().startswith("https:") or profile.is_loopback):
        raise JudgeError("key: a key is not sent to another machine over plain http")
    return key


def write_key(name: str, key: str) -> Path:
    if not _KEY.fullmatch(key):
        raise UserError("a key is one word of printable ASCII; nothing was stored")
    path = key_file(name)
    path.parent.mkdir(0o700, parents=True, exist_ok=True)
    if path.exists():
        path.chmod(0o600)  # the new file takes the old one's permissions
    files.write_atomically(path, key.encode() + b"\n")
    return path
