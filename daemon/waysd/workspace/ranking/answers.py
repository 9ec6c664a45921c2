"""Answers a command's questions, in the daemon and in the command's own process alike."""

import math
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from dataclasses import asdict, replace
from functools import cache
from typing import Any

import numpy as np
from pydantic import ValidationError

from waysd.base.errors import UserError
from waysd.base.redaction import clean
from waysd.corpus.sources import IMPORTED
from waysd.engine.decision import Outcome
from waysd.engine.evidence import Evidence
from waysd.engine.frame import Frame, Lane
from waysd.engine.settings import Settings
from waysd.engine.way import Way
from waysd.matching.embedding.vector_cache import VectorCache
from waysd.matching.fused.matcher import LEARNT, TRAINED, FusedMatcher
from waysd.matching.fused.weights import SIGNALS, Weights
from waysd.matching.reference.late_interaction import chunks_of
from waysd.workspace.go_ahead import GO_AHEAD
from waysd.workspace.indexer import IndexJob
from waysd.workspace.library import Library
from waysd.workspace.ranking.fresh import evidence_for, first_decisions, ranking_of
from waysd.workspace.ranking.overlay import overlaid
from waysd.workspace.ranking.playing import first_speech
from waysd.workspace.ranking.values import Row, Speech, Step, Target, WayInfo
from waysd.workspace.switches import Silence
from waysd.workspace.variant import Variant
from waysd.workspace.workspace import AGENT, Workspace, indexing_progress

_KEPT_OVERLAYS = 4


def _fired_at(evidence: Evidence, settings: Settings, bars: Sequence[float]) -> list[list[str]]:
    """The ways that fire at each bar.

    A higher bar only takes matches away, so two bars with the same matches settle all those
    between them.
    """

    @cache
    def matches(bar: float) -> list[tuple[str, bool, bool]]:
        at_bar = settings.model_copy(update={"semantic_fire_probability": bar})
        return [
            (way, decision.shown, decision.needs_parent)
            for way, decision in first_decisions(evidence, at_bar).items()
            if decision.outcome is not Outcome.NEAR_MISS
        ]

    def over(rising: list[float]) -> dict[float, list[str]]:
        if matches(rising[0]) == matches(rising[-1]):
            return {bar: [way for way, shown, _ in matches(rising[0]) if shown] for bar in rising}
        half = len(rising) // 2
        return over(rising[:half]) | over(rising[half:])

    found = over(sorted(set(bars))) if bars else {}
    return [found[bar] for bar in bars]


class Answerer:
    def __init__(self, library: Library) -> None:
        self._library = library
        # An index lasts only while something holds it, and the library knows nothing of these.
        self._overlaid: deque[Workspace] = deque(maxlen=_KEPT_OVERLAYS)

    def answer(self, request: Mapping[str, Any]) -> dict[str, Any]:
        """The `answer`, or how far `indexing` has got."""
        workspace = self._workspace(target_of(request), request["claude_dir"])
        if request["question"] == "listing":
            return {"answer": _catalog(workspace)}
        if request["question"] == "play":
            return {"answer": asdict(_play(workspace, **request["arguments"]))}
        if progress := indexing_progress(workspace):
            return {"indexing": progress}
        return {"answer": _QUESTIONS[request["question"]](workspace, **request["arguments"])}

    def _workspace(self, target: Target, claude_dir: str) -> Workspace:
        try:
            workspace = self._library.workspace(target.project, claude_dir, target.variant)
        except ValidationError as error:
            first = error.errors()[0]
            raise UserError(f"`{first['loc'][0]}` cannot be set so: {first['msg']}") from None
        if not target.taught:
            workspace = replace(workspace, learnt=Workspace.learnt)  # the default: nothing
        if target.files:
            workspace = overlaid(workspace, target.files)
            if not any(kept.job is workspace.job for kept in list(self._overlaid)):
                self._overlaid.append(workspace)
        if not target.unconditional:
            return workspace
        ways = {
            way.id: replace(way, scope=AGENT, when_project="", when_file_exists="")
            for way in workspace.corpus.ways.values()
        }
        return replace(workspace, corpus=replace(workspace.corpus, ways=ways))


def target_of(request: Mapping[str, Any]) -> Target:
    def frozen(value: Any) -> Any:
        return tuple(map(frozen, value)) if isinstance(value, list | tuple) else value

    fields = {name: frozen(value) for name, value in request["target"].items()}
    variant = Variant(**{name: frozen(value) for name, value in fields.pop("variant").items()})
    return Target(variant=variant, **fields)


def _jobs(workspace: Workspace) -> dict[str, IndexJob]:
    return {
        name: job
        for name, job in (("en", workspace.job), ("multi", workspace.multilingual_job))
        if job
    }


def _eligible(workspace: Workspace) -> set[str]:
    return {way.id for way in workspace.examine(Frame(Lane.STATE), Silence()).ways}


def _catalog(workspace: Workspace) -> dict[str, Any]:
    eligible = _eligible(workspace)
    return {
        "ways": [asdict(_info(way, way.id in eligible)) for way in workspace.corpus.ways.values()],
        "folders": [scan.root.path for scan in workspace.scans if scan.root.name not in IMPORTED],
        "settings": workspace.settings.model_dump(mode="json")
        | {"reads_bash_as_prose": workspace.settings.reads_bash_as_prose},
        "models": {
            lane: {"name": job.indexer.model.name, **(job.index.summary if job.index else {})}
            for lane, job in _jobs(workspace).items()
        },
        "problems": [
            f"{problem.file}:{problem.line}: {problem.message}"
            for problem in workspace.problems()
            if not problem.is_warning
        ],
    }


def _info(way: Way, eligible: bool) -> WayInfo:
    patterns = {name: getattr(way, name) for name in ("pattern", "commands", "files", "tool_name")}
    triggers = {name: pattern.source for name, pattern in patterns.items() if pattern}
    return WayInfo(
        id=way.id,
        kind=way.kind.value,
        root=way.root.name,
        path=way.path,
        description=way.description,
        vocabulary=way.vocabulary,
        alias=way.alias,
        locales=dict(way.locales),
        examples={example.prompt: example.relevant for example in way.examples},
        triggers=triggers | ({"trigger": way.state_trigger.value} if way.state_trigger else {}),
        eligible=eligible,
        pattern_strict=way.pattern_strict,
        is_rule=bool(way.rule),
    )


def _play(workspace: Workspace, way_id: str, steps: list[dict[str, Any]], branch: str) -> Speech:
    if way_id not in _eligible(workspace):
        return Speech(obstacle="it is switched off, or its `scope` or `when` leaves it out")
    way, story = workspace.corpus.ways[way_id], [Step(**each) for each in steps]
    return first_speech(way, story, branch, hears_reads=way_id in workspace.read_ways)


def _rank(
    workspace: Workspace, frames: Sequence[dict[str, Any]], explain: bool, bars: Sequence[float]
) -> list[dict[str, Any]]:
    settings = workspace.settings
    answers = []
    for fields in frames:
        typed: dict[str, Any] = {"lane": Lane(fields["lane"])}
        frame = Frame(**fields | typed)
        evidence = evidence_for(workspace, frame, Silence())
        ranking = ranking_of(evidence, settings, signals=explain)
        chunks = [] if evidence.scores.chosen is None else chunks_of(ranking.surface)
        rows = [
            [row.way, row.probability, row.fired, str(row.outcome), row.trigger]
            + (_explanation(workspace, row, chunks) if explain else [])
            for row in ranking.rows
        ]
        fired_at = _fired_at(evidence, settings, bars)
        answers.append(
            {"rows": rows, "surface": ranking.surface, "chunks": chunks, "fired_at": fired_at}
            | {"offer": ranking.go_ahead.offer, "from_reply": sorted(ranking.go_ahead.ways)}
        )
    return answers


def _explanation(workspace: Workspace, row: Row, chunks: list[str]) -> list[Any]:
    matcher = workspace.job.matcher
    parts = _parts(row, matcher.weights) if isinstance(matcher, FusedMatcher) else {}
    won_chunk = chunks[int(row.signals["chunk"])] if "chunk" in row.signals else None
    return [workspace.corpus.ways[row.way].description, row.signals, parts, won_chunk]


def _parts(row: Row, weights: Weights) -> dict[str, float]:
    if not row.signals.keys() >= set(SIGNALS):  # unscored, or scored by the multilingual model
        return {}
    parts = {name: w * row.signals[name] for name, w in zip(SIGNALS, weights.values, strict=True)}
    parts["bias"] = weights.bias
    if row.signals.get(TRAINED):
        parts[TRAINED] = row.signals[TRAINED]
    if LEARNT in row.signals:
        parts[LEARNT] = row.signals[LEARNT]
    as_typed = row.probability / row.signals.get(GO_AHEAD, 1)
    if row.signals.get("veto") and 0 < as_typed < 1:  # it has no fitted weight
        parts["veto"] = math.log(as_typed / (1 - as_typed)) - sum(parts.values())
    return parts


def _cosines(
    workspace: Workspace, texts: Sequence[str], others: Sequence[str], model: str
) -> list[list[float]]:
    job = _jobs(workspace).get(model)
    if job is None or (embedder := job.indexer.embedder) is None:
        raise UserError("the multilingual model is not in use; set `language` in the settings")
    if not others:
        return [[] for _ in texts]
    texts, others = [clean(text) for text in texts], [clean(text) for text in others]
    with closing(VectorCache(embedder.model)) as cache:
        known, _ = cache.get_or_embed(others, embedder)
    columns = np.stack([known[text] for text in others], axis=1)
    vectors = (known[text] if text in known else embedder.embed([text])[0] for text in texts)
    return [(vector @ columns).tolist() for vector in vectors]


_QUESTIONS: dict[str, Callable[..., object]] = {
    "progress": lambda workspace: None,
    "catalog": _catalog,
    "rank": _rank,
    "cosines": _cosines,
}
