"""`--host`, for the commands that work on an agent's hooks."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from waysd.setup.hook_files import HOOK_FILES, HookFile


class HostChoice(StrEnum):
    CLAUDE = "claude"
    CODEX = "codex"
    GEMINI = "gemini"
    COPILOT = "copilot"
    ALL = "all"


HostOption = Annotated[
    HostChoice | None,
    typer.Option(
        "--host", metavar="HOST", help="The agent: claude, codex, gemini, copilot or all."
    ),
]


def chosen(host: HostChoice | None, settings: Path | None) -> list[HookFile]:
    if host is not HostChoice.ALL:
        return [HOOK_FILES[host]] if host else []
    if settings:
        raise typer.BadParameter("--settings names one file, so it takes one host")
    return [*HOOK_FILES.values()]
