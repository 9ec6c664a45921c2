"""Claude Code's `Archive`. It keeps a folder for each place in which a session began."""

import glob
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from hookclient import paths
from waysd.hosts.claude import history
from waysd.hosts.claude.transcript import blocks_in
from waysd.hosts.conversation import Added, Compacted, Opened
from waysd.hosts.jsonl import Row, prose_at, row_at, rows, string_at
from waysd.record.log import Skipped, seconds

_OPENING_ROWS = 50
_ADDED_CUES = (b'\\", from ', b"compact_boundary")

read = history.read_history
briefed = history.subagent_files
unwritten: tuple[str, ...] = ()


def folder() -> Path:
    return Path(paths.claude_dir(), "projects")


def transcripts() -> Iterator[Path]:
    return transcripts_in(folder())


def transcripts_in(place: Path) -> Iterator[Path]:
    """A subagent's is left out, as it is read with its session's."""
    for path in sorted(place.rglob("*.jsonl")):
        if not path.name.startswith("agent-") and path.is_file():
            yield path


def recognises(row: Row) -> bool:
    return "parentUuid" in row or "message" in row


def with_id(prefix: str) -> list[Path]:
    return sorted(folder().glob(f"*/{glob.escape(prefix)}*.jsonl")) if "/" not in prefix else []


def opening(transcript: Path) -> Opened:
    """The folder's own name cannot tell the place, as `a-b` and `a/b` are spelt alike there."""
    first = islice(rows(transcript, Skipped(), (b'"cwd"',)), _OPENING_ROWS)
    return Opened(transcript.stem, next(filter(None, (string_at(r, "cwd") for r in first)), ""))


def added(transcript: Path) -> Iterator[tuple[float, Added | Compacted]]:
    for row in rows(transcript, Skipped(), _ADDED_CUES):
        time, attachment = seconds(string_at(row, "timestamp")), row_at(row, "attachment")
        if row.get("subtype") == "compact_boundary":
            yield time, Compacted()
        elif attachment.get("type") == "hook_additional_context":
            texts = content if isinstance(content := attachment.get("content"), list) else [content]
            yield time, Added("\n".join(map(str, texts)), string_at(attachment, "toolUseID"))
        for block in blocks_in(row) if row.get("type") == "user" else ():
            text = string_at(block, "text") or prose_at(block, "content")
            call_id = string_at(block, "tool_use_id")
            yield time, Added(text, call_id, is_refusal=block.get("type") == "tool_result")
