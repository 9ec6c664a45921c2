"""`purge`."""

import os
import sys
import time
from collections import Counter
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from waysd.base import daemon_client
from waysd.base.terminal import print_json, say
from waysd.base.wording import some
from waysd.cli.options import DryRunOption, JsonOption, YesOption
from waysd.history.replay import sessions
from waysd.record import purge as erasing
from waysd.record import stored
from waysd.record.formats import timestamp
from waysd.setup import control

_NOUNS = ("event", "turn", "label")


def purge(
    session: Annotated[str | None, typer.Option(help="Only this session: its id or start.")] = None,
    project: Annotated[Path | None, typer.Option(help="Only this folder and below.")] = None,
    older_than: Annotated[
        float | None, typer.Option(min=0, max=36_500, metavar="DAYS", help="Only what is older.")
    ] = None,
    keep_labels: Annotated[
        bool, typer.Option("--keep-labels", help="Keep the prompts that the matcher learns from.")
    ] = False,
    dry_run: DryRunOption = False,
    yes: YesOption = False,
    as_json: JsonOption = False,
) -> None:
    """Erase the record, or part of it: events, stored text, cooldowns and labels."""
    if session == "":  # an unset shell variable must not mean every session
        raise typer.BadParameter("--session is empty")
    cutoff = time.time() - (older_than or 0) * 86_400
    selection = erasing.PurgeSelection(
        session=_session(session) if session else "",
        project=os.path.abspath(project) if project else "",
        before="" if older_than is None else timestamp(cutoff),
        labels=not keep_labels,
    )
    if not (dry_run or yes):
        question = f"Erase {_listed(erasing.purge(selection, dry_run=True))} for good?"
        if not sys.stdin.isatty():
            raise typer.BadParameter(f"{question} Give --yes to do so.")
        typer.confirm(question, abort=True)
    # The daemon holds some of the same text in memory, and would write it again.
    # A restart makes sure that it forgets, but is felt in the sessions that are to be spared.
    restarts = not dry_run and (
        selection.is_everything or not daemon_client.ask("/internal/forget", asdict(selection), 10)
    )
    roots = daemon_client.ways_roots() if restarts else None
    was_running = restarts and control.stop()
    try:
        counts = erasing.purge(selection, dry_run=dry_run)
    finally:
        if was_running:
            if roots is not None:  # for the new daemon to inherit
                os.environ["WAYS_ROOTS"] = roots
            control.ensure_running()
    if as_json:
        print_json({"dry_run": dry_run, **{f"{noun}s": counts[noun] for noun in _NOUNS}})
    else:
        say(f"{'Would erase' if dry_run else 'Erased'} {_listed(counts)}.")


def _session(prefix: str) -> str:
    try:
        return sessions.choose(prefix, None)
    except sessions.NoSessionError:  # its labels outlive its turns
        found = stored.labelled_sessions(prefix)
        if len(found) != 1:
            raise
        return found[0]


def _listed(counts: Counter[str]) -> str:
    events, turns, labels = (some(counts[noun], noun) for noun in _NOUNS)
    return f"{events}, {turns} and {labels}"
