"""Has glibc return freed memory. Left alone, it keeps all that loading and indexing ever took."""

import ctypes
import os
import platform

_M_ARENA_MAX = -8
_GLIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None


def use_one_heap() -> None:
    """Before any thread starts, and before numpy is imported.

    Each thread would get a heap whose end is never trimmed, and huge pages would fill in the gaps.
    """
    os.environ["NUMPY_MADVISE_HUGEPAGE"] = "0"
    if _GLIBC:
        _GLIBC.mallopt(_M_ARENA_MAX, 1)


def give_back() -> None:
    if _GLIBC:
        _GLIBC.malloc_trim(0)
