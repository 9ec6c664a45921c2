"""Raw cosines of labelled prompts with every way. No fire decision is made."""

from collections.abc import Collection, Sequence
from dataclasses import asdict, dataclass, fields
from io import StringIO
from pathlib import Path
from typing import Any

from waysd.base import data, files
from waysd.base.rows import SuiteError, read_text
from waysd.base.tables import write_csv
from waysd.corpus.sidecars import parse_rows, required_text
from waysd.workspace.ranking.client import ModelLane, Scorer
from waysd.workspace.ranking.values import Catalog, Target

_BUILT_IN = data.MODELS / "signal-prompts.jsonl"
_MODELS: tuple[ModelLane, ...] = ("en", "multi")


@dataclass(frozen=True, slots=True)
class SignalPrompt:
    prompt: str
    lang: str
    expected_way: str | None  # None: nothing should match


@dataclass(frozen=True, slots=True)
class Cosine(SignalPrompt):
    way_id: str
    model: str
    score: float


@dataclass(frozen=True, slots=True)
class SignalGap:
    prompt: str
    model: str
    expected_way: str | None
    expected_score: float | None
    rival: str | None  # the best of the other ways
    rival_score: float | None
    gap: float | None


def read_prompts(path: Path | None, ways: Collection[str]) -> list[SignalPrompt]:
    """Of the built-in prompts, those whose way is not here are left out. Raises SuiteError."""

    def read(row: dict[str, Any]) -> SignalPrompt:
        if "expected_way" not in row:
            raise ValueError("`expected_way` is missing; null means that nothing should match")
        way = None if row["expected_way"] in (None, "") else required_text(row, "expected_way")
        if way and way not in ways:
            raise ValueError(f"no way `{way}` is matched by meaning here")
        lang = required_text(row, "lang").lower() if row.get("lang") else "en"
        return SignalPrompt(required_text(row, "prompt"), lang, way)

    rows, problems = parse_rows(read_text(path or _BUILT_IN), str(path), read)
    if problems and path:
        raise SuiteError(problems)
    return [row for _, row in rows]


def score_all(
    prompts: Sequence[SignalPrompt], scorer: Scorer, target: Target, catalog: Catalog
) -> list[list[Cosine]]:
    """A list for each model and prompt. To the multilingual model, a way is its best alias."""
    ways = [way for way in catalog.ways.values() if way.alias]
    found = []
    for model in (model for model in _MODELS if model in catalog.models):
        languages = {row.lang for row in prompts} if model == "multi" else set()
        local = [alias for way in ways for lang, alias in way.locales.items() if lang in languages]
        aliases = [*(way.alias for way in ways), *local]
        cosines = scorer.cosines(target, [row.prompt for row in prompts], aliases, model)
        for row, values in zip(prompts, cosines, strict=True):
            of = dict(zip(aliases, values, strict=True))
            best = (
                (way.id, max(of[way.alias], of.get(way.locales.get(row.lang, ""), -1.0)))
                for way in ways
            )
            found.append([Cosine(**asdict(row), way_id=w, model=model, score=s) for w, s in best])
    return found


def gap_of(scores: Sequence[Cosine]) -> SignalGap:
    """`scores` are those of one prompt and one model."""
    first = scores[0]
    own = next((s.score for s in scores if s.way_id == first.expected_way), None)
    others = (s for s in scores if s.way_id != first.expected_way)
    rival = max(others, key=lambda s: s.score, default=None)
    gap = own - rival.score if rival and own is not None else None
    name, figure = (rival.way_id, rival.score) if rival else (None, None)
    return SignalGap(first.prompt, first.model, first.expected_way, own, name, figure, gap)


def write_scores(scores: Sequence[Cosine], path: Path) -> None:
    text = StringIO()
    rows = (asdict(score) | {"score": round(score.score, 4)} for score in scores)
    write_csv([field.name for field in fields(Cosine)], rows, text)
    files.write_atomically(path, text.getvalue().encode(), private=False)
