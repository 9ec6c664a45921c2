"""The commands. Each imports what it needs when it runs, so that `--help` is quick."""

import atexit
import gc
import sys
from pathlib import Path
from typing import Annotated

import typer

from waysd.base import terminal
from waysd.base.errors import UserError
from waysd.base.terminal import JsonOption
from waysd.cli import author, corpus, evals, judge, learn, reports, route, session, suites, tune
from waysd.cli.options import project_or_current

app = terminal.new_app("Run the guidance daemon and look after its model.")
app.add_typer(evals.app, name="eval")
app.add_typer(author.app, name="author")
app.command()(corpus.corpus)
app.command()(reports.events_log_path)
app.add_typer(session.app, name="session")
app.add_typer(tune.app, name="tune")
app.add_typer(learn.app, name="learn")
app.add_typer(judge.app, name="judge")
app.add_typer(judge.agent, name="agent")
for live in (route.route, route.pair, route.premerge):
    app.command(rich_help_panel="Test with Claude Code")(live)
app.command("test")(suites.run_suites)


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
    from waysd.matching.embedding import model_files
    from waysd.workspace.settings.layers import read_settings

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
    """Let a project, as it is now, run scripts, stop calls, link out and override your ways."""
    from waysd.cli import trust

    if revoke:
        trust.revoke(project_or_current(project))
    else:
        trust.grant(project_or_current(project), ask=not yes)


def main() -> None:
    if sys.argv[1:2] in (["author"], ["test"]):
        # These must feel instant, and searching their imports for garbage is a fifth of the time.
        gc.set_threshold(100_000)
        atexit.register(gc.freeze)
    terminal.run(app)
