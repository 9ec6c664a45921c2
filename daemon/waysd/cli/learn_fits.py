"""Fits and their trials, as `ways learn` shows them."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import asdict
from typing import Any

import typer

from waysd.base.tables import Column, Row, print_table
from waysd.base.terminal import print_json, say
from waysd.base.wording import some
from waysd.record.fits import Fit, RootTrial, Standing, State

_STYLES = {
    State.ADOPTED: "green",
    State.REFUSED: "red",
    State.UNDONE: "yellow",
    State.REMADE: "dim",
}


def describe(fit: Fit) -> dict[str, Any]:
    def standing(side: Standing) -> dict[str, Any]:
        rates = {name: getattr(side.held_back, name) for name in ("precision", "recall", "f1")}
        return asdict(side) | {"held_back": asdict(side.held_back) | rates}

    roots = [
        asdict(trial) | {"before": standing(trial.before), "after": standing(trial.after)}
        for trial in fit.trials
    ]
    return {"fit": fit.id, "state": fit.state, "ts": fit.ts, "roots": roots}


def show_status(sources: Sequence[Row], in_force: Fit | None, history: Sequence[Fit]) -> None:
    if not any(source["labels"] for source in sources):
        say("There are no labels. They come from `hookclient feedback`, the judge, or --from FILE.")
        return
    counts = ("prompts", "labels", "learnt", "waiting", "set_aside")
    print_table([Column("source"), *(Column(key, format=",d") for key in counts)], sources)
    say((f"\n{f'Fit {in_force.id}' if in_force else 'No fit'} is in force.", "bold"))
    detailed = {fit.id: fit for fit in (in_force, *history[:1]) if fit}
    for fit in detailed.values():
        show_fit(fit)
    if earlier := [f"{fit.id} {fit.state}" for fit in history if fit.id not in detailed]:
        say((f"\nOther fits: {', '.join(earlier)}.", "dim"))


def show_fit(fit: Fit) -> None:
    say((f"\nFit {fit.id}: ", "bold"), (fit.state, _STYLES[fit.state]), (f"  {fit.ts}", "dim"))
    for trial in fit.trials:
        say(f"\n{trial.root}, {some(trial.prompts, 'prompt')}")
        sides = [Column(side, format="s") for side in ("before", "after")]
        print_table([Column("measure"), *sides], _measures(trial))
        if trial.refusal:
            say(("Refused: ", "red"), f"{trial.refusal}. {_sequel(trial)}")
        elif trial.weakened:
            ways = some(len(trial.weakened), "way")
            say((f"Moved less, to keep golden prompts passing: {ways}, named in --json.", "dim"))


def _sequel(trial: RootTrial) -> str:
    if trial.is_harmful:
        return "Any new labels from files are set aside."
    return "The labels wait, and are tried again with the next ones."


def _measures(trial: RootTrial) -> Iterator[Row]:
    before, after = _cells(trial.before), _cells(trial.after)
    for name in before:
        if before[name] or after[name]:
            yield {"measure": name, "before": before[name] or None, "after": after[name] or None}


def _cells(side: Standing) -> dict[str, str]:
    held, golden, described = side.held_back, side.golden, side.descriptions
    rates = {"precision": held.precision, "recall": held.recall}
    return {
        **{f"held-back {name}": "" if r is None else f"{r:.3f}" for name, r in rates.items()},
        "held-back wrong fires": str(held.wrong),
        "golden prompts passed": f"{golden.passed}/{golden.total}" if golden.total else "",
        "stray fires on them": str(golden.strays) if golden.total else "",
        "descriptions passed": f"{described.passed}/{described.total}" if described.total else "",
    }


def conclude(
    fit: Fit | None, facts: dict[str, Any], about: Collection[str], *, as_json: bool
) -> None:
    """It fails if every root is refused, or any of those that it is `about`."""
    if as_json:
        print_json(facts | (describe(fit) if fit else {"fit": None, "state": "unchanged"}))
    elif fit:
        show_fit(fit)
    else:
        say("There is nothing new to learn.")
    if fit and (
        fit.state is State.REFUSED or any(t.refusal for t in fit.trials if t.root in about)
    ):
        raise typer.Exit(1)
