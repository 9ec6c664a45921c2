"""Where Claude Code keeps its transcripts: a folder for each place in which a session began."""

import glob
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from hookclient import paths
from waysd.hosts.jsonl import rows
from waysd.record.log import Skipped

_OPENING_ROWS = 50


def folder() -> Path:
    return Path(paths.claude_dir(), "projects")


def transcripts_in(place: Path) -> Iterator[Path]:
    """A subagent's is left out, as it is read with its session's."""
    for path in sorted(place.rglob("*.jsonl")):
        if not path.name.startswith("agent-") and path.is_file():
            yield path


def with_id(prefix: str) -> list[Path]:
    return sorted(folder().glob(f"*/{glob.escape(prefix)}*.jsonl")) if "/" not in prefix else []


def began_in(transcript: Path) -> str:
    """The folder's own name cannot tell, as `a-b` and `a/b` are spelt alike there."""
    named = (
        row.get("cwd") for row in islice(rows(transcript, Skipped(), (b'"cwd"',)), _OPENING_ROWS)
    )
    return next((cwd for cwd in named if isinstance(cwd, str) and cwd), "")
