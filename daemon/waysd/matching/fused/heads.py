"""What a fit has learnt about the ways of one root, and how far that moves their logits."""

import io
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from waysd.engine.way import ancestors
from waysd.matching.embedding.embedder import Vectors
from waysd.matching.fused.passages import Passage

Flags = NDArray[np.bool_]

_STEM_SLOTS = 1536  # stems are hashed, so that a fit holds no word of any prompt
_WEAKEST_RIVAL = 0.1
_FEW_MUSTS = 4
_FORMAT_VERSION = 1


class Reading(NamedTuple):
    """What the matcher makes of prompts before any fit: a row for each, a column for each way."""

    inputs: Vectors  # of the heads; not by way
    logits: Vectors
    behind: Vectors  # how far each logit is from the best eligible way's, in any root
    keyword: Flags
    eligible: Flags
    settled: Flags  # by a twin among the way's own examples, which no fit overrules

    def of_ways(self, columns: NDArray[np.intp]) -> "Reading":
        return Reading(self.inputs, *(by_way[:, columns] for by_way in self[1:]))  # type: ignore[arg-type]

    def of_prompts(self, rows: NDArray[np.intp] | slice) -> "Reading":
        return Reading._make(part[rows] for part in self)


def inputs_of(passages: Sequence[Passage], dimensions: int) -> Vectors:
    inputs = np.zeros((len(passages), dimensions + _STEM_SLOTS), np.float32)
    stems = [stem for passage in passages for stem in passage.stems]
    codes = np.array([zlib.crc32(stem.encode()) for stem in stems], np.intp)
    sizes = np.array([len(passage.stems) for passage in passages], np.intp)
    rows = np.repeat(np.arange(len(passages)), sizes)
    values = np.where(codes >> 20 & 1, 1, -1) / np.sqrt(sizes[rows])
    np.add.at(inputs, (rows, dimensions + codes % _STEM_SLOTS), values.astype(np.float32))
    inputs[:, :dimensions] = np.reshape([passage.vector for passage in passages], (-1, dimensions))
    return inputs


def lineage(ways: Sequence[str]) -> NDArray[np.intp]:
    """For each way, the columns of its ancestors, padded with -1."""
    columns = {way: column for column, way in enumerate(ways)}
    found = [[columns[a] for a in ancestors(way) if a in columns] for way in ways]
    depth = max(map(len, found)) + 1
    return np.array([above + [-1] * (depth - len(above)) for above in found], np.intp)


def features(
    reading: Reading, head: Vectors, musts: Vectors, oks: Vectors, above: NDArray[np.intp]
) -> Vectors:
    """Prompts by ways by the terms of the blend, each scaled to a few units."""
    live = head * reading.eligible
    leader = live.max(axis=1, keepdims=True, initial=_WEAKEST_RIVAL)
    padded = np.concatenate([live, np.zeros((len(live), 1), np.float32)], axis=1)
    terms = (
        np.float32(1),
        10 * head,
        10 * (head - leader),
        10 * padded[:, above].max(axis=2),
        2 * np.maximum(live, 0).sum(axis=1, keepdims=True),
        reading.logits,
        reading.logits * (musts / (musts + _FEW_MUSTS)),  # its head takes over from its text
        reading.behind,
        reading.keyword,
        np.log1p(oks),
    )
    return np.stack(np.broadcast_arrays(*terms), axis=-1, dtype=np.float32)


@dataclass(frozen=True, eq=False)
class Heads:
    model: str  # the fingerprint of the one whose vectors these weigh
    ways: tuple[str, ...]
    relevance: Vectors  # inputs by ways: a ridge regression on every label
    pull: Vectors  # inputs by ways: the same on errors that the user or judge found, in logits
    blend: Vectors  # one weight for each of the `features`
    # One value for each way.
    musts: Vectors
    oks: Vectors
    coverage: Vectors  # 0 for a way without labels, nearing 1 with many
    strength: Vectors  # below 1 where the whole of the shift would cost golden prompts

    @cached_property
    def _above(self) -> NDArray[np.intp]:
        return lineage(self.ways)

    def places(self, ways: Sequence[str]) -> NDArray[np.intp]:
        """Where each of our ways is among `ways`, or -1."""
        columns = {way: column for column, way in enumerate(ways)}
        return np.array([columns.get(way, -1) for way in self.ways], np.intp)

    def shift(self, reading: Reading, places: NDArray[np.intp]) -> Vectors:
        """What is added to the logits of a reading, in which our ways are at these `places`."""
        own, here = reading.of_ways(places), places >= 0
        shifts = np.zeros_like(reading.logits)
        shifts[:, places[here]] = self._shift(own._replace(eligible=own.eligible & here))[:, here]
        return shifts

    def _shift(self, reading: Reading) -> Vectors:
        used = np.flatnonzero(reading.inputs.any(axis=0))  # one prompt fills few slots
        inputs = reading.inputs[:, used]
        terms = features(reading, inputs @ self.relevance[used], self.musts, self.oks, self._above)
        whole = self.coverage * (terms @ self.blend) + inputs @ self.pull[used]
        return np.asarray(whole * self.strength * ~reading.settled, np.float32)

    def to_bytes(self) -> bytes:
        arrays = {field.name: np.asarray(getattr(self, field.name)) for field in fields(self)}
        for large in ("relevance", "pull"):
            arrays[large] = arrays[large].astype(np.float16)
        packed = io.BytesIO()
        np.savez_compressed(packed, allow_pickle=False, version=_FORMAT_VERSION, **arrays)
        return packed.getvalue()

    @classmethod
    def from_bytes(cls, content: bytes) -> Self | None:
        """None if it is damaged, or of another version."""
        try:
            with np.load(io.BytesIO(content)) as saved:
                if saved["version"] != _FORMAT_VERSION:
                    return None
                numbers = (saved[field.name].astype(np.float32) for field in fields(cls)[2:])
                return cls(str(saved["model"]), tuple(saved["ways"].tolist()), *numbers)
        except Exception:  # zipfile, zlib and numpy each have errors of their own
            return None
