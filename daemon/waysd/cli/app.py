"""The command tree, and the boundary at which an expected failure becomes a message."""

import atexit
import gc
import importlib
import sys
from collections.abc import Iterator, Mapping
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from hookclient import __version__
from waysd.base.errors import UserError
from waysd.base.terminal import print_json, say
from waysd.cli.options import WANTS_JSON

_UNLISTED = "For users of agent-ways"
# The help's panels in order. Each command is a function or a group, in a module of this package.
PANELS = {
    "Start here": {
        "install": "install.install",
        "doctor": "doctor.doctor",
        "audit": "audit.audit",
        "replay": "replay.replay",
        "why": "why.why",
        "mute": "silence.mute",
    },
    "Control": {
        "sections": "sections.sections",
        "statusline": "chat.statusline",
        "unmute": "silence.unmute",
        "pause": "silence.pause",
        "resume": "silence.resume",
        "trust": "trust.trust",
        "session": "session.app",
        "purge": "purge.purge",
    },
    "Improve matching": {
        "feedback": "feedback.feedback",
        "learn": "learn.app",
        "tune": "tune.app",
        "judge": "judge.app",
    },
    "Write and test": {
        "send": "doctor.send",
        "author": "author.app",
        "test": "suites.run_suites",
        "route": "route.route",
        "pair": "route.pair",
        "premerge": "route.premerge",
        "eval": "evals.app",
    },
    "Run the daemon": {
        "status": "daemon.status",
        "start": "daemon.start",
        "stop": "daemon.stop",
        "serve": "daemon.serve",
        "models": "install.models",
        "hook": "daemon.hook",
        "uninstall": "install.uninstall",
    },
    _UNLISTED: {
        "corpus": "corpus.corpus",
        "events-log-path": "reports.events_log_path",
        "agent": "judge.agent",
    },
}
_PANEL_OF = {name: panel for panel, names in PANELS.items() for name in names}
# Under --json these give an error as JSON too. Programs look for the others' on stderr.
_JSON_ERRORS = {
    *("audit", "sections", "replay", "why", "session", "feedback", "learn", "judge"),
    *("test", "route", "pair", "premerge", "eval"),
}


class _Commands(Mapping[str, Any]):
    """Imports and builds a command when it is asked for, so that none pays for the others."""

    def __init__(self) -> None:
        self._built: dict[str, Any] = {}

    def __getitem__(self, name: str) -> Any:
        if name not in self._built:
            panel = _PANEL_OF[name]
            module, attribute = PANELS[panel][name].split(".")
            found = getattr(importlib.import_module(f"waysd.cli.{module}"), attribute)
            holder, is_hidden = typer.Typer(), panel == _UNLISTED
            if isinstance(found, typer.Typer):
                holder.add_typer(found, name=name, rich_help_panel=panel, hidden=is_hidden)
            else:
                holder.command(name, rich_help_panel=panel, hidden=is_hidden)(found)
            self._built[name] = typer.main.get_group(holder).commands[name]
        return self._built[name]

    def __iter__(self) -> Iterator[str]:
        return iter(_PANEL_OF)

    def __len__(self) -> int:
        return len(_PANEL_OF)


class _Tree(TyperGroup):
    def __init__(self, **settings: Any) -> None:
        settings["commands"] = _Commands()
        super().__init__(**settings)

    def list_commands(self, ctx: Any) -> list[str]:
        return list(self.commands)

    def invoke(self, ctx: Any) -> Any:
        try:
            return super().invoke(ctx)
        except (UserError, OSError) as error:
            as_json = ctx.meta.get(WANTS_JSON) and ctx.invoked_subcommand in _JSON_ERRORS
            if not as_json or isinstance(error, BrokenPipeError):
                raise
            print_json({"error": str(error)})
            raise typer.Exit(_exit_code(error)) from error


app = typer.Typer(cls=_Tree, no_args_is_help=True, pretty_exceptions_enable=False)


def _show_version(asked: bool) -> None:
    if asked:
        print(__version__)
        raise typer.Exit


@app.callback()
def ways(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Print the version."),
    ] = False,
) -> None:
    """Bring the right guidance into Claude Code, and see what it brought."""


def _exit_code(error: UserError | OSError) -> int:
    return error.exit_code if isinstance(error, UserError) else 1


def main() -> None:
    if sys.argv[1:2] != ["serve"]:
        # A command must feel instant, and searching its imports for garbage is a fifth of the time.
        gc.set_threshold(100_000)
        atexit.register(gc.freeze)
    try:
        app()
    except (UserError, OSError) as error:
        say(("error: ", "bold red"), str(error), stderr=True)
        sys.exit(_exit_code(error))
