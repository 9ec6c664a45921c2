"""The commands. Each imports what it needs when it runs, so that `--help` is quick."""

import time
from pathlib import Path
from typing import Annotated, Literal

import typer

from hookclient import switches, terminal
from hookclient.commands.options import project_or_current
from hookclient.errors import UserError
from hookclient.terminal import JsonOption

app = terminal.new_app("Run the guidance daemon and look after its model.")


@app.command()
def serve() -> None:
    """Run the daemon in the foreground, until it is interrupted."""
    from waysd.server import lifecycle

    if not lifecycle.serve(stay=True):
        raise UserError("a daemon is running already; `hookclient stop` ends it")


@app.command()
def models(
    multilingual: Annotated[
        bool, typer.Option("--multilingual", help="That model too, whatever `language` says.")
    ] = False,
    as_json: JsonOption = False,
) -> None:
    """Download the models that the settings ask for, if missing or damaged, and check them."""
    from waysd.embedding import model_files
    from waysd.settings.layers import read_settings

    settings = read_settings(project_or_current(None))
    wanted = [model_files.chosen("en", settings)]
    if multilingual or settings.other_language:
        wanted.append(model_files.chosen("multi", settings))
    for model, folder in wanted:
        model_files.fetch(model, folder)
        if not as_json:
            terminal.say(f"The model {model.name} is checked and ready.")
    if as_json:
        found = [{"name": m.name, "revision": m.revision, "folder": str(at)} for m, at in wanted]
        terminal.print_json({"models": found})


@app.command()
def trust(
    project: Annotated[
        Path | None, typer.Argument(exists=True, file_okay=False, help="Default: the current one.")
    ] = None,
    revoke: Annotated[bool, typer.Option("--revoke", help="Take the trust back.")] = False,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask.")] = False,
) -> None:
    """Let a project's ways run their scripts, as those are now, and stop tool calls."""
    from waysd.cli import trust

    if revoke:
        trust.revoke(project_or_current(project))
    else:
        trust.grant(project_or_current(project), ask=not yes)


session = typer.Typer(help="Act on one session.", no_args_is_help=True)
app.add_typer(session, name="session")


@session.command()
def subagents(
    switch: Literal["off", "on"],
    session: Annotated[
        str | None,
        typer.Option(envvar="CLAUDE_CODE_SESSION_ID", help="Its id. Default: the latest."),
    ] = None,
) -> None:
    """Keep ways from one session's subagents, for up to 30 days, or let them through again."""
    from hookclient.replay.sessions import choose

    chosen = session or choose(None, None)
    with switches.editing() as edited:
        edited.subagents_off_since.pop(chosen, None)
        if switch == "off":
            edited.subagents_off_since[chosen] = time.time()
    terminal.say(f"Ways for subagents are {switch} in session {chosen}.")


tune = typer.Typer(help="Improve matching.", no_args_is_help=True)
app.add_typer(tune, name="tune")


@tune.command()
def weights(
    ways: Annotated[Path, typer.Option(exists=True, file_okay=False, help="A folder of ways.")],
    prompts: Annotated[
        Path, typer.Option(exists=True, dir_okay=False, help="Rows of prompt, source, must, ok.")
    ],
    examples: Annotated[
        Path, typer.Option(exists=True, dir_okay=False, help="Rows of way, prompt, kind.")
    ],
    out: Annotated[Path, typer.Option(dir_okay=False, help="Such as models/fused.json.")],
) -> None:
    """Refit the fused matcher's weights on labelled prompts. Takes a few minutes."""
    from waysd.cli.tune import refit_weights

    refit_weights(ways, prompts, examples, out)


def main() -> None:
    terminal.run(app)
