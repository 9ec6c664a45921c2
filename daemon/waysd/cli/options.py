"""What several commands ask in the same way."""

import os
import re
from pathlib import Path
from typing import Annotated

import typer

from hookclient import paths
from waysd.base.errors import UserError

_PLAIN_ID = re.compile(r"[\w./-]+")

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


def way_ids(incomplete: str) -> list[str]:
    """For shell completion, from a daemon that is running already."""
    from waysd.base import daemon_client  # httpx would slow every `ways --help`

    try:
        known = daemon_client.health(current_project(), timeout=1).get("corpus", {}).get("ids", [])
    except (UserError, OSError):
        return []
    # The zsh script evaluates what it is given, and a cloned project names its own ways.
    return [way for way in known if way.startswith(incomplete) and _PLAIN_ID.fullmatch(way)]


def project_or_current(project: Path | None) -> str:
    return os.path.abspath(project) if project else current_project()
