"""`ways trust`."""

import os
import sys

import typer

from hookclient import paths
from hookclient.terminal import say
from waysd.scripts import trust


def grant(project: str, *, ask: bool) -> None:
    pins, earlier = trust.current_pins(project), trust.granted().get(os.path.realpath(project))
    say(f"Trusting {project} lets its ways run scripts as you, and stop tool calls.")
    for path, checksum in pins.items():
        known = earlier is None or earlier.get(path) == checksum
        say(f"  .claude/ways/{path}", ("" if known else "  (new or changed)", "yellow"))
    if ask and sys.stdin.isatty():
        typer.confirm("Trust them as they are now?", abort=True)
    trust.set_trust(project, pins)
    say("Trusted. If one of its scripts changes, or one is added, you will be asked again.")


def revoke(project: str) -> None:
    trust.set_trust(project, None)
    if trust.is_listed_upstream(project, paths.claude_dir()):
        say(f"{project} is still trusted by its line in {trust.upstream_file(paths.claude_dir())}.")
        raise typer.Exit(1)
    say(f"{project} is not trusted.")
