"""What was trained along with the encoder: a head for each bundled way, and one for go-aheads."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cache
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

from waysd.base import data
from waysd.engine.way import Way, digest_of
from waysd.matching.embedding.adapter import unusable
from waysd.matching.embedding.embedder import Vectors
from waysd.matching.embedding.model_files import Model
from waysd.matching.fused.passages import Passage, vectors_of
from waysd.matching.logistic import sigmoid

FILE = "bundled.npz"
_FORMAT_VERSION = 1
_TRAILING = 0.3  # of a head's gap to the best one, taken off again: the second guess is often wrong


def key_of(way: Way) -> str:
    """A copy of a bundled way keeps its head for as long as it says that it is about the same."""
    return digest_of(f"{way.id}\n{way.alias}")


def codes_of(stems: Sequence[str]) -> NDArray[np.uint32]:
    """Stems are hashed, so that the file holds no word of any prompt."""
    return np.array([zlib.crc32(stem.encode()) for stem in stems], np.uint32)


def stem_weight(known: int) -> float:
    return float((known + 2) ** -0.5)


@dataclass(frozen=True, eq=False)
class Trained:
    """A way's logit is its two heads, its bias, and a share of what the other signals make it."""

    adapter: str  # the checksum of the one whose vectors these weigh
    keys: tuple[str, ...]
    codes: NDArray[np.uint32]  # sorted
    share: float
    meaning: Vectors  # dimensions by ways
    words: Vectors  # codes by ways
    bias: Vectors
    gate: Vectors  # one for each dimension, then a bias

    def places(self, ways: Sequence[Way]) -> NDArray[np.intp]:
        """Of each way's head, or -1."""
        columns = {key: column for column, key in enumerate(self.keys)}
        return np.array([columns.get(key_of(way), -1) for way in ways], np.intp)

    def shift(
        self, prompts: Sequence[Passage], logits: Vectors, places: NDArray[np.intp]
    ) -> Vectors:
        """What is added to `logits`, which are prompts by the ways that have these `places`."""
        heads = vectors_of(prompts) @ self.meaning + self.bias
        for row, prompt in zip(heads, prompts, strict=True):
            codes = codes_of(prompt.stems)
            nearest = self.codes.searchsorted(codes) % len(self.codes)
            known = nearest[self.codes[nearest] == codes]
            row += self.words[known].sum(axis=0) * stem_weight(len(known))
        heads -= _TRAILING * (heads.max(axis=1, keepdims=True) - heads)
        shift = heads[:, places] + (self.share - 1) * logits
        return np.asarray(shift * (places >= 0), np.float32)

    def go_ahead(self, vector: Vectors) -> float:
        """The chance that a short prompt sets off what the last reply offered."""
        return float(sigmoid(vector @ self.gate[:-1] + self.gate[-1]))

    def write(self, path: Path) -> None:
        arrays = {field.name: np.asarray(getattr(self, field.name)) for field in fields(self)}
        arrays["words"] = arrays["words"].astype(np.float16)
        np.savez_compressed(path, allow_pickle=False, version=_FORMAT_VERSION, **arrays)

    @classmethod
    def read(cls, path: Path) -> Self:
        with path.open("rb") as file, np.load(file) as saved:
            if saved["version"] != _FORMAT_VERSION:
                raise ValueError(f"its version is {saved['version']}")
            named = str(saved["adapter"]), tuple(saved["keys"].tolist()), saved["codes"]
            numbers = (saved[field.name].astype(np.float32) for field in fields(cls)[4:])
            return cls(*named, float(saved["share"]), *numbers)


@cache
def trained_with(model: Model) -> Trained | None:
    """None for a model with no adapter. Raises ModelUnavailableError."""
    if not model.adapter:
        return None
    path = data.fitted(FILE)
    try:
        trained = Trained.read(path)
    except Exception as error:  # zipfile, zlib and numpy each have errors of their own
        raise unusable(path, error) from error
    if trained.adapter == model.adapter_sha256:
        return trained
    if path.parent != model.adapter.parent:  # an adapter that is being tried without heads
        return None
    raise unusable(path, f"it was not trained with {model.adapter}")
