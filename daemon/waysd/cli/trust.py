"""`ways trust`."""

import os
import sys

import typer

from hookclient import paths
from waysd.base.reading import FileWatch
from waysd.base.terminal import say
from waysd.workspace import trust
from waysd.workspace.pins import LINK, current_pins
from waysd.workspace.trust import Given, TrustRecord

_GRANTS = (
    "run its scripts as you",
    "stop tool calls",
    "read files outside it through its links",
    "override your own ways, interrupts and switches",
)


def grant(project: str, *, ask: bool) -> None:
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
    trust.set_record(project, TrustRecord(Given.BY_COMMAND, pins))
    say("Trusted. If a script or link changes, or one is added, you will be asked again.")


def revoke(project: str) -> None:
    is_listed = trust.is_listed(project, paths.claude_dir(), FileWatch())
    trust.set_record(project, TrustRecord(Given.REVOKED) if is_listed else None)
    say(f"{project} is not trusted.")
