"""`ways learn`. Labels and fits are imported late, as they would slow every `ways --help`."""

import os
from collections import Counter
from collections.abc import Collection, Sequence
from contextlib import AbstractContextManager
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from waysd.base import blas
from waysd.base.errors import UserError
from waysd.base.redaction import redact
from waysd.base.tables import Column, print_table
from waysd.base.terminal import print_json, say
from waysd.base.wording import full_id, one_line, some
from waysd.cli.options import DryRunOption, JsonOption, ProjectOption, project_or_current

if TYPE_CHECKING:
    from waysd.learning.learner import Learner
    from waysd.record.fits import Fit
    from waysd.record.labels import Label

app = typer.Typer(invoke_without_command=True)

_FITS_SHOWN = 10
_Ids = Annotated[list[int] | None, typer.Argument(help="As `ways learn labels` shows them.")]
_Way = Annotated[str | None, typer.Option(help="Only this way's: its id, or the end of it.")]
_Source = Annotated[Literal["user", "judge", "file"] | None, typer.Option(help="Only theirs.")]
_File = Annotated[Path | None, typer.Option("--from", help="Only those read from this file.")]
_Session = Annotated[str | None, typer.Option(help="Only this session's: its id, or its start.")]


@app.callback()
def learn(
    context: typer.Context,
    file: Annotated[
        Path | None,
        typer.Option("--from", exists=True, dir_okay=False, help="Learn rows of prompt, must, ok."),
    ] = None,
    project: ProjectOption = None,
    as_json: JsonOption = False,
) -> None:
    """Show what has been learnt from labels, or learn from a file. Exits 1 if that is refused."""
    blas.use_one_thread()
    if context.invoked_subcommand:
        if file or project or as_json:
            raise typer.BadParameter(f"put the options after `{context.invoked_subcommand}`")
        return
    if file:
        _learn_from(file, project_or_current(project), as_json=as_json)
    else:
        _status(as_json=as_json)


@app.command()
def refit(as_json: JsonOption = False) -> None:
    """Try the waiting labels now, as the daemon would in time. Exits 1 if the fit is refused."""
    from waysd.cli.learn_fits import conclude

    with _opened() as learner:
        conclude(learner.refit(), {}, (), as_json=as_json)


@app.command()
def undo(as_json: JsonOption = False) -> None:
    """Go back to the fit before, and set aside the labels that only this one had."""
    with _opened() as learner:
        (undone, aside), now = learner.undo(), learner.fits.in_force()
        now = now if learner.labels_of(now) else None
    if as_json:
        print_json({"undone": undone.id, "fit": now and now.id, "set_aside": aside})
    else:
        which = f"Fit {now.id}" if now else "No fit"
        say(f"Undid fit {undone.id}, and set aside {some(aside, 'label')}. {which} is in force.")


@app.command()
def labels(
    way: _Way = None,
    source: _Source = None,
    file: _File = None,
    session: _Session = None,
    limit: Annotated[int, typer.Option(min=0, help="The newest so many; 0 for all.")] = 50,
    as_json: JsonOption = False,
) -> None:
    """List labels."""
    with _opened(writing=False) as learner:
        chosen = _chosen(learner.labels.read(), None, way, source, file, session)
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


@app.command()
def forget(
    ids: _Ids = None,
    way: _Way = None,
    source: _Source = None,
    file: _File = None,
    session: _Session = None,
    everything: Annotated[bool, typer.Option("--all", help="Every label and fit.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Delete labels and all that was learnt from them, then learn again from the rest."""
    from waysd.cli.learn_fits import describe, show_fit

    if everything == bool(ids or way or source or file or session):
        raise typer.BadParameter("give either --all, or ids or options that choose labels")
    with _opened() as learner:
        every = learner.labels.read()
        chosen = _chosen(every, ids, way, source, file, session)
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


@app.command()
def export(
    ids: _Ids = None,
    way: _Way = None,
    source: _Source = None,
    file: _File = None,
    session: _Session = None,
    out: Annotated[
        Path | None, typer.Option(file_okay=False, help="A folder. Default: beside each way.")
    ] = None,
    project: ProjectOption = None,
    dry_run: DryRunOption = False,
    as_json: JsonOption = False,
) -> None:
    """Add labels to the ways' *.examples.jsonl, for a team to review and commit."""
    from waysd.learning import exporting
    from waysd.record.labels import Labeller, require_text, standing

    with _opened(writing=False) as learner:
        every = [it for it in learner.labels.read() if not it.aside or it.source is Labeller.USER]
        workspace = learner.workspace_of(project_or_current(project))
    require_text(workspace.settings)
    chosen = _chosen(standing(every), ids, way, source, file, session)
    files = exporting.export(chosen, workspace.corpus.ways, out, dry_run=dry_run)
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


def _opened(*, writing: bool = True) -> "AbstractContextManager[Learner]":
    from waysd.learning.learner import opened

    return opened(writing=writing)


def _chosen(
    labels: "Sequence[Label]", ids: _Ids, way: _Way, source: _Source, file: _File, session: _Session
) -> "list[Label]":
    way = way and full_id(way, {it.way for it in labels if not it.is_roster})
    path = file and os.path.realpath(file)
    return [
        label
        for label in labels
        if (not ids or label.id in ids)
        and (not way or label.way == way)
        and (not source or label.source == source)
        and (not path or label.file == path)
        and label.session.startswith(session or "")
    ]


def _status(*, as_json: bool) -> None:
    from waysd.cli.learn_fits import describe, show_status
    from waysd.record.labels import Labeller

    with _opened(writing=False) as learner:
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


def _learnt_by(fit: "Fit | None", learner: "Learner") -> set[int]:
    return set().union(*learner.labels_of(fit).values())


def _state(label: "Label", learnt: Collection[int]) -> str:
    return "learnt" if label.id in learnt else "set_aside" if label.aside else "waiting"


def _learn_from(file: Path, project: str, *, as_json: bool) -> None:
    from waysd.cli.learn_fits import conclude
    from waysd.learning import importing
    from waysd.record.labels import root_key

    rows = importing.read_rows(file)
    with _opened() as learner:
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
        conclude(learner.refit(), asdict(imported), about, as_json=as_json)
