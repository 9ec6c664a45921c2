"""`ways session`."""

import time
from typing import Annotated, Literal

import typer

from hookclient import switches, terminal

app = typer.Typer(help="Act on one session.", no_args_is_help=True)


@app.command()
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
