"""Advisory locks on what is there already, so that none is left behind, however a run ends."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from waysd.base.errors import UserError


@contextmanager
def holding(path: Path, *, wait: bool) -> Iterator[None]:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
        except BlockingIOError as error:
            raise UserError(f"another run of {path} holds its lock; wait for it to end") from error
        except OSError:
            pass  # NFS locks only what is open for writing; such a suite runs unlocked
        yield
    finally:
        os.close(descriptor)
