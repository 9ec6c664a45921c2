"""Writes fused.json and sections.json, for the encoder in force. It needs no torch."""

import json
import tempfile
from collections.abc import Collection
from pathlib import Path

from training import material, sections
from waysd.learning.weights import fitting, training_set
from waysd.matching.embedding import model_files
from waysd.matching.embedding.embedder import Embedder
from waysd.matching.fused.weights import SHIPPED as FUSED
from waysd.matching.guidance.weights import SHIPPED as SECTIONS
from waysd.workspace.settings.layers import read_settings

_OPENING = 100  # characters, by which a prompt is known in two sets that cut it differently


def write(data: Path, left_out: Collection[str], folder: Path) -> None:
    model, models = model_files.chosen("en", read_settings())
    pairs = gather(data, left_out)
    fitting.fit(pairs).fitted_with(model).write(folder / FUSED.name)

    teams = sorted(file.parent for file in data.glob("own-guidance/*/turns.jsonl"))
    kept = [team for team in teams if team.name not in {Path(it).name for it in left_out}]
    sections.fit(kept, Embedder(model, models)).write(folder / SECTIONS.name)


def gather(data: Path, left_out: Collection[str] = ()) -> training_set.TrainingSet:
    # The encoder knows the prompts that it was trained on too well, and would be trusted too much.
    known = {row["prompt"][:_OPENING] for row in material.read(data / material.SESSIONS)}
    rows = [
        row
        for row in material.read(data / "traffic/prompts.jsonl")
        if row["source"] not in left_out and row["prompt"][:_OPENING] not in known
    ]
    with tempfile.TemporaryDirectory() as scratch:
        prompts = Path(scratch, "prompts.jsonl")
        prompts.write_text("\n".join(map(json.dumps, rows)))
        return training_set.gather(data / "peer-ways", prompts, data / "peer-ways-examples.jsonl")
