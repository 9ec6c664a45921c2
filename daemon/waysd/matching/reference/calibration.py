"""g(s), the curve from a cosine to a probability, fitted on the committed probes."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from waysd.base import data
from waysd.base.errors import Fault
from waysd.engine.settings import Curve
from waysd.matching import logistic
from waysd.matching.embedding.embedder import Vectors

MIN_AUC = 0.70


@dataclass(frozen=True, slots=True)
class CalibrationProbe:
    """Carries its own alias, so the curve is the same whichever ways are installed."""

    prompt: str
    alias: str
    relevant: bool


@dataclass(frozen=True, slots=True)
class Calibration:
    curve: Curve | None  # None: the fit was rejected
    auc: float | None = None  # None: the settings pinned the curve

    @property
    def summary(self) -> dict[str, object]:
        return {"calibration": {**(self.curve.model_dump() if self.curve else {}), "auc": self.auc}}

    def fault(self, name: str, remedy: str) -> Fault | None:
        if self.curve:
            return None
        needs = f"it needs a rising curve and an AUC of {MIN_AUC}; the AUC is {self.auc:.2f}"
        return Fault(f"the {name} was rejected ({needs})", remedy)


@cache
def committed_probes() -> tuple[CalibrationProbe, ...]:
    topics = json.loads((data.MODELS / "probes.json").read_bytes())["topics"]
    probes = []
    for topic in topics:
        probes += [
            CalibrationProbe(prompt.lower(), topic["alias"], False)
            for prompt in topic["irrelevant"]
        ]
        # A request also meets every other way, and that is where most wrong fires come from.
        probes += [
            CalibrationProbe(prompt.lower(), other["alias"], other is topic)
            for prompt in topic["relevant"]
            for other in topics
        ]
    return tuple(probes)


def calibrate(probes: Sequence[CalibrationProbe], vectors: Mapping[str, Vectors]) -> Calibration:
    cosines = np.array([max(float(vectors[p.prompt] @ vectors[p.alias]), 0.0) for p in probes])
    relevant = np.array([probe.relevant for probe in probes])
    gaps = cosines[relevant][:, None] - cosines[~relevant][None, :]
    auc = float(np.mean((gaps > 0) + 0.5 * (gaps == 0)))
    # The slight penalty keeps the slope finite if the probes separate perfectly.
    a, b = logistic.fit(cosines[:, None], relevant.astype(float), penalty=1e-3)
    return Calibration(Curve(a=a, b=b) if a > 0 and auc >= MIN_AUC else None, auc)
