"""Low-rank changes to the English model's matrices, trained for matching ways."""

import hashlib
import io
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from waysd.matching.embedding.model_files import ModelUnavailableError

_FORMAT_VERSION = 1
_REMEDY = "reinstall the package, or set `matcher: reference`"


@dataclass(frozen=True)
class Change:
    """The matrix becomes itself plus `down @ up`."""

    offset: int  # of its numbers in the model's file
    down: NDArray[np.float16]
    up: NDArray[np.float16]


@dataclass(frozen=True)
class Adapter:
    path: Path
    sha256: str
    changes: dict[str, Change]  # by the matrix's name

    @classmethod
    def read(cls, path: Path, model_sha256: str) -> "Adapter":
        try:
            content = path.read_bytes()
            with np.load(io.BytesIO(content)) as saved:
                if saved["version"] != _FORMAT_VERSION:
                    raise ValueError(f"its version is {saved['version']}")
                if str(saved["model"]) != model_sha256:
                    raise ValueError("it was trained for another model")
                places = zip(saved["names"].tolist(), saved["offsets"].tolist(), strict=True)
                changes = {
                    name: Change(offset, saved[f"down{at}"], saved[f"up{at}"])
                    for at, (name, offset) in enumerate(places)
                }
        except Exception as error:  # zipfile, zlib and numpy each have errors of their own
            raise unusable(path, error) from error
        return cls(path, hashlib.sha256(content).hexdigest(), changes)

    def check(self, offsets: dict[str, int]) -> None:
        """`offsets` are those of the model's matrices."""
        for name, change in self.changes.items():
            if offsets.get(name) != change.offset:
                raise unusable(self.path, f"the model has no {name} at byte {change.offset}")

    def merge(self, name: str, matrix: NDArray[np.float32]) -> None:
        change = self.changes[name]
        try:
            difference = change.down.astype(np.float32) @ change.up.astype(np.float32)
        except ValueError:
            difference = np.empty(0, np.float32)
        if difference.shape != matrix.shape or not np.isfinite(difference).all():
            raise unusable(self.path, f"its numbers do not fit {name}")
        matrix += difference


def unusable(path: Path, why: str | Exception) -> ModelUnavailableError:
    """Of the adapter, or of a file that was trained with it."""
    why = "it is missing" if isinstance(why, FileNotFoundError) else why
    return ModelUnavailableError(f"the trained file {path} cannot be used ({why})", _REMEDY)
