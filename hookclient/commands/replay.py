"""`replay`."""

import os
from pathlib import Path
from typing import Annotated

import typer

from hookclient.errors import UserError
from hookclient.replay import sessions, timeline, upstream_json
from hookclient.terminal import JsonOption, print_json


def replay(
    session: Annotated[
        str | None, typer.Option(help="A session's id, or its start. Default: the latest.")
    ] = None,
    project: Annotated[
        Path | None, typer.Option(help="The latest session in or beneath this folder.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Show a session turn by turn: what fired, and what was held back."""
    try:
        found = sessions.load(
            sessions.choose(session, os.path.abspath(project) if project else None)
        )
    except UserError as error:
        if not as_json:
            raise
        print_json({"error": str(error)})
        raise typer.Exit(1) from error
    if as_json:
        print_json(upstream_json.build(found))
    else:
        timeline.show(found)
