"""`ways session`."""

import time
from typing import Annotated, Literal

import typer

from waysd.base import terminal
from waysd.cli import session_reports
from waysd.cli.replay import replay
from waysd.history.replay import sessions
from waysd.workspace import switches

app = typer.Typer(help="Look at a session, or act on one.", no_args_is_help=True)
app.command("list")(session_reports.list_sessions)
for spelling in (replay, session_reports.live, session_reports.dump):  # agent-ways' own
    app.command(hidden=True)(spelling)
app.command()(session_reports.ways)
app.command()(session_reports.fires)
app.command()(session_reports.reset)


@app.command()
def subagents(
    switch: Literal["off", "on"],
    session: Annotated[
        str | None,
        typer.Option(envvar="CLAUDE_CODE_SESSION_ID", help="Its id. Default: the latest."),
    ] = None,
) -> None:
    """Keep ways from one session's subagents, for up to 30 days, or let them through again."""
    try:
        chosen = sessions.choose_own(session, None, trials=False)
    except sessions.NoSessionError:
        if not session:
            raise
        chosen = session  # it has not been recorded yet
    with switches.editing() as edited:
        edited.subagents_off_since.pop(chosen, None)
        if switch == "off":
            edited.subagents_off_since[chosen] = time.time()
    terminal.say(f"Ways for subagents are {switch} in session {chosen}.")
