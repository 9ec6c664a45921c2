"""Fit one root's heads, and decide whether they may take the place of those in force."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from waysd.learning import sheet as sheets
from waysd.learning.exams import Examiner, GoldenExam, figures
from waysd.learning.training import Trainer, background
from waysd.matching.fused.heads import Flags, Heads
from waysd.matching.fused.matcher import FusedIndex
from waysd.record.fits import Figures, Passes, RootTrial, Standing
from waysd.record.labels import Label, Labeller, Need, by_authority

MAX_PROMPTS = 10_000
_STRENGTHS = (1.0, 0.5, 0.25, 0.0)
_CHANCE = 0.05  # of F1: a drop that a few more labels may well undo
_MUSTS_TO_TELL = 20
_LEAST_SKILL = 0.2  # of the way from guessing each way's labels to knowing them


@dataclass(frozen=True)
class Incumbent:
    heads: Heads
    labels: frozenset[int]


def run(
    root: str,
    labels: Sequence[Label],
    rosters: Mapping[str, Sequence[str]],
    incumbent: Incumbent | None,
    examiner: Examiner,
    index: FusedIndex,
) -> tuple[RootTrial, Heads]:
    ways = [way.id for way in examiner.ways]
    prompts = list(dict.fromkeys(it.prompt for it in reversed(by_authority(labels))))[:MAX_PROMPTS]
    exam = examiner.exam(prompts)
    folds, known = sheets.folds(labels, prompts), background(index.rows, examiner.columns)
    trainer = Trainer(examiner.model, ways, exam.reading, folds, _keyword_worth(examiner), known)
    sheet = sheets.fill(labels, prompts, ways, rosters)
    trained = trainer.train(sheet)
    guards = [_Guard(golden, incumbent) for golden in examiner.golden()]
    heads = _weakened(trained.heads, guards)

    after = exam.fires(trained.held_back * heads.strength)
    was_likely = (exam.reading.logits > 0) | exam.reading.keyword
    teaches = (sheet.says(Need.MUST) | (sheet.says(Need.NO) & was_likely)).sum(axis=0)
    forgets, tested = False, [sheet]
    if incumbent:
        # It has seen some of these labels, so it too is measured as if it had not.
        own = [label for label in labels if label.id in incumbent.labels]
        strengths = dict(zip(incumbent.heads.ways, incumbent.heads.strength, strict=True))
        shift = trainer.train(sheets.fill(own, prompts, ways, rosters)).held_back
        before = exam.fires(shift * np.array([strengths.get(way, 0) for way in ways], np.float32))
        own += [label for label in labels if label.source is Labeller.USER]
        earlier = sheets.fill(own, prompts, ways, rosters)
        forgets = _is_clearly_worse(figures(before, earlier), figures(after, earlier))
        # Or the labels that it has learnt would vouch for a file of noise.
        new = (it for it in labels if it.source is Labeller.FILE and it.id not in incumbent.labels)
        tested.append(sheets.fill(new, prompts, ways, rosters))
    else:
        before = exam.fires()

    was, now = figures(before, sheet), figures(after, sheet)
    # Half strength is a price worth paying, if something is gained for it.
    curbed = heads.strength <= _STRENGTHS[2 if _merit(now) > _merit(was) else 1]
    refusal, is_harmful = "", True
    if 2 * teaches[curbed].sum() > teaches.sum():
        refusal = "the labels contradict the ways' golden prompts or descriptions"
    elif forgets:
        refusal = "it is worse on the labels of the fit in force"
    elif any(_is_guesswork(after, each) for each in tested):
        refusal = "the labels follow no pattern: held back, they cannot be foretold"
    elif now.wrong > max(was.wrong, now.found + now.harmless):  # whatever recall that buys
        refusal = "it adds wrong fires on held-back labels, where most of its fires are wrong"
        is_harmful = now.must >= _MUSTS_TO_TELL
    elif _merit(now) < _merit(was):
        refusal, is_harmful = "it is worse on held-back labels", _is_clearly_worse(was, now)
    else:
        is_harmful = False
        if any(guard.culprits(heads).any() for guard in guards):
            refusal = "it is worse on the ways' golden prompts or descriptions"
    trial = RootTrial(
        root,
        len(prompts),
        Standing(was, *(guard.before for guard in guards)),
        Standing(now, *(guard.passes(heads) for guard in guards)),
        refusal,
        is_harmful,
        {way: float(s) for way, s in zip(ways, heads.strength, strict=True) if s < 1},
    )
    return trial, heads


def _merit(figures: Figures) -> tuple[float, int]:
    return figures.f1, -figures.wrong


def _is_clearly_worse(was: Figures, now: Figures) -> bool:
    return was.must >= _MUSTS_TO_TELL and now.f1 < was.f1 - _CHANCE


def _is_guesswork(fires: Flags, sheet: sheets.Sheet) -> bool:
    """Random labels raise F1 too, by teaching their commonest ways to fire on anything."""
    must, decided = sheet.says(Need.MUST), sheet.says(Need.MUST) | sheet.says(Need.NO)
    labels = np.maximum(decided.sum(axis=0), 1)
    share, fired = must.sum(axis=0) / labels, (fires & decided).sum(axis=0)
    beyond_luck, knowable = (fires & must).sum() - share @ fired, (1 - share) @ must.sum(axis=0)
    spread = math.sqrt((share * (1 - share)) @ (fired * (1 - fired / labels)))
    can_tell = 2 * knowable >= _MUSTS_TO_TELL
    return bool(can_tell and beyond_luck < max(_LEAST_SKILL * knowable, 2 * spread))


def _keyword_worth(examiner: Examiner) -> float:
    """In logits, by how much a `pattern` hit lowers the bar."""
    settings = examiner.settings
    bars = settings.semantic_fire_probability, settings.keyword_floor_probability
    bar, floor = (math.log(p / (1 - p)) for p in np.clip(bars, 0.01, 0.99))
    return max(bar - floor, 0.0)


class _Guard:
    """Some prompts of the ways' own, of which a new fit must pass as many as the one in force."""

    def __init__(self, golden: GoldenExam, incumbent: Incumbent | None) -> None:
        self._golden = golden
        self._unlearnt = golden.exam.fires()
        self._fires = self._fires_under(incumbent.heads) if incumbent else self._unlearnt
        self.before = golden.passes(self._fires)

    def _fires_under(self, heads: Heads) -> Flags:
        exam = self._golden.exam
        return exam.fires(heads.shift(exam.reading, heads.places([way.id for way in exam.ways])))

    def passes(self, heads: Heads) -> Passes:
        return self._golden.passes(self._fires_under(heads))

    def culprits(self, heads: Heads) -> Flags:
        """The ways to blame, if the heads are worse."""
        golden, fires = self._golden, self._fires_under(heads)
        now, blamed = golden.passes(fires), np.zeros(fires.shape, bool)
        if now.passed < self.before.passed:
            blamed |= golden.failures(fires) & ~golden.failures(self._fires)
        if now.strays > max(self.before.strays, golden.passes(self._unlearnt).strays):
            blamed |= golden.stray & fires & ~self._unlearnt
        return np.asarray(blamed.any(axis=0))


def _weakened(heads: Heads, guards: Sequence[_Guard]) -> Heads:
    """Labels are few for most ways. One that they would harm keeps more of its own score."""
    steps = np.zeros(len(heads.ways), np.intp)
    while True:
        heads = replace(heads, strength=np.array(_STRENGTHS, np.float32)[steps])
        blamed = np.any([guard.culprits(heads) for guard in guards], axis=0)
        if not (blamed := blamed & (heads.strength > 0)).any():
            return heads
        steps += blamed
