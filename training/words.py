"""A head on stems for each bundled way. It errs otherwise than the encoder, so both are used."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from training.adapting import labels
from training.material import Row
from waysd.engine.way import Way
from waysd.matching.fused.passages import as_prompt
from waysd.matching.fused.trained import codes_of, stem_weight

_FEWEST_ROWS = 3  # that have a stem, or it is left out
_REAL_WEIGHT = 2.0
_PENALTY = 0.1
_STEPS, _RATE = 150, 0.4


def fit(rows: Sequence[Row], ways: Sequence[Way]) -> tuple[NDArray[np.uint32], Tensor, Tensor]:
    """The stems' codes in order, their weights by way, and the ways' biases."""
    rows = [row for row in rows if row.others and (row.offer or not row.by_context)]
    texts = (row.offer if row.by_context else row.prompt for row in rows)
    bags = [codes_of(as_prompt(text)[1]).tolist() for text in texts]
    counts = Counter(code for bag in bags for code in bag)
    codes = sorted(code for code, count in counts.items() if count >= _FEWEST_ROWS)
    columns = {code: column for column, code in enumerate(codes)}
    design = torch.zeros(len(rows), len(codes))
    for values, bag in zip(design, bags, strict=True):
        known = [columns[code] for code in bag if code in columns]
        values[known] = stem_weight(len(known))

    must, useful, sure = labels(rows, ways)
    sure *= torch.tensor([[_REAL_WEIGHT if row.source else 1.0] for row in rows])
    weights, biases = torch.zeros(len(codes), len(ways)), torch.full((len(ways),), -4.0)
    optimiser = torch.optim.Adam([weights, biases], lr=_RATE)
    by_row, by_stem = design.to_sparse(), design.T.to_sparse()
    for _ in range(_STEPS):
        errors = ((by_row @ weights + biases).sigmoid() - (must + useful) / 2) * sure
        weights.grad, biases.grad = by_stem @ errors + _PENALTY * weights, errors.sum(dim=0)
        optimiser.step()
    return np.array(codes, np.uint32), weights, biases
