"""The logistic models that turn a section's signals into a score. They know no repository."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from waysd.base import data

SHIPPED = data.MODELS / "sections.json"
MOMENTS = ("prompt", "file", "command")
SIGNALS = (
    "meaning",  # these three are of the turn's prompt, on its calls too
    "meaning_lead",
    "prompt_words",
    "words",
    "all_words",
    "heading",
    "path",
    "identifiers",
    "command",
    "any_command",
    "command_in_heading",
    "before_commit",
    "folder_in_heading",
    "demands",
    "size",
    "sections",
    "edit",
)
BIAS = "bias"
_FORMAT_VERSION = 1


@dataclass(frozen=True)
class Weights:
    by_moment: Mapping[str, Mapping[str, float]]  # each of SIGNALS, and BIAS

    def write(self, path: Path) -> None:
        content = {"version": _FORMAT_VERSION, "weights": self.by_moment}
        path.write_text(json.dumps(content, indent=2) + "\n", encoding="utf-8")


@cache
def weights_in_force() -> Weights:
    return Weights(json.loads(data.fitted(SHIPPED.name).read_bytes())["weights"])
