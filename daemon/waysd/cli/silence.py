"""`mute`, `unmute`, `pause` and `resume`."""

import difflib
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from waysd.base import daemon_client
from waysd.base.terminal import say
from waysd.base.wording import full_id
from waysd.cli.options import project_or_current, way_ids
from waysd.workspace import switches
from waysd.workspace.switches import EVERYWHERE, Silence, Switches

_Project = Annotated[
    Path | None,
    typer.Option(exists=True, file_okay=False, help="Only this project. Default: everywhere."),
]
_Way = Annotated[
    str,
    typer.Argument(
        help="A way's id, such as softwaredev/delivery/commits.", autocompletion=way_ids
    ),
]


def mute(way: _Way, project: _Project = None) -> None:
    """Silence one way."""
    known = known_ids(project_or_current(project))
    way = full_id(way, known)
    if not known and "/" not in way:
        message = f"no daemon is running to look it up, so {way} is taken as a whole id."
        say(("warning: ", "yellow"), message, stderr=True)
    elif known and way not in known:  # it may be another project's, so it is muted all the same
        say(("warning: ", "yellow"), no_such(way, known), stderr=True)
    mute_id(way, project)


def known_ids(folder: str) -> list[str]:
    """Empty if no daemon is running."""
    return list(daemon_client.health(folder).get("corpus", {}).get("ids", []))


def no_such(way: str, known: list[str]) -> str:
    close = difflib.get_close_matches(way, known, n=1)
    return f"no way here has the id {way}." + (f" Did you mean {close[0]}?" if close else "")


def mute_id(way: str, project: Path | None) -> None:
    _change(project, lambda now: replace(now, muted=now.muted | {way}))


def unmute(way: _Way, project: _Project = None) -> None:
    """Let a muted way fire again."""
    _change(project, lambda now: replace(now, muted=now.muted - {full_id(way, now.muted)}))


def pause(project: _Project = None) -> None:
    """Silence every way. WAYS_OFF=1 does so for one session."""
    _change(project, lambda now: replace(now, paused=True))


def resume(project: _Project = None) -> None:
    """End a pause. Muted ways stay muted."""
    _change(project, lambda now: replace(now, paused=False))


def describe(silenced: Switches) -> Iterator[str]:
    for place, silence in silenced.places.items():
        where = "everywhere" if place == EVERYWHERE else f"in {place}"
        if silence.paused:
            yield f"All ways are paused {where}."
        for way in sorted(silence.muted):
            yield f"{way} is muted {where}."


def _change(project: Path | None, edit: Callable[[Silence], Silence]) -> None:
    place = str(project.resolve()) if project else EVERYWHERE
    with switches.editing() as silenced:
        silenced.places[place] = edit(silenced.places.get(place, Silence()))
    say("\n".join(describe(silenced)) or "Nothing is paused or muted.")
