"""Dropping lines from a log that may be written to meanwhile."""

import gzip
import io
import time
from collections.abc import Callable
from pathlib import Path

from waysd.base import files
from waysd.record import log

# A writer opens the file for each append, so it holds the old one no longer than this.
_APPEND_SECONDS = 0.05


def drop_lines(path: Path, unwanted: Callable[[bytes], bool], *, dry_run: bool = False) -> int:
    """Returns how many. It takes no lock, as a hook must never wait for one.

    A damaged archive is left as it is, since rewriting it would lose all that follows the damage.
    """
    if not path.is_file():  # a pipe would never open
        return 0
    try:
        with path.open("rb") as old:
            packed, skipped = path.suffix == ".gz", log.Skipped()
            lines = io.BytesIO(b"".join(log.blocks(path, skipped)) if packed else old.read())
            kept, dropped = bytearray(), 0
            for line in lines:
                if unwanted(line):
                    dropped += 1
                else:
                    kept += line
            if dropped and not (dry_run or skipped.damaged_files):
                _replace(path, gzip.compress(kept, 6) if packed and kept else bytes(kept), old)
            return dropped
    except FileNotFoundError:
        return 0


def _replace(path: Path, content: bytes, old: io.BufferedReader) -> None:
    if path.suffix == ".gz":
        if content:
            files.write_atomically(path, content)
        else:
            path.unlink()
        return
    files.write_atomically(path, content)
    time.sleep(_APPEND_SECONDS)
    if late := old.read():
        with path.open("ab") as new:
            new.write(late)
