"""The multilingual lane: one vector of a prompt, against each way's English and local aliases."""

import json
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from waysd.base import data
from waysd.engine.frame import Frame
from waysd.engine.scores import Score, Scores
from waysd.engine.way import Way, ancestors
from waysd.matching import logistic
from waysd.matching.aliases import Aliases
from waysd.matching.embedding.embedder import Embedder, Vectors
from waysd.matching.language import is_foreign
from waysd.matching.logistic import Floats, sigmoid
from waysd.matching.reference.calibration import Calibration, CalibrationProbe, calibrate
from waysd.matching.reference.reduction import reduce, size
from waysd.matching.shell.programs import verbs_of
from waysd.matching.text import REPLY_START, collapse, mask

_PROMPT_BUDGET = 110
_COMMAND_BUDGET = 75
_EDGE_BUDGET = 50  # kept of each end of a long request
_EDGE_CHARACTERS = 3_000
# A way must beat its best rival and "no way at all" together. Each way is one more chance of a
# wrong fire, so beyond this many the odds of "no way" grow with their number.
_FEW_WAYS = 25


@dataclass(frozen=True, slots=True)
class _Topic:
    aliases: tuple[str, str]  # in English, and in the language of the prompts
    relevant: tuple[str, ...]
    irrelevant: tuple[str, ...]


@cache
def _topics_by_language() -> list[list[_Topic]]:
    """All languages make one fit: each has too few probes, and the rest have none."""
    found: dict[str, list[_Topic]] = {}
    for topic in json.loads((data.MODELS / "probes-multi.json").read_bytes())["topics"]:
        for language, own in topic["languages"].items():
            prompts = (tuple(map(str.lower, own[kind])) for kind in ("relevant", "irrelevant"))
            found.setdefault(language, []).append(_Topic((topic["alias"], own["alias"]), *prompts))
    return list(found.values())


def _pairs(topics: list[_Topic]) -> list[tuple[str, int, bool]]:
    """Prompt, topic and label. As in the English probes, a request also meets every other topic."""
    pairs = []
    for at, topic in enumerate(topics):
        pairs += [(prompt, at, False) for prompt in topic.irrelevant]
        pairs += [(p, other, other == at) for p in topic.relevant for other in range(len(topics))]
    return pairs


def probe_texts() -> list[str]:
    return [
        text
        for topics in _topics_by_language()
        for topic in topics
        for text in (*topic.aliases, *topic.relevant, *topic.irrelevant)
    ]


def fit_curve(vectors: Mapping[str, Vectors]) -> Calibration:
    """On the best alias's cosine alone."""

    def nearest(prompt: str, topic: _Topic) -> str:
        return max(topic.aliases, key=lambda alias: float(vectors[alias] @ vectors[prompt]))

    probes = [
        CalibrationProbe(prompt, nearest(prompt, topics[at]), relevant)
        for topics in _topics_by_language()
        for prompt, at, relevant in _pairs(topics)
    ]
    return calibrate(probes, vectors)


def fit_weights(vectors: Mapping[str, Vectors], *, translated: bool) -> Floats:
    """Of the cosine and of the shared words, then the intercept.

    A way with only its English alias needs a fit of its own: that it shares no word says little.
    """
    signals, labels = [], []
    for topics in _topics_by_language():
        aliases = Aliases([topic.aliases[: 2 if translated else 1] for topic in topics], vectors)
        for prompt, at, relevant in _pairs(topics):
            signals.append([aliases.cosines(vectors[prompt])[at], aliases.overlaps(prompt)[at]])
            labels.append(relevant)
    return logistic.fit(np.array(signals), np.array(labels, np.float64), penalty=1e-3)


@dataclass(frozen=True)
class MultilingualMatcher:
    language: str
    selective: bool  # one way or none, in place of every way that is near enough

    def aliases(self, way: Way) -> list[str]:
        """English first. `pt` and `pt-BR` take each other's, as they are better than none."""
        base = _base(self.language)
        local = [alias for language, alias in way.locales if _base(language) == base]
        return [alias for alias in (way.alias, *local) if alias]

    def stages(self, ways: Sequence[Way]) -> list[list[str]]:
        return [
            [way.alias for way in ways if way.alias] + probe_texts(),
            [alias for way in ways for alias in self.aliases(way) if alias != way.alias],
        ]

    def build(
        self, ways: Sequence[Way], vectors: Mapping[str, Vectors], embedder: Embedder
    ) -> "MultilingualIndex | None":
        ready = {way.id: [a for a in self.aliases(way) if a in vectors] for way in ways}
        ready = {way: aliases for way, aliases in ready.items() if aliases}
        if not ready or not all(text in vectors for text in probe_texts()):
            return None
        return MultilingualIndex(self, ready, vectors, embedder)

    def stand_in(self, way: Way, frame: Frame) -> None:
        return None


class MultilingualIndex:
    def __init__(
        self,
        options: MultilingualMatcher,
        aliases: Mapping[str, Sequence[str]],
        vectors: Mapping[str, Vectors],
        embedder: Embedder,
    ) -> None:
        self._embedder = embedder
        self._ids = list(aliases)
        self._aliases = Aliases(list(aliases.values()), vectors)
        calibration = fit_curve(vectors)
        self._curve = curve = calibration.curve
        translated = [len(own) > 1 for own in aliases.values()]
        self._weights: Floats | None = None  # a row for each way
        if options.selective and curve:
            fits = {kind: fit_weights(vectors, translated=kind) for kind in set(translated)}
            self._weights = np.stack([fits[kind] for kind in translated])
        self.summary = {
            "language": options.language,
            "translated": sum(translated),
            **calibration.summary,
        }
        self.fault = calibration.fault(
            "multilingual calibration",
            "name a model that knows several languages, or restore models/probes-multi.json",
        )

    def score(self, frame: Frame, eligible: Collection[str], keywords: Collection[str]) -> Scores:
        ways = self._ids  # a muted way stays a rival, or its neighbours would get its prompts
        if self._curve is None or not any(way in eligible for way in ways):
            return Scores()
        surface = _whole(frame, keywords) if self._weights is None else _request(frame)
        token_ids = self._embedder.token_ids(surface)
        cosines = self._aliases.cosines(self._embedder.embed_ids(token_ids))
        signals = {"cosine": cosines}
        if self._weights is None:
            alone = final = sigmoid(self._curve.a * np.maximum(cosines, 0) + self._curve.b)
        else:
            signals["words"] = words = self._aliases.overlaps(surface)
            by_cosine, by_words, bias = self._weights.T
            logits = by_cosine * cosines + by_words * words + bias
            silence = np.log(max(len(ways) / _FEW_WAYS, 1))
            rivals = _best_rivals(ways, logits)
            signals["rival"] = sigmoid(rivals)
            # A keyword has picked its way already, so rivals do not count against its floor.
            alone, final = sigmoid(logits), sigmoid(logits - np.logaddexp(silence, rivals))
        columns = {name: values.tolist() for name, values in signals.items()}
        by_way = {
            way: Score(p, floor, {name: values[at] for name, values in columns.items()})
            for at, (way, p, floor) in enumerate(
                zip(ways, final.tolist(), alone.tolist(), strict=True)
            )
            if way in eligible
        }
        trigger = "semantic:embedding:multi" if frame.lane.is_prose else "semantic:bash:multi"
        return Scores(by_way, trigger, surface, len(token_ids))


def _base(language: str) -> str:
    return language.lower().replace("_", "-").partition("-")[0]


def _best_rivals(ways: Sequence[str], logits: Floats) -> Floats:
    """A way's ancestors are no rivals: they share its words, and would leave both silent."""
    order = np.argsort(-logits).tolist()
    rivals = np.full(len(ways), -np.inf)
    for at, way in enumerate(ways):
        own = {way, *ancestors(way)}
        rivals[at] = next((logits[other] for other in order if ways[other] not in own), -np.inf)
    return rivals


def _whole(frame: Frame, keywords: Collection[str]) -> str:
    """The text as the reference matcher prepares it."""
    if frame.lane.rules.subject == "command":
        text = " ".join(filter(None, [frame.context, frame.command, frame.text.lower()]))
        return reduce(text, _COMMAND_BUDGET)
    # There is only one embedding, and Claude's reply must not drown a keyword.
    context = "" if keywords else frame.context[:REPLY_START]
    return reduce(f"{frame.text.lower()}\n{context}".strip(), _PROMPT_BUDGET)


def _request(frame: Frame) -> str:
    """What the user wrote: among pasted code and logs, that is the lines that are not English."""
    text = frame.text
    if len(text) > 2 * _EDGE_CHARACTERS:
        text = f"{text[:_EDGE_CHARACTERS]}\n{text[-_EDGE_CHARACTERS:]}"
    if frame.lane.rules.subject == "command":
        text = f"{text} {verbs_of(frame.command)}"
    else:
        lines = mask(text).splitlines()
        text = " ".join([line for line in lines if is_foreign(line)] or lines)
    text = collapse(text).lower()
    if size(text) <= 2 * _EDGE_BUDGET:
        return text
    edge = len(text) * _EDGE_BUDGET // size(text)
    return f"{text[:edge]} {text[-edge:]}"
