"""One root's labels as a table of prompts by ways, with contradictions settled."""

import math
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from waysd.matching.fused.heads import Flags
from waysd.record.labels import Label, Labeller, Need, by_authority

_CODES = {Need.NO: 1, Need.OK: 2, Need.MUST: 3}  # 0: nobody has said
_FOLDS = 12
_FEWEST_GROUPS = 5


@dataclass(frozen=True)
class Sheet:
    codes: NDArray[np.int8]
    rank: NDArray[np.int8]  # of the source whose word stands

    @property
    def known(self) -> Flags:
        return self.codes > 0

    @property
    def labelled(self) -> Flags:
        """By prompt."""
        return np.asarray(self.known.any(axis=1))

    def by_source(self, values: Mapping[Labeller, float]) -> NDArray[np.float32]:
        """For each pair, the value of the source whose word stands, or 0."""
        return np.array([0, *(values.get(source, 0) for source in Labeller)], np.float32)[self.rank]

    def says(self, need: Need) -> Flags:
        return np.asarray(self.codes == _CODES[need])


def fill(
    labels: Iterable[Label],
    prompts: Sequence[str],
    ways: Sequence[str],
    rosters: Mapping[str, Sequence[str]],
) -> Sheet:
    """Labels of other prompts, and of ways that are gone, are left out."""
    rows = {prompt: row for row, prompt in enumerate(prompts)}
    single = {way: column for column, way in enumerate(ways)}
    columns: dict[str, int | NDArray[np.intp]] = {
        name: np.array([single[way] for way in listed if way in single], np.intp)
        for name, listed in rosters.items()
    }
    columns |= single
    codes, rank = np.zeros((2, len(prompts), len(ways)), np.int8)
    for label in by_authority(labels):
        if label.prompt in rows and label.way in columns:
            cells = rows[label.prompt], columns[label.way]
            codes[cells], rank[cells] = _CODES[label.need], label.source.rank
    return Sheet(codes, rank)


def folds(labels: Iterable[Label], prompts: Sequence[str]) -> list[NDArray[np.intp]]:
    """Rows to hold back together. One session's prompts would give each other away."""
    batch = {label.prompt: label.batch or label.session for label in labels}
    sizes = Counter(batch[prompt] for prompt in prompts)
    groups = defaultdict(list)
    for row, prompt in enumerate(prompts):
        name = batch[prompt]
        pieces = math.ceil(sizes[name] * _FEWEST_GROUPS / len(prompts)) if name else len(prompts)
        groups[name, zlib.crc32(prompt.lower().encode()) % pieces].append(row)
    dealt: list[list[int]] = [[] for _ in range(_FOLDS)]
    for group in sorted(groups.values(), key=len, reverse=True):
        min(dealt, key=len).extend(group)
    return [np.array(rows, np.intp) for rows in dealt if rows]
