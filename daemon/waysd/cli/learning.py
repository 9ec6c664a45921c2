"""The work of `ways learn`."""

import os
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import typer

from waysd.base.errors import UserError
from waysd.base.redaction import redact
from waysd.base.tables import Column, Row, print_table
from waysd.base.terminal import print_json, say
from waysd.base.wording import full_id, one_line, some
from waysd.learning import exporting, importing
from waysd.learning.learner import Learner, opened
from waysd.record.fits import Fit, RootTrial, Standing, State
from waysd.record.labels import Label, Labeller, require_text, root_key, standing

_STYLES = {
    State.ADOPTED: "green",
    State.REFUSED: "red",
    State.UNDONE: "yellow",
    State.REMADE: "dim",
}
_FITS_SHOWN = 10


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


@dataclass(frozen=True)
class Choice:
    ids: Collection[int]
    way: str | None
    source: str | None
    file: Path | None
    session: str | None

    def among(self, labels: Sequence[Label]) -> list[Label]:
        way = self.way and full_id(self.way, {it.way for it in labels if not it.is_roster})
        file = self.file and os.path.realpath(self.file)
        return [
            label
            for label in labels
            if (not self.ids or label.id in self.ids)
            and (not way or label.way == way)
            and (not self.source or label.source == self.source)
            and (not file or label.file == file)
            and label.session.startswith(self.session or "")
        ]


def status(*, as_json: bool) -> None:
    with opened(writing=False) as learner:
        labels, in_force = learner.labels.read(), learner.fits.in_force()
        learnt = _learnt_by(in_force, learner)
        history = learner.fits.history(_FITS_SHOWN)
    sources = []
    for source in reversed(Labeller):
        own = [label for label in labels if label.source is source]
        states = Counter(_state(label, learnt) for label in own)
        sources.append(
            {"source": source, "prompts": len({label.prompt for label in own}), "labels": len(own)}
            | {state: states[state] for state in ("learnt", "waiting", "set_aside")}
        )
    in_force = in_force if learnt else None
    if as_json:
        found = {"fit": in_force and in_force.id, "labels": len(labels), "sources": sources}
        print_json(found | {"fits": [describe(fit) for fit in history]})
    else:
        show_status(sources, in_force, history)


def _learnt_by(fit: Fit | None, learner: Learner) -> set[int]:
    return set().union(*learner.labels_of(fit).values())


def _state(label: Label, learnt: Collection[int]) -> str:
    return "learnt" if label.id in learnt else "set_aside" if label.aside else "waiting"


def learn_from(file: Path, project: str, *, as_json: bool) -> None:
    rows = importing.read_rows(file)
    with opened() as learner:
        workspace = learner.workspace_of(project)
        learner.restore()  # the file is measured against what was learnt before
        imported = importing.keep(rows, os.path.realpath(file), workspace, learner.labels)
        if unknown := imported.unknown_ways:
            listed = one_line(", ".join(unknown), 200)
            say(("warning: ", "yellow"), f"no way here has these ids: {listed}", stderr=True)
        if not as_json:
            say(f"Read {some(imported.rows, 'row')}: {some(imported.new_labels, 'new label')}.")
        ways = workspace.corpus.ways
        named = {way for row in rows for way in row.must | row.ok if way in ways}
        about = {root_key(root) for root in {ways[way].root for way in named}}
        _conclude(learner.refit(), asdict(imported), about, as_json=as_json)


def refit(*, as_json: bool) -> None:
    with opened() as learner:
        _conclude(learner.refit(), {}, (), as_json=as_json)


def _conclude(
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


def undo(*, as_json: bool) -> None:
    with opened() as learner:
        (undone, aside), now = learner.undo(), learner.fits.in_force()
        now = now if learner.labels_of(now) else None
    if as_json:
        print_json({"undone": undone.id, "fit": now and now.id, "set_aside": aside})
    else:
        which = f"Fit {now.id}" if now else "No fit"
        say(f"Undid fit {undone.id}, and set aside {some(aside, 'label')}. {which} is in force.")


def list_labels(choice: Choice, limit: int, *, as_json: bool) -> None:
    with opened(writing=False) as learner:
        chosen = choice.among(learner.labels.read())
        learnt = _learnt_by(learner.fits.in_force(), learner)
    rows = [
        asdict(label)
        | {"way": "(every other)" if label.is_roster else label.way, "state": _state(label, learnt)}
        for label in chosen[-limit:]
    ]
    for row in rows:
        del row["aside"]
        row["prompt"] = redact(row["prompt"])  # it may have been stored under fewer rules
    if as_json:
        print_json({"total": len(chosen), "labels": rows})
    elif rows:
        columns = [Column("id", format="d"), *map(Column, ("source", "state", "need", "way"))]
        shown = (row | {"prompt": one_line(row["prompt"], 60)} for row in rows)
        print_table([*columns, Column("prompt")], shown)
        if len(rows) < len(chosen):
            say((f"The newest {len(rows)} of {len(chosen):,}; --limit 0 shows all.", "dim"))
    else:
        say("There are no such labels.")


def forget(choice: Choice, *, as_json: bool) -> None:
    with opened() as learner:
        every = learner.labels.read()
        chosen = choice.among(every)
        if every and not chosen:
            raise UserError("there are no such labels; `ways learn labels` lists them")
        learner.forget(chosen)
        if not as_json:
            say(f"Forgot {some(len(chosen), 'label')}, and all that was learnt from them.")
        fit = learner.refit()
    if as_json:
        print_json({"forgotten": len(chosen)} | (describe(fit) if fit else {"fit": None}))
    elif fit:
        show_fit(fit)


def export(choice: Choice, project: str, out: Path | None, *, dry_run: bool, as_json: bool) -> None:
    with opened(writing=False) as learner:
        every = [it for it in learner.labels.read() if not it.aside or it.source is Labeller.USER]
        workspace = learner.workspace_of(project)
    require_text(workspace.settings)
    ways = workspace.corpus.ways
    files = exporting.export(choice.among(standing(every)), ways, out, dry_run=dry_run)
    if as_json:
        print_json({"files": files})
        return
    for it in files:
        if it.file:
            say(f"{'Would add' if dry_run else 'Added'} {some(it.added, 'example')} to {it.file}")
        if it.skipped:
            say(("skipped: ", "yellow"), f"{it.way}: {it.skipped}")
    if any(it.added for it in files):
        say("They are real prompts, and redaction is best effort: read them before you commit.")
    elif not files:
        say("There are no such labels of this project's ways.")
