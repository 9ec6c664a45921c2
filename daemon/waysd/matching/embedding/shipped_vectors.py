"""Vectors that come with the package, so that a new machine need not embed the bundled ways."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from waysd.matching.embedding.embedder import Vectors

FILE = "vectors.npz"
_FORMAT_VERSION = 1
_LEVELS = 127  # a byte for each component; the length is known to be 1, so no scale is stored


def write(path: Path, vectors: Mapping[bytes, Vectors]) -> None:
    """Sorted and not compressed, so that git stores an edit as a small difference."""
    keys = sorted(vectors)
    exact = np.stack([vectors[key] for key in keys])
    rounded = np.rint(exact * (_LEVELS / np.abs(exact).max(axis=1, keepdims=True)))
    np.savez(
        path,
        allow_pickle=False,
        version=_FORMAT_VERSION,
        keys=np.array(keys, np.void),
        vectors=rounded.astype(np.int8),
    )


def read(path: Path, wanted: Mapping[bytes, str]) -> dict[str, Vectors]:
    """Of the texts, given by key, that the file has. Raises ValueError if it is of no use."""
    try:
        with path.open("rb") as file, np.load(file) as saved:
            if saved["version"] != _FORMAT_VERSION:
                raise ValueError(f"its version is {saved['version']}")
            keys = saved["keys"].tolist()
            rows = {wanted[key]: row for row, key in enumerate(keys) if key in wanted}
            if not rows:
                return {}
            found = saved["vectors"][list(rows.values())].astype(np.float32)
        found /= np.linalg.norm(found, axis=1, keepdims=True)
    except Exception as error:  # zipfile and numpy each have errors of their own
        raise ValueError(f"{path} cannot be used ({error})") from error
    # Copies, or the few that an index keeps would hold all the others in memory.
    return dict(zip(rows, map(np.copy, found), strict=True))
