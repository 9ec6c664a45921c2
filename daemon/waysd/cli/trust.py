"""`ways trust`."""

import os
import sys
from pathlib import Path
from typing import Annotated

import typer

from hookclient import paths
from waysd.base.terminal import say
from waysd.cli.options import YesOption, project_or_current

_GRANTS = (
    "run its scripts as you",
    "stop tool calls",
    "read files outside it through its links",
    "override your own ways, interrupts and switches",
)


def trust(
    project: Annotated[
        Path | None, typer.Argument(exists=True, file_okay=False, help="Default: the current one.")
    ] = None,
    revoke: Annotated[bool, typer.Option("--revoke", help="Take the trust back.")] = False,
    yes: YesOption = False,
) -> None:
    """Let a project, as it is now, run scripts, stop calls, link out and override your ways."""
    if revoke:
        _revoke(project_or_current(project))
    else:
        _grant(project_or_current(project), ask=not yes)


def _grant(project: str, *, ask: bool) -> None:
    from waysd.base.project import Folder, resolve, with_every_package
    from waysd.base.reading import FileWatch
    from waysd.workspace import trust
    from waysd.workspace.pins import LINK, current_pins

    whole = with_every_package(resolve(project))
    folders = (each for it in whole.folders[::-1] for each in (it, Folder(it.in_main, it.in_main)))
    pinned = {it.path: current_pins(it, paths.claude_dir(), FileWatch()) for it in folders}
    also = f", and its main checkout {whole.main}," if whole.main != whole.top else ""
    say(f"Trusting {whole.top}{also} lets it:")
    for power in _GRANTS:
        say(f"  - {power}")
    has_any = any(pinned.values())
    say(
        "It has these scripts and links:" if has_any else "It has no script, and no link out of it."
    )
    for folder, pins in pinned.items():
        record = trust.record_of(folder)
        earlier = record.pins if record else None
        for key, pin in pins.items():
            path = os.path.relpath(f"{folder}/.claude/ways/{key.removesuffix(LINK)}", whole.top)
            shown = f"{path}{LINK} {pin}" if key.endswith(LINK) else path
            known = earlier is None or earlier.get(key) == pin
            say(f"  {shown}", ("" if known else "  (new or changed)", "yellow"))
    if ask:
        if not sys.stdin.isatty():
            raise typer.BadParameter(
                "Not trusted: that is for a person to decide, in a terminal. "
                "--yes is for their own scripts, and not for an agent."
            )
        typer.confirm("Trust it as it is now?", abort=True)
    for folder, pins in pinned.items():
        trust.set_record(folder, trust.TrustRecord(trust.Given.BY_COMMAND, pins))
    say("Trusted. If a script or link changes, or one is added, you will be asked again.")


def _revoke(project: str) -> None:
    from waysd.base.project import resolve, with_every_package
    from waysd.workspace import trust

    whole = with_every_package(resolve(project))
    trust.revoke(whole, paths.claude_dir())
    say(f"{whole.top} is not trusted.")
