"""One way against prompts that it is meant for, and prompts that it is not."""

import json
import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median

from waysd.base.errors import MisuseError
from waysd.base.tables import Column, Row, print_table
from waysd.base.terminal import say
from waysd.corpus.golden import GoldenRow
from waysd.workspace.grading.grader import Result
from waysd.workspace.ranking.values import Catalog

GROUPS = ("intent", "noise")


@dataclass(frozen=True, slots=True)
class Measurement:
    way: str
    matcher: str
    tau_s: float
    tau_k: float
    # The fused matcher weighs more than a cosine, so it has none of these.
    cosine_at_tau_s: float | None
    cosine_at_tau_k: float | None
    prompts: list[Row]
    median_intent: float | None
    median_noise: float | None
    intents_over_tau_s: float | None  # a fraction
    noise_over_tau_k: float | None
    overlap: bool | None  # the lowest intent is no higher than the highest noise


def read_groups(text: str) -> dict[str, list[str]]:
    try:
        content = json.loads(text)
    except ValueError as error:
        raise MisuseError(f"standard input is not JSON: {error}") from None
    is_sound = isinstance(content, dict) and all(
        key in GROUPS and isinstance(group, list) and all(isinstance(p, str) for p in group)
        for key, group in content.items()
    )
    if not is_sound:
        raise MisuseError('standard input must be {"intent": [...], "noise": [...]}, of texts')
    return {name: content.get(name, []) for name in GROUPS}


def measure(way: str, graded: Sequence[tuple[GoldenRow, Result]], catalog: Catalog) -> Measurement:
    """Each row's kind is one of GROUPS."""
    tau_s = catalog.settings["semantic_fire_probability"]
    tau_k = catalog.settings["keyword_floor_probability"]
    readings: list[Row] = []
    for asked, result in graded:
        if (row := result.scored.row(way)) is None:
            raise MisuseError(f"{way} is switched off here; `--ways DIR` ignores the settings")
        g = row.probability  # what the engine holds against the bars
        asked_as = {"group": asked.kind, "prompt": asked.prompt}
        marks = {"clears_tau_s": g >= tau_s, "clears_tau_k": g >= tau_k}
        figures = {"cosine": row.signals.get("cosine", 0.0), "g": g}
        readings.append({**asked_as, **figures, **marks, "fired": way in result.activated})
    intent, noise = ([r["g"] for r in readings if r["group"] == name] for name in GROUPS)
    curve = catalog.models["en"].get("calibration", {})

    def cosine_at(bar: float) -> float | None:
        has_one = "a" in curve and 0 < bar < 1
        return (math.log(bar / (1 - bar)) - curve["b"]) / curve["a"] if has_one else None

    return Measurement(
        way=way,
        matcher=catalog.settings["matcher"],
        tau_s=tau_s,
        tau_k=tau_k,
        cosine_at_tau_s=cosine_at(tau_s),
        cosine_at_tau_k=cosine_at(tau_k),
        prompts=readings,
        median_intent=median(intent) if intent else None,
        median_noise=median(noise) if noise else None,
        intents_over_tau_s=sum(g >= tau_s for g in intent) / len(intent) if intent else None,
        noise_over_tau_k=sum(g >= tau_k for g in noise) / len(noise) if noise else None,
        overlap=min(intent) <= max(noise) if intent and noise else None,
    )


def show(found: Measurement) -> None:
    def bar(name: str, value: float, cosine: float | None) -> str:
        return f"{name} = {value}" + ("" if cosine is None else f" (cosine {cosine:.3f})")

    fire = bar("τ_s", found.tau_s, found.cosine_at_tau_s)
    floor = bar("τ_k", found.tau_k, found.cosine_at_tau_k)
    say((found.way, "bold"), f", {found.matcher} matcher: fires at {fire}; keywords need {floor}")
    say()
    marks = {"clears_tau_s": "≥ τ_s", "clears_tau_k": "≥ τ_k", "fired": "fired"}
    figures = [Column("cosine", format=".4f"), Column("g", format=".3f")]
    print_table(
        [Column("group"), *figures, *(Column(*mark) for mark in marks.items()), Column("prompt")],
        [{**r, **{key: "✓" * r[key] for key in marks}} for r in found.prompts],
    )
    say()
    if found.median_intent is not None:
        say(f"Intents: median g {found.median_intent:.3f}, {found.intents_over_tau_s:.0%} ≥ τ_s.")
    if found.median_noise is not None:
        say(f"Noise: median g {found.median_noise:.3f}, {found.noise_over_tau_k:.0%} ≥ τ_k.")
    if found.overlap is not None:
        say("The groups", " overlap: no bar can part them." if found.overlap else " are apart.")
