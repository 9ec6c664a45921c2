"""What several commands ask in the same way."""

import os
from pathlib import Path
from typing import Annotated

import typer

from hookclient import paths

SessionOption = Annotated[
    str | None, typer.Option("--session", help="A session's id, or its start. Default: the latest.")
]
SessionProjectOption = Annotated[
    Path | None, typer.Option("--project", help="The latest session in or beneath this folder.")
]


def current_project() -> str:
    """The nearest folder with ways of its own, else the current one."""
    here, home = Path.cwd(), Path(paths.home())
    with_ways = (f for f in (here, *here.parents) if f != home and (f / ".claude/ways").is_dir())
    return str(next(with_ways, here))


def project_or_current(project: Path | None) -> str:
    return os.path.abspath(project) if project else current_project()
