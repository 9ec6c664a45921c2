"""`ways learn`. Its work is in `learning`, whose imports would slow every `ways --help`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from waysd.cli.options import DryRunOption, JsonOption, ProjectOption, project_or_current

app = typer.Typer(invoke_without_command=True)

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
    if context.invoked_subcommand:
        if file or project or as_json:
            raise typer.BadParameter(f"put the options after `{context.invoked_subcommand}`")
        return
    from waysd.cli import learning

    if file:
        learning.learn_from(file, project_or_current(project), as_json=as_json)
    else:
        learning.status(as_json=as_json)


@app.command()
def refit(as_json: JsonOption = False) -> None:
    """Try the waiting labels now, as the daemon would in time. Exits 1 if the fit is refused."""
    from waysd.cli import learning

    learning.refit(as_json=as_json)


@app.command()
def undo(as_json: JsonOption = False) -> None:
    """Go back to the fit before, and set aside the labels that only this one had."""
    from waysd.cli import learning

    learning.undo(as_json=as_json)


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
    from waysd.cli import learning

    choice = learning.Choice((), way, source, file, session)
    learning.list_labels(choice, limit, as_json=as_json)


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
    if everything == bool(ids or way or source or file or session):
        raise typer.BadParameter("give either --all, or ids or options that choose labels")
    from waysd.cli import learning

    learning.forget(learning.Choice(ids or (), way, source, file, session), as_json=as_json)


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
    from waysd.cli import learning

    choice = learning.Choice(ids or (), way, source, file, session)
    learning.export(choice, project_or_current(project), out, dry_run=dry_run, as_json=as_json)
