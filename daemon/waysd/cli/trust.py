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
    from waysd.base.reading import FileWatch
    from waysd.workspace import trust
    from waysd.workspace.pins import LINK, current_pins

    pins = current_pins(project, paths.claude_dir(), FileWatch())
    record = trust.record_of(project)
    earlier = record.pins if record else None
    say(f"Trusting {project} lets it:")
    for power in _GRANTS:
        say(f"  - {power}")
    say("It has these scripts and links:" if pins else "It has no script, and no link out of it.")
    for key, pin in pins.items():
        path = os.path.normpath(f".claude/ways/{key.removesuffix(LINK)}")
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
    trust.set_record(project, trust.TrustRecord(trust.Given.BY_COMMAND, pins))
    say("Trusted. If a script or link changes, or one is added, you will be asked again.")


def _revoke(project: str) -> None:
    from waysd.base.reading import FileWatch
    from waysd.workspace import trust

    is_listed = trust.is_listed(project, paths.claude_dir(), FileWatch())
    trust.set_record(project, trust.TrustRecord(trust.Given.REVOKED) if is_listed else None)
    say(f"{project} is not trusted.")
