"""What the encoder is trained on, as rows of one shape."""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from waysd.base.redaction import clean
from waysd.engine.way import Way, ancestors
from waysd.matching.fused.cutting import is_short, reply_end
from waysd.matching.fused.passages import off_topic_prompts, ordinary_prompts
from waysd.matching.sections import sections

SESSIONS = "sessions/prompts.jsonl"  # in the data folder
WRITTEN = Path(__file__).with_name("data")


@dataclass(frozen=True)
class Row:
    prompt: str
    visits: float  # how often training sees it
    must: frozenset[str] = frozenset()
    ok: frozenset[str] = frozenset()
    others: float = 1.0  # how sure it is that every other bundled way would be wrong
    wrong: str = ""  # a way that is, for certain
    offer: str = ""  # the end of the reply before a short prompt
    by_context: bool = False
    go_ahead: bool | None = None
    needs: int = -1  # among the teams' guidance, by position
    team: int = -1
    source: str = ""  # of a real prompt


@dataclass(frozen=True)
class Guidance:
    """A way or a CLAUDE.md section of a made-up team."""

    text: str
    team: int


def read(path: Path) -> list[dict[str, Any]]:
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def real_rows(sessions: Path) -> Iterator[Row]:
    for row in read(sessions):
        prompt, by_context = clean(row["prompt"]), row["by_context"]
        offer = reply_end(clean(row["previous"])) if is_short(prompt) else ""
        must, ok = frozenset(row["must"]), frozenset(row["ok"])
        if by_context and not offer:  # nothing that is read shows why they are needed
            must, ok = frozenset(), must | ok
        yield Row(prompt, 4, must, ok, offer=offer, by_context=by_context, source=row["source"])


def written_rows(ways: Sequence[Way]) -> Iterator[Row]:
    for name in ("prompts", "offers", "answers"):
        for row in read(WRITTEN / f"{name}.jsonl"):
            must, go_ahead = frozenset(row.get("must", ())), row.get("go_ahead")
            ok = _above(must).union(row.get("ok", ()))
            yield Row(row["prompt"], 1.5 if name == "offers" else 2, must, ok, go_ahead=go_ahead)
    yield from (Row(prompt, 0.5, others=0.3) for prompt in ordinary_prompts())
    yield from (Row(prompt, 1) for prompt in off_topic_prompts())
    for way in ways:
        for example in way.examples:
            if example.relevant:
                yield Row(example.prompt, 1.5, frozenset([way.id]), _above([way.id]), others=0.5)
            else:
                yield Row(example.prompt, 1, others=0.05, wrong=way.id)


def teams() -> tuple[list[Guidance], list[Row]]:
    guidance: list[Guidance] = []
    rows = []
    for row in read(WRITTEN / "teams.jsonl"):
        needs = len(guidance) if row["text"] else -1
        rows += [Row(it, 2, others=0, needs=needs, team=row["team"]) for it in row["prompts"]]
        if row["text"]:
            guidance.append(Guidance(row["text"], row["team"]))
    return guidance, rows


def own_texts(way: Way) -> list[str]:
    return [way.alias, *sections(way.body)]


def _above(ways: Iterable[str]) -> frozenset[str]:
    return frozenset(ancestor for way in ways for ancestor in ancestors(way))
