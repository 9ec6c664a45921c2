"""`ways session`."""

import os
import time
from contextlib import closing
from dataclasses import asdict, fields
from pathlib import Path
from typing import Annotated, Literal

import typer

from hookclient import paths
from waysd.base import daemon_client
from waysd.base.tables import Column, write_csv
from waysd.base.terminal import print_json, say
from waysd.base.wording import some
from waysd.cli.options import (
    AnywhereOption,
    CsvOption,
    JsonOption,
    SessionOption,
    SessionProjectOption,
    note_json,
)
from waysd.cli.replay import replay
from waysd.cli.reports import Output, note_skipped
from waysd.history.replay import sessions
from waysd.history.replay.session import Session
from waysd.history.reports import in_session
from waysd.history.reports.in_session import Json
from waysd.record import stored
from waysd.record.store import Store
from waysd.workspace import switches

app = typer.Typer(help="Look at a session, or act on one.", no_args_is_help=True)
app.command(hidden=True)(replay)  # like `live` and `dump`, a spelling of agent-ways

_Matched = Annotated[bool, typer.Option("--matched", help="Also the ways that the judge blocked.")]
_SORT_KEYS = {"epoch": "epoch_at_fire", "name": "id", "distance": "epoch_distance"}
_GAUGE_WIDTH = 20


def _wanted(session: str | None, project: Path | None) -> tuple[str | None, str | None]:
    """Run by Claude, with neither named, it means Claude's own session."""
    if project:
        return session, os.path.abspath(project)
    return session or os.environ.get("CLAUDE_CODE_SESSION_ID"), None


def _reported(session: str | None, project: Path | None) -> Session:
    """This project's own if it has one, or else the latest of any."""
    wanted = _wanted(session, project)
    try:
        return sessions.find_own(*wanted)
    except sessions.NoSessionError:
        return sessions.find(*wanted)


@app.command("list")
def list_sessions(
    project: Annotated[Path | None, typer.Option(help="Only those in or beneath it.")] = None,
    everywhere: Annotated[bool, typer.Option("--all", help="Every project: the default.")] = False,
    limit: Annotated[int, typer.Option(min=0, help="How many; 0 is all.")] = 50,
    as_json: JsonOption = False,
    as_csv: CsvOption = False,
) -> None:
    """List the recorded sessions, newest first."""
    if project and everywhere:
        raise typer.BadParameter("give --project or --all, not both")
    if Output(as_json, as_csv).as_csv:
        found = sessions.list_sessions(os.path.abspath(project) if project else None, limit or None)
        write_csv([field.name for field in fields(sessions.Listed)], map(asdict, found))
    else:
        replay(project=project, as_list=True, limit=limit, as_json=as_json)


@app.command()
def ways(
    session: SessionOption = None,
    project: SessionProjectOption = None,
    sort: Annotated[
        Literal["epoch", "name", "distance"], typer.Option(help="`distance` is farthest first.")
    ] = "epoch",
    matched: _Matched = False,
    as_json: JsonOption = False,
    as_csv: CsvOption = False,
) -> None:
    """List the ways in the present context window, and how far each cooldown has run."""
    output = Output(as_json, as_csv)
    found = _reported(session, project)
    report = in_session.ways(found, matched=matched)
    report["ways"].sort(key=lambda row: row[_SORT_KEYS[sort]], reverse=sort == "distance")
    if as_json:
        print_json(report)
    elif as_csv:
        output.table([Column("id")], report["ways"])
    else:
        _show_ways(report, output)
    note_skipped(found.skipped)


def _show_ways(report: Json, output: Output) -> None:
    used, window = report["current_tokens_k"], report["context_window_k"]
    full = min(_GAUGE_WIDTH * used // max(window, 1), _GAUGE_WIDTH)
    say((f"Session {report['session']}", "bold"), f", epoch {report['current_epoch']}")
    say("█" * full, ("░" * (_GAUGE_WIDTH - full), "dim"), f" {used}k of {window}k tokens\n")
    rows = [row | {"cooldown": _cooldown(row)} for row in report["ways"]]
    columns = [
        Column("id", "way"),
        Column("epoch_at_fire", "epoch", ","),
        Column("epoch_distance", "distance", ","),
        Column("trigger"),
        Column("check_fires", "checks", ","),
        Column("cooldown"),
        *([Column("agent_id", "agent")] if any("agent_id" in row for row in rows) else []),
    ]
    output.table(columns, rows, if_empty="No way has been shown in this context window.")
    for block in report.get("judge_blocks", ()):
        say(("blocked ", "yellow"), f"{block['id']}, by the judge at epoch {block['epoch']}")


def _cooldown(row: Json) -> str:
    done = row["refire_pct"]
    return "ready now" if done == 100 else f"{done}% of {row['refire_threshold_k']}k"


@app.command()
def fires(
    session: SessionOption = None,
    project: SessionProjectOption = None,
    anywhere: AnywhereOption = False,
    max_score: Annotated[float | None, typer.Option(help="Only scores up to this.")] = None,
    limit: Annotated[int | None, typer.Option(min=1, help="Only this many.")] = None,
    as_json: JsonOption = False,
    as_csv: CsvOption = False,
) -> None:
    """List a session's fires by meaning, lowest score first."""
    output = Output(as_json, as_csv)
    found = sessions.find(session, None, anywhere=True) if anywhere else _reported(session, project)
    every = in_session.semantic_fires(found)
    rows = [row for row in every if max_score is None or row["score"] <= max_score][:limit]
    if as_json:
        print_json({"session": found.id, "total": len(every), "fires": rows})
    else:
        columns = [Column("score", format=".3f"), Column("way"), Column("turn", format="d")]
        empty = f"Session {found.id} has no such fire."
        output.table([*columns, Column("surface")], rows, if_empty=empty)
    note_skipped(found.skipped)


@app.command(hidden=True)
def live(
    session: SessionOption = None,
    project: SessionProjectOption = None,
    matched: _Matched = False,
    as_json: JsonOption = False,
) -> None:
    """Follow a session as it runs: `replay --follow`."""
    replay(session=session, project=project, follow=True, matched=matched, as_json=as_json)


@app.command(hidden=True)
def dump(
    session: SessionOption = None,
    project: SessionProjectOption = None,
    anywhere: AnywhereOption = False,
    matched: _Matched = False,
    as_json: Annotated[bool, typer.Option("--json", callback=note_json, hidden=True)] = True,
) -> None:
    """Print a session's turns with their fires: `replay --json`."""
    replay(session=session, project=project, anywhere=anywhere, matched=matched, as_json=as_json)


@app.command()
def reset(
    session: SessionOption = None,
    project: SessionProjectOption = None,
    every: Annotated[bool, typer.Option("--all", help="Every session.")] = False,
    confirm: Annotated[bool, typer.Option("--confirm", help="Else it is a dry run.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Clear a session's cooldowns, so that its ways can fire again. The record stays."""
    if every and (session or project):
        raise typer.BadParameter("--all goes with neither --session nor --project")
    chosen = None if every else sessions.choose_own(*_wanted(session, project), trials=False)
    held = stored.cooldown_counts(chosen)
    # A running daemon holds them in memory too.
    if confirm and not daemon_client.reset_in_daemon(chosen) and os.path.exists(paths.store()):
        with closing(Store(Path(paths.store()))) as store:
            store.clear_states(chosen)
    if as_json:
        print_json({"session": chosen, "cleared": confirm, "cooldowns": held})
        return
    where = f"session {chosen}" if chosen else some(len(held), "session")
    what = f"{some(sum(held.values()), 'cooldown')} in {where}"
    say(f"Cleared {what}." if confirm else f"This would clear {what}. Add --confirm to do it.")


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
        chosen = session
        doubt = f"No recorded session starts with {session}, so it must be the whole id."
        say(("warning: ", "yellow"), doubt, stderr=True)
    with switches.editing() as edited:
        edited.subagents_off_since.pop(chosen, None)
        if switch == "off":
            edited.subagents_off_since[chosen] = time.time()
    say(f"Ways for subagents are {switch} in session {chosen}.")
