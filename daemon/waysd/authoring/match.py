"""Why each way does or does not fire on one prompt."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from waysd.base.tables import Column, print_table
from waysd.base.terminal import say
from waysd.matching.reference import gates
from waysd.workspace.ranking.values import Catalog, Row, Scored
from waysd.workspace.switches import Silence

_SMALLEST_PART = 0.05  # of the logit, that is worth a column
_OUTCOMES = {
    "keyword_gated": "keyword < floor",
    "near_miss": "near miss",
    "held_feedback": "your feedback",
    "held_covered": "left to your own",
    "held_parent": "no parent",
    "held_context_cap": "no room",
    "no_match": "",
}

Json = dict[str, Any]


@dataclass(frozen=True, slots=True)
class Match:
    matcher: str
    gates: dict[str, float]
    surface: str  # what was embedded
    reduced: str | None  # the same, but as in agent-ways: None if its sentences did not compete
    admission: str
    fired: list[str]
    measure: str  # what the ways are ranked by: probability, share or cosine
    leader: str | None
    runner_up: str | None
    gap: float | None
    ranking: list[Json]  # the same fields for every matcher
    rows: list[Json]  # the matcher's own figures


def explain(scored: Scored, catalog: Catalog, top: int) -> Match:
    settings = catalog.settings
    is_fused = settings["matcher"] == "fused"
    measure = "probability" if is_fused else "share" if scored.chunks else "cosine"
    ranked = in_order(scored.rows, measure)
    shown = [row for at, row in enumerate(ranked) if at < top or row.fired]
    rivals = [row for row in ranked if row.signals][:2]
    bars = {
        key: settings[key] for key in ("semantic_fire_probability", "keyword_floor_probability")
    }
    if scored.chunks:
        bars |= {"share": gates.SHARE_GATE, "peak": gates.PEAK_GATE}
        bars |= {"cap": gates.MAX_ADMITTED, "confirm": gates.CONFIRM_GATE}
    rows = [_late(row) for row in shown if "share" in row.signals]
    return Match(
        matcher=settings["matcher"],
        gates=bars,
        surface=scored.surface,
        reduced=scored.surface if is_fused or scored.chunks else None,
        admission=settings["admission"],
        fired=scored.fired,
        measure=measure,
        leader=rivals[0].way if rivals else None,
        runner_up=rivals[1].way if rivals[1:] else None,
        gap=score(rivals[0], measure) - score(rivals[1], measure) if rivals[1:] else None,
        ranking=[{"way": row.way, **_common(row)} for row in shown],
        rows=[_fused(row) for row in shown] if is_fused else rows,
    )


def unlike_the_hook(scored: Scored, silence: Silence) -> Iterator[str]:
    if silence.paused and scored.fired:
        yield "Ways is paused here, so the hook would fire nothing."
    elif muted := [way for way in scored.fired if way in silence.muted]:
        yield f"The hook would not fire what is muted: {', '.join(muted)}."
    if empty := [row.way for row in scored.rows if row.outcome == "empty"]:
        yield f"Matched, with nothing to say but what a macro prints; none ran: {', '.join(empty)}."


def untried_rules(catalog: Catalog) -> Iterator[str]:
    if rules := [way.id for way in catalog.ways.values() if way.is_rule and way.eligible]:
        yield f"Rules are not tried here, but by `ways test`: {', '.join(rules)}."


def score(row: Row, measure: str) -> float:
    return row.probability if measure == "probability" else row.signals.get(measure, 0.0)


def in_order(rows: Sequence[Row], measure: str) -> list[Row]:
    """A way that has no score is first if its regex fired it, and is otherwise left out."""
    ranked = (row for row in rows if row.signals or row.outcome != "no_match")
    return sorted(ranked, key=lambda row: (bool(row.signals), -score(row, measure)))


def late_stage(row: Row) -> str:
    """Where a way that did not fire dropped out."""
    if not row.signals["admitted"]:
        return "not-admitted"
    return "not-confirmed" if "confirm" in row.signals else "capped"


def _common(row: Row) -> Json:
    return {
        "probability": row.probability,
        "cosine": row.signals.get("cosine"),
        "fired": row.fired,
        "outcome": row.outcome,
        "trigger": row.trigger if row.fired else None,
        "description": row.description,
    }


def _fused(row: Row) -> Json:
    return {"id": row.way, **_common(row), "signals": row.signals, "parts": row.parts}


def _late(row: Row) -> Json:
    return {
        "id": row.way,
        "peak": row.signals["peak"],
        "share": row.signals["share"],
        "won_chunk": row.won_chunk,
        "confirm": row.signals.get("confirm"),
        "admitted": bool(row.signals["admitted"]),
        "capped": late_stage(row) == "capped",
        "fired": row.fired,
    }


def show(match: Match) -> None:
    bars = match.gates
    fire, floor = bars["semantic_fire_probability"], bars["keyword_floor_probability"]
    if match.measure == "share":
        first = f"share ≥ {bars['share']}" if match.admission == "share" else "first on a sentence"
        rule = f"{first} or peak ≥ {bars['peak']}, best {bars['cap']}, confirm ≥ {bars['confirm']}"
    else:
        rule = f"fires at probability ≥ {fire}"
    say(f"The {match.matcher} matcher: {rule}; a pattern needs probability ≥ {floor}.")
    if match.surface:
        say("Embedded: ", (" ".join(match.surface.split()), "dim"))
    if match.surface and match.measure == "cosine":
        say("That is fewer than 2 chunks, so the ways are ranked by cosine.")
    if match.ranking:
        say()
        print_table(*_table(match))
        say()
    say("Fires: ", (", ".join(match.fired) or "nothing", "bold"))
    if match.gap is not None:
        say(f"Gap: {match.leader} leads {match.runner_up} by {match.gap:.3f} in {match.measure}.")


def _table(match: Match) -> tuple[list[Column], list[Json]]:
    details = {row["id"]: row for row in match.rows}
    rows = [row | details.get(row["way"], {}) for row in match.ranking]
    rows = [row | {"outcome": _outcome(row), "why": _why(row.get("parts", {}))} for row in rows]
    rows = [row | {"probability": None} if row["cosine"] is None else row for row in rows]
    probability = Column("probability", "p", ".3f")
    figures, last = {
        "probability": ([probability], Column("why", "parts of the logit")),
        "cosine": ([Column("cosine", format=".4f"), probability], Column("description")),
        "share": (
            [Column(key, format=".3f") for key in ("peak", "share", "confirm")],
            Column("won_chunk"),
        ),
    }[match.measure]
    return [Column("way"), *figures, Column("outcome"), last], rows


def _outcome(row: Json) -> str:
    if row["fired"]:
        return "fired ✓" if row["trigger"].startswith("semantic") else f"fired ✓ {row['trigger']}"
    if "admitted" in row and row["outcome"] in ("no_match", "near_miss"):
        return "< gate" if not row["admitted"] else "< cap" if row["capped"] else "< confirm"
    return _OUTCOMES.get(row["outcome"], str(row["outcome"]))


def _why(parts: dict[str, float]) -> str:
    """Largest first, and the bias, which is the same for all, last."""
    ordered = sorted(parts.items(), key=lambda part: (part[0] == "bias", -abs(part[1])))
    return ", ".join(f"{name} {part:+.1f}" for name, part in ordered if abs(part) >= _SMALLEST_PART)
