"""How many threads NumPy's arithmetic takes."""

import os


def use_one_thread() -> None:
    """Before NumPy is imported. A pool spins while it waits, on cores that hooks need."""
    for name in ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"):
        os.environ[name] = "1"
