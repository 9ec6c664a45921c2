"""The logistic model's weights. They know signals, and no way."""

import json
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from waysd.base import data
from waysd.matching.embedding.model_files import Model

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
    model: str = ""  # the embedding model that they were fitted with, if that is known
    revision: str = ""

    def fitted_with(self, model: Model) -> "Weights":
        return replace(self, model=model.repository or model.name, revision=model.revision)

    def mismatch(self, model: Model) -> str:
        """What health says if they were fitted with another model."""
        used = self.fitted_with(model)
        if self.model in ("", used.model) and self.revision in ("", used.revision):
            return ""
        fitted, given = (f"{each.model}@{each.revision}".strip("@") for each in (self, used))
        return (
            f"the weights were fitted with {fitted}, not {given}; "
            "set `matcher: reference`, or refit them with `ways tune weights`"
        )

    def write(self, path: Path) -> None:
        named = {name: round(value, 4) for name, value in zip(SIGNALS, self.values, strict=True)}
        origin = {"model": self.model, "revision": self.revision} if self.model else {}
        content = {"version": _FORMAT_VERSION, **origin, "weights": named}
        content["bias"] = round(self.bias, 4)
        path.write_text(json.dumps(content, indent=2) + "\n", encoding="utf-8")


@cache
def shipped_weights() -> Weights:
    content = json.loads(data.fitted(SHIPPED.name).read_bytes())
    values = tuple(content["weights"][name] for name in SIGNALS)
    return Weights(values, content["bias"], content.get("model", ""), content.get("revision", ""))
