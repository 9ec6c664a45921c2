"""A host's past sessions, each as the hook calls that it would have made."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from waysd.hosts.conversation import Added, Compacted, Opened
from waysd.hosts.host import HookEvent, Usage
from waysd.hosts.jsonl import Row
from waysd.record.formats import DEFAULT_HOST
from waysd.record.log import Skipped

REPEAT = " #"  # in a call's id, before its number among the calls that hooks knew by the same id


@dataclass(frozen=True, slots=True)
class PastCall:
    time: float  # 0 if the transcript has no times
    event: HookEvent
    usage: Usage | None
    context: str = ""  # what the agent had just said
    branch: str | None = None  # that was checked out
    has_compacted: bool = False  # just before, and no hook was called for that


@dataclass
class History:
    session: str = ""
    project: str = ""
    calls: list[PastCall] = field(default_factory=list)
    dispatched_by: dict[str, str] = field(default_factory=dict)  # subagent to its Agent call
    skipped: Skipped = field(default_factory=Skipped)
    host: str = DEFAULT_HOST


class Archive(Protocol):
    """The transcripts of one host."""

    unwritten: tuple[str, ...]  # the events whose added text it leaves out of them

    def folder(self) -> Path: ...

    def transcripts(self) -> Iterable[Path]:
        """A subagent's is left out, if it is read with its session's."""

    def recognises(self, row: Row) -> bool: ...

    def opening(self, transcript: Path) -> Opened:
        """Which session it is, and where that began."""

    def with_id(self, prefix: str) -> list[Path]: ...

    def read(self, transcript: Path, *, with_context: bool) -> History: ...

    def briefed(self, transcript: Path, session: str) -> Iterable[Path]:
        """The transcripts of a session's subagents."""

    def added(self, transcript: Path) -> Iterator[tuple[float, Added | Compacted]]:
        """What came to the model from outside, and when."""
