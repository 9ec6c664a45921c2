"""`doctor`."""

from pathlib import Path
from typing import Annotated

import typer

from waysd.base.terminal import print_json, say
from waysd.cli.options import JsonOption, ProjectOption, project_or_current

_COLOURS = {"ok": "green", "warning": "yellow", "error": "bold red", "skipped": "dim"}


def doctor(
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
    findings = checkup.run(project_or_current(project), settings, plugin_dir)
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
