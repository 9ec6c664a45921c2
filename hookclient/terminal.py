"""Output and the error boundary shared by the commands that people type."""

import json
import re
import sys
from typing import Annotated

import typer
from rich.console import Console
from rich.text import Text

from hookclient import __version__
from hookclient.errors import UserError

JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON.")]

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def plain(text: str) -> str:
    """Keep other people's text from steering the terminal."""
    return _CONTROL.sub("\ufffd", text)


def say(*parts: str | tuple[str, str], stderr: bool = False) -> None:
    """Print one line of strings and (string, style) pairs, with no markup interpreted."""
    line = Text.assemble(*(plain(p) if isinstance(p, str) else (plain(p[0]), p[1]) for p in parts))
    Console(stderr=stderr, soft_wrap=True).print(line)


def print_json(value: object) -> None:
    print(json.dumps(value, indent=2))


def new_app(summary: str) -> typer.Typer:
    app = typer.Typer(help=summary, no_args_is_help=True, pretty_exceptions_enable=False)

    def show_version(asked: bool) -> None:
        if asked:
            print(__version__)
            raise typer.Exit

    @app.callback()
    def options(
        version: bool = typer.Option(
            False, "--version", callback=show_version, is_eager=True, help="Print the version."
        ),
    ) -> None:
        pass

    return app


def run(app: typer.Typer) -> None:
    try:
        app()
    except (UserError, OSError) as error:
        say(("error: ", "bold red"), str(error), stderr=True)
        sys.exit(1)
