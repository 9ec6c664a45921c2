"""Finding and reading transcripts, whichever host wrote them."""

import contextlib
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from waysd.base.errors import UserError
from waysd.hosts.claude import projects
from waysd.hosts.codex import transcript as codex
from waysd.hosts.codex.adapter import Codex
from waysd.hosts.conversation import Opened
from waysd.hosts.copilot import transcript as copilot
from waysd.hosts.copilot.adapter import Copilot
from waysd.hosts.gemini import transcript as gemini
from waysd.hosts.gemini.adapter import Gemini
from waysd.hosts.jsonl import rows
from waysd.hosts.past import Archive, History
from waysd.hosts.rebuilding import ReadArchive
from waysd.record.log import Skipped

_TELLING_ROWS = 20
ARCHIVES: dict[str, Archive] = {
    "claude": projects,
    "codex": ReadArchive(Codex(), codex),
    "gemini": ReadArchive(Gemini(), gemini),
    "copilot": ReadArchive(Copilot(), copilot, unwritten=("PreToolUse",)),
}


def archive_of(transcript: Path) -> Archive:
    """By what the file holds, as it may have been copied or renamed."""
    for row in islice(rows(transcript, Skipped()), _TELLING_ROWS):
        for archive in ARCHIVES.values():
            if archive.recognises(row):
                return archive
    return projects  # whose first rows have been of many kinds


def read_history(transcript: Path, *, with_context: bool = True) -> History:
    history = archive_of(transcript).read(transcript, with_context=with_context)
    if not history.calls:
        passed = f" (skipped: {history.skipped})" if str(history.skipped) else ""
        raise UserError(
            f"{transcript} has no prompt or tool call of a transcript of "
            f"Claude Code, Codex, Gemini CLI or Copilot CLI{passed}"
        )
    return history


def every() -> Iterator[tuple[Path, Opened]]:
    """Where the hosts keep them. One that cannot be read is of no known project."""
    for archive in ARCHIVES.values():
        for path in archive.transcripts():
            with contextlib.suppress(OSError):
                yield path, archive.opening(path)


def transcripts_in(place: Path) -> Iterator[Path]:
    return projects.transcripts_in(place)


def session_of(transcript: Path) -> str:
    return archive_of(transcript).opening(transcript).session or transcript.stem


def with_id(prefix: str) -> list[Path]:
    return [path for archive in ARCHIVES.values() for path in archive.with_id(prefix)]


def is_at_home(transcript: Path) -> bool:
    return any(archive.folder() in transcript.parents for archive in ARCHIVES.values())
