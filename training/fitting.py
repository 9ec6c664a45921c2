"""Writes adapter.npz and bundled.npz."""

import hashlib
import random
from collections.abc import Collection
from pathlib import Path

import torch

from training import material, words
from training.adapting import Adaptation
from training.encoder import Encoder
from waysd.base import data
from waysd.learning.weights.training_set import ways_to_fit_on
from waysd.matching.embedding import model_files
from waysd.matching.embedding.embedder import Embedder
from waysd.matching.fused import trained

# The shares of a bundled way's logit, and what is taken off it so that 0.5 is the bar for nine
# right fires in ten. These and the next were chosen on the left-out folds and the golden prompts.
_MEANING, _WORDS, _SIGNALS = 0.5, 0.3, 0.23
_BAR = 0.15
# A way that few real prompts need learns to keep too quiet. So many of them halve its lift.
_RARE_LIFT, _RARE_PROMPTS = 1.0, 10


def write(sessions: Path, left_out: Collection[str], models: Path, folder: Path) -> None:
    """`models` holds the stock model."""
    torch.manual_seed(0)
    ways, (guidance, teams_rows) = ways_to_fit_on(data.BUNDLED_WAYS), material.teams()
    rows = [row for row in material.real_rows(sessions) if row.source not in left_out]
    rows += [*material.written_rows(ways), *teams_rows]
    stock = model_files.english_model()
    encoder = Encoder(stock, models)
    adaptation = Adaptation(encoder, Embedder(stock, models).token_ids, ways, guidance, rows)
    adaptation.run(random.Random(0))
    meaning, meaning_bias, gate = (each.detach() for each in adaptation.heads())
    codes, by_stem, words_bias = words.fit(rows, ways)
    needs = torch.tensor([sum(way.id in row.must for row in rows if row.source) for way in ways])
    lift = _RARE_LIFT * _RARE_PROMPTS / (_RARE_PROMPTS + needs)

    encoder.write(adapter := folder / model_files.ADAPTER)
    trained.Trained(
        adapter=hashlib.sha256(adapter.read_bytes()).hexdigest(),
        keys=tuple(map(trained.key_of, ways)),
        codes=codes,
        share=_SIGNALS,
        meaning=(_MEANING * meaning).numpy(),
        words=(_WORDS * by_stem).numpy(),
        bias=(_MEANING * meaning_bias + _WORDS * words_bias + lift - _BAR).numpy(),
        gate=gate.numpy(),
    ).write(folder / trained.FILE)
