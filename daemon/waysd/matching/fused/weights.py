"""The logistic model's weights. They know signals, and no way."""

import json
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from waysd.base import data

SHIPPED = data.MODELS / "fused.json"
SIGNALS = (
    "meaning",
    "words",
    "surprise",
    "name",
    "off_topic",
    "head",
    "head_margin",
    "head_family",
    "ordinariness",
    "examples",
    "examples_centre",
    "examples_off_topic",
    "superseded_meaning",
    "superseded_words",
    "relevant_twin",
    "irrelevant_twin",
)
_FORMAT_VERSION = 1


@dataclass(frozen=True)
class Weights:
    values: tuple[float, ...]  # in the order of SIGNALS
    bias: float

    def write(self, path: Path) -> None:
        named = {name: round(value, 4) for name, value in zip(SIGNALS, self.values, strict=True)}
        content = {"version": _FORMAT_VERSION, "weights": named, "bias": round(self.bias, 4)}
        path.write_text(json.dumps(content, indent=2) + "\n", encoding="utf-8")


@cache
def shipped_weights() -> Weights:
    content = json.loads(SHIPPED.read_bytes())
    return Weights(tuple(content["weights"][name] for name in SIGNALS), content["bias"])
