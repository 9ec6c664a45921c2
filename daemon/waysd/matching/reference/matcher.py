"""The reference matcher: alias cosine through a calibrated curve, or late interaction."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from waysd.engine.frame import Frame
from waysd.engine.scores import Score, Scores
from waysd.engine.settings import Curve
from waysd.engine.way import Way
from waysd.matching.embedding.embedder import Embedder, Vectors
from waysd.matching.logistic import sigmoid
from waysd.matching.reference import late_interaction
from waysd.matching.reference.calibration import Calibration, calibrate, committed_probes
from waysd.matching.reference.late_interaction import Standing
from waysd.matching.reference.reduction import reduce
from waysd.matching.sections import sections
from waysd.matching.text import REPLY_START

_PROMPT_BUDGET = 110
_COMMAND_BUDGET = 75
_PATH_BUDGET = 30
_BODY_WEIGHT = 0.25


@dataclass(frozen=True)
class ReferenceMatcher:
    pinned: Curve | None
    admission: str
    body_rank: str

    def stages(self, ways: Sequence[Way]) -> list[list[str]]:
        probes = () if self.pinned else committed_probes()
        return [
            [way.alias for way in ways] + [text for p in probes for text in (p.prompt, p.alias)],
            [section for way in ways for section in sections(way.body)],
        ]

    def build(
        self, ways: Sequence[Way], vectors: Mapping[str, Vectors], embedder: Embedder
    ) -> "ReferenceIndex | None":
        if not all(text in vectors for text in self.stages([])[0]):
            return None
        fitted = Calibration(self.pinned) if self.pinned else calibrate(committed_probes(), vectors)
        return ReferenceIndex(self, ways, vectors, embedder, fitted)

    def stand_in(self, way: Way, frame: Frame) -> None:
        return None


class ReferenceIndex:
    def __init__(
        self,
        options: ReferenceMatcher,
        ways: Sequence[Way],
        vectors: Mapping[str, Vectors],
        embedder: Embedder,
        calibration: Calibration,
    ) -> None:
        def matrix(texts: Sequence[str]) -> Vectors:
            rows = [vectors[text] for text in texts if text in vectors]
            return np.array(rows, np.float32).reshape(len(rows), embedder.model.dimensions)

        self._options = options
        self._embedder = embedder
        self._calibration = calibration
        self._ids = [way.id for way in ways]
        self._aliases = matrix([way.alias for way in ways])
        self._bodies = [matrix(sections(way.body)) for way in ways]
        self.summary = calibration.summary
        self.fault = calibration.fault(
            "calibration",
            "restore models/probes.json, or pin `calibration: {a: 14.1, b: -4.58}` in the settings",
        )

    def score(self, frame: Frame, eligible: Collection[str], keywords: Collection[str]) -> Scores:
        rows = [row for row, way in enumerate(self._ids) if way in eligible]
        if not rows:
            return Scores()
        if not frame.lane.is_prose:
            text = " ".join(filter(None, [frame.context, frame.command, frame.text.lower()]))
            surface = reduce(frame.path, _PATH_BUDGET) or reduce(text, _COMMAND_BUDGET)
            by_way = self._single_vector(surface, rows, blend=False)
            return Scores(by_way, "semantic:bash:en", surface, self._tokens([surface]))
        prompt = frame.text.lower()
        surface = reduce(f"{prompt}\n{frame.context[:REPLY_START]}".strip(), _PROMPT_BUDGET)
        embedded = [surface]
        by_way = self._single_vector(surface, rows, blend=self._blends(surface))
        if frame.context and (hit := [row for row in rows if self._ids[row] in keywords]):
            # Claude's reply must not drown a keyword that the prompt alone supports.
            alone = reduce(prompt, _PROMPT_BUDGET)
            embedded.append(alone)
            for way, own in self._single_vector(alone, hit, blend=self._blends(alone)).items():
                mixed = by_way[way]
                best = max(mixed.probability, own.probability)
                by_way[way] = Score(mixed.probability, best, mixed.signals)

        chunks = late_interaction.chunks_of(surface)
        if len(chunks) < 2:
            return Scores(by_way, "semantic:embedding:en", surface, self._tokens(embedded))
        chosen = {}
        for row, standing in zip(rows, self._late_interaction(chunks, rows), strict=True):
            way = self._ids[row]
            if late_interaction.fires(standing):
                chosen[way] = standing["share"]
            if single := by_way.get(way):
                by_way[way] = single._replace(signals={**single.signals, **standing})
        tokens = self._tokens(embedded + chunks)
        return Scores(by_way, "semantic:late-interaction:en", surface, tokens, chosen)

    def _tokens(self, texts: list[str]) -> int:
        return sum(len(self._embedder.token_ids(text)) for text in texts)

    def _blends(self, text: str) -> bool:
        if self._options.body_rank == "scaled-single":
            return len(late_interaction.chunks_of(text)) < 2
        return self._options.body_rank != "off"

    def _single_vector(self, text: str, rows: list[int], *, blend: bool) -> dict[str, Score]:
        curve = self._calibration.curve
        if curve is None:
            return {}
        query = self._embedder.embed([text])
        cosines = query @ self._aliases[rows].T
        blended = self._blend(cosines, query, rows) if blend else cosines
        probabilities = sigmoid(curve.a * np.maximum(blended[0], 0) + curve.b)
        return {
            self._ids[row]: Score(p, p, {"cosine": cosine, "blended": score})
            for row, p, cosine, score in zip(
                rows, probabilities.tolist(), cosines[0].tolist(), blended[0].tolist(), strict=True
            )
        }

    def _blend(self, cosines: Vectors, queries: Vectors, rows: list[int]) -> Vectors:
        divisor = 1.0 if self._options.body_rank == "on" else 1 + _BODY_WEIGHT
        blended = cosines.copy()
        for column, row in enumerate(rows):
            if len(self._bodies[row]):
                best = (queries @ self._bodies[row].T).max(axis=1)
                blended[:, column] = (cosines[:, column] + _BODY_WEIGHT * best) / divisor
        return blended

    def _late_interaction(self, chunks: list[str], rows: list[int]) -> list[Standing]:
        queries = self._embedder.embed(chunks)
        cosines = queries @ self._aliases[rows].T
        blends = self._options.body_rank in ("scaled", "on")

        def confirm(column: int, chunk: int) -> float | None:
            support = np.sort(self._bodies[rows[column]] @ queries[chunk])
            # The section that lifted a blended score may not also vouch for it.
            rank = 2 if blends and len(support) > 1 else 1
            return float(support[-rank]) if len(support) else None

        if blends:
            cosines = self._blend(cosines, queries, rows)
        return late_interaction.compete(cosines, self._options.admission, confirm)
