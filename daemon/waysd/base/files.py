"""Writing files that must never be left half written."""

import fcntl
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from hookclient import paths, process
from waysd.base import text
from waysd.base.errors import UserError


def write_atomically(path: Path, content: bytes, *, private: bool = True) -> None:
    """Replace a file whole, through any symlink, keeping its permissions.

    A new file is its owner's alone if `private`, and otherwise as the umask has it.
    """
    target = path.resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    temporary = target.with_name(f".{target.name}.{os.urandom(4).hex()}")
    mode = 0o600 if private or target.exists() else 0o666
    descriptor = os.open(temporary, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode)
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.write(content)
            file.flush()
            os.fsync(descriptor)
        if target.exists():
            os.chmod(temporary, target.stat().st_mode & 0o777)
        os.replace(temporary, target)
    except BaseException:
        os.unlink(temporary)
        raise


def read_versioned(path: Path, version: int) -> dict[str, Any]:
    """Read one of our JSON files. A missing one is empty."""
    try:
        content = json.loads(text.decode(path.read_bytes()))
    except FileNotFoundError:
        return {}
    except ValueError as error:
        raise UserError(f"{path} is not valid JSON ({error}); mend or remove it") from error
    if not isinstance(content, dict) or content.pop("version", None) != version:
        raise UserError(f"{path} is not in format version {version}; upgrade, or remove it")
    return content


def write_versioned(path: Path, version: int, content: dict[str, Any]) -> None:
    write_atomically(path, json.dumps({"version": version, **content}, indent=2).encode() + b"\n")


@contextmanager
def exclusive_edit(name: str = "edit") -> Iterator[None]:
    """Keep two commands from reading and rewriting the same file at once."""
    process.make_private_dir(paths.run_dir())
    with process.open_log(f"{paths.run_dir()}/{name}.lock") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield
