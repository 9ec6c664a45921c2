"""Fits models/sections.json to teams' instruction files and their labelled sessions.

Each repository is a folder with guidance.md, files.txt, sections.json and turns.jsonl.
"""

import json
import math
import shutil
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from waysd.base.text import decode
from waysd.corpus.roots import scan_root
from waysd.engine.frame import Frame, Lane
from waysd.engine.way import Kind, Root
from waysd.matching import logistic
from waysd.matching.embedding.embedder import Embedder
from waysd.matching.guidance.repository import Repository
from waysd.matching.guidance.signals import Signals, Work, moment_of, passages
from waysd.matching.guidance.weights import BIAS, MOMENTS, SIGNALS, Weights
from waysd.matching.logistic import Floats

_PENALTY = 100.0
_MUST_WEIGHT = 3.0
# The probability that is to score 0.5. A turn has many calls, and each is a chance to be wrong.
_BARS = {"prompt": 0.55, "file": 0.8, "command": 0.8}
_LANES = {"Read": Lane.READ, "Edit": Lane.FILE, "Write": Lane.FILE}
_TOP = "/repository"


@dataclass(frozen=True)
class Rows:
    """One frame's situational sections."""

    moment: str
    signals: Floats
    needs: list[int]  # 2 must, 1 may, 0 should not


def fit(folders: list[Path], embedder: Embedder) -> Weights:
    rows = [each for folder in folders for each in rows_of(folder, embedder)]
    return Weights(
        {at: _model([it for it in rows if it.moment == at], _BARS[at]) for at in MOMENTS}
    )


def _model(rows: list[Rows], bar: float) -> dict[str, float]:
    signals = np.concatenate([each.signals for each in rows])
    needs = np.concatenate([each.needs for each in rows])
    mean, spread = signals.mean(axis=0), signals.std(axis=0) + 1e-6
    # So large a constant escapes the penalty.
    design = np.column_stack([(signals - mean) / spread, np.full(len(needs), 100.0)])
    weights, offsets = np.where(needs == 2, _MUST_WEIGHT, 1.0), np.zeros(len(needs))
    beta = logistic.fit_weighted(
        design, np.where(needs, 1.0, 0.0), weights, offsets, penalty=_PENALTY
    )
    slopes = beta[:-1] / spread
    bias = 100 * beta[-1] - slopes @ mean - math.log(bar / (1 - bar))
    named = zip((*SIGNALS, BIAS), (*slopes, bias), strict=True)
    return {name: round(float(value), 4) + 0.0 for name, value in named}


def rows_of(folder: Path, embedder: Embedder) -> Iterator[Rows]:
    with tempfile.TemporaryDirectory() as top:
        file = shutil.copy(folder / "guidance.md", f"{top}/CLAUDE.md")
        ways = list(scan_root(Root(Kind.SECTION, file, top)).ways)
    texts = [text for each in passages(ways) for text in each]
    vectors = dict(zip(texts, embedder.embed(texts), strict=True))
    repository = Repository(_TOP, decode((folder / "files.txt").read_bytes()).splitlines())
    signals = Signals(ways, vectors, embedder, repository)
    labelled = {
        row: each["id"]
        for each in json.loads((folder / "sections.json").read_bytes())
        for row, way in enumerate(ways)
        if each["kind"] == "situational"
        and way.section
        and each["first_line"] <= way.section.last_line <= each["last_line"]
    }
    for turn in map(json.loads, (folder / "turns.jsonl").read_bytes().splitlines()):
        need = dict.fromkeys(turn["ok"], 1) | {each["section"]: 2 for each in turn["must"]}
        needs, topic = [need.get(it, 0) for it in labelled.values()], signals.topic(turn["prompt"])
        for frame in frames_of(turn):
            table = signals.table(Work.of(frame, _TOP), topic)
            yield Rows(moment_of(frame.lane), table[list(labelled)], needs)


def frames_of(turn: dict[str, Any]) -> Iterator[Frame]:
    yield Frame(Lane.PROMPT, turn["prompt"])
    for call in turn["calls"]:
        if call["tool"] not in _LANES:
            yield Frame(Lane.COMMAND, command=call["command"])
        elif not call["path"].startswith(("/", "~")):
            yield Frame(_LANES[call["tool"]], path=f"{_TOP}/{call['path']}")
