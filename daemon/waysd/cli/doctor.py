"""`doctor` and `send`: whether guidance gets through."""

import os
from pathlib import Path
from typing import Annotated

import typer

from waysd.base import daemon_client
from waysd.base.terminal import print_json, say
from waysd.cli.host_option import HostOption, chosen
from waysd.cli.options import JsonOption, ProjectOption, project_or_current
from waysd.record.formats import TRIAL_PREFIX
from waysd.workspace import switches

_SEND_DEADLINE = 10
_COLOURS = {"ok": "green", "warning": "yellow", "error": "bold red", "skipped": "dim"}


def doctor(
    host: HostOption = None,
    project: ProjectOption = None,
    settings: Annotated[
        Path | None,
        typer.Option(exists=True, dir_okay=False, help="Look for the hooks in this file too."),
    ] = None,
    plugin_dir: Annotated[
        Path | None,
        typer.Option(
            exists=True, file_okay=False, resolve_path=True, help="As you give it to Claude Code."
        ),
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Check everything from the hooks to the log, and give remedies. Exits 1 on an error."""
    from waysd.setup.doctor import checkup

    settings = settings.absolute() if settings else None
    folder = os.path.abspath(project or ".")
    hosts = chosen(host, settings)
    findings = checkup.run(project_or_current(project), folder, settings, plugin_dir, hosts)
    errors = sum(finding.level == "error" for finding in findings)
    warnings = sum(finding.level == "warning" for finding in findings)
    if as_json:
        print_json({"ok": not errors, "findings": findings})
    else:
        for finding in findings:
            level = f"{finding.level:<8}", _COLOURS[finding.level]
            say(level, (f"{finding.check:<12}", "bold"), finding.message)
            if finding.remedy:
                say((f"{'':<8}{'remedy':<12}", "dim"), finding.remedy)
        summary = f"Errors: {errors}. Warnings: {warnings}."
        say("\n" + (summary if errors or warnings else "All is well."))
    if errors:
        raise typer.Exit(1)


def send(prompt: str, project: ProjectOption = None, as_json: JsonOption = False) -> None:
    """Send a prompt through the real hook, as a new session, and print what Claude would get."""
    from waysd.hosts.claude.entries import hook_command
    from waysd.setup.doctor.probe import send_prompt

    folder, session = project_or_current(project), TRIAL_PREFIX + os.urandom(4).hex()
    guidance, _ = send_prompt(hook_command(_SEND_DEADLINE), prompt, session, folder)
    if as_json:
        print_json({"session": session, "guidance": guidance})
    elif guidance:
        say(("\nFor ", "dim"), (f'"{prompt}"', "bold"), (", Claude is given:\n", "dim"))
        say(guidance)
    elif switches.load().in_force(os.path.realpath(folder)).paused:
        say("Nothing fired: ways are paused. `hookclient resume` ends that.")
    elif (state := daemon_client.health(folder)["status"]) != "ok":
        say(f"Nothing fired, and the daemon is {state}: see `hookclient status`.")
    else:
        say(f"Nothing fired. `hookclient replay --session {session}` shows what came closest.")
