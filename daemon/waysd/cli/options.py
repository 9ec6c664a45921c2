"""What several commands ask in the same way."""

import math
import os
import re
from pathlib import Path
from typing import Annotated

import typer

from waysd.base.errors import UserError
from waysd.base.project import resolve

_PLAIN_ID = re.compile(r"[\w./-]+")

WANTS_JSON = "waysd.json"  # in the context's `meta`, for the error boundary


def note_json(context: typer.Context, asked: bool) -> bool:
    context.meta[WANTS_JSON] = asked
    return asked


def above_zero(value: float | None) -> float | None:
    if value is not None and not 1e-6 <= value < math.inf:
        raise typer.BadParameter("it must be a number above 0")
    return value


JsonOption = Annotated[bool, typer.Option("--json", callback=note_json, help="Print JSON.")]
CsvOption = Annotated[bool, typer.Option("--csv", help="Print CSV.")]
YesOption = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask.")]
DryRunOption = Annotated[bool, typer.Option("--dry-run", help="Only say what it would do.")]
ProjectOption = Annotated[
    Path | None, typer.Option(exists=True, file_okay=False, help="Default: the current one.")
]
WayFilterOption = Annotated[str, typer.Option("--way", help="Only ways with this in their id.")]
AnywhereOption = Annotated[bool, typer.Option("--all", help="The latest of any project.")]
SessionOption = Annotated[
    str | None, typer.Option("--session", help="A session's id, or its start. Default: the latest.")
]
SessionProjectOption = Annotated[
    Path | None, typer.Option("--project", help="The latest session in or beneath this folder.")
]
# Of every command that starts `claude`.
ClaudeOption = Annotated[
    str | None,
    typer.Option(
        "--claude", envvar="WAYS_CLAUDE", metavar="PATH", help="Default: `claude` on PATH."
    ),
]
BudgetOption = Annotated[
    float,
    typer.Option(
        "--max-budget", envvar="MAX_BUDGET", callback=above_zero, help="USD for each call."
    ),
]
CapOption = Annotated[
    float | None,
    typer.Option(
        "--max-cost", envvar="WAYS_MAX_COST", callback=above_zero, help="USD for the whole run."
    ),
]


def current_project() -> str:
    """The nearest package with guidance of its own, else the top. It resolves as `.` does."""
    return next((folder.path for folder in resolve(os.getcwd()).folders), "")


def way_ids(incomplete: str) -> list[str]:
    """For shell completion, from a daemon that is running already."""
    from waysd.base import daemon_client

    try:
        known = daemon_client.health(current_project(), timeout=1).get("corpus", {}).get("ids", [])
    except (UserError, OSError):
        return []
    # The zsh script evaluates what it is given, and a cloned project names its own ways.
    return [way for way in known if way.startswith(incomplete) and _PLAIN_ID.fullmatch(way)]


def project_or_current(project: Path | None) -> str:
    return os.path.abspath(project) if project else current_project()
