"""What a transcript says, in words that are no one agent's."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Protocol

from waysd.engine.rules.values import Result
from waysd.hosts.host import Usage
from waysd.hosts.jsonl import Row, rows
from waysd.record.log import Skipped

_OPENING_ROWS = 50
_KEPT_OF_OUTPUT = 100_000  # characters, at each end


@dataclass(frozen=True, slots=True)
class Opened:
    """The session, or a later change to where it works. What is empty stays as it was."""

    session: str = ""
    cwd: str = ""
    branch: str = ""


@dataclass(frozen=True, slots=True)
class Typed:
    text: str


@dataclass(frozen=True, slots=True)
class Replied:
    text: str


@dataclass(frozen=True, slots=True)
class Called:
    """With the tool and its arguments as the host's hooks give them."""

    call_id: str
    tool: str
    arguments: object = field(repr=False)
    cwd: str = ""  # if it is not the session's


@dataclass(frozen=True, slots=True)
class Ended:
    """One that does not say how it went may be followed by one that does."""

    call_id: str
    result: Result


@dataclass(frozen=True, slots=True)
class Added:
    """Text that a hook may have given the model."""

    text: str
    call_id: str = ""  # as the hook knew it
    is_refusal: bool = False  # it came in place of the call's result


@dataclass(frozen=True, slots=True)
class Compacted:
    keeps_the_end: bool = False  # of the conversation, as it was


Entry = Opened | Typed | Replied | Called | Ended | Added | Usage | Compacted


class Reader(Protocol):
    """The `transcript` module of a host."""

    @property
    def USAGE_CUES(self) -> tuple[bytes, ...]:
        """A line that bears on the size of the context holds one."""

    def folder(self) -> Path:
        """Beneath which the host keeps its transcripts."""

    def transcripts(self) -> Iterable[Path]: ...

    def recognises(self, row: Row) -> bool: ...

    def entries(self, rows: Iterable[Row]) -> Iterator[tuple[Row, Entry]]:
        """Each with the row that says it. The rows are in order, but may start anywhere."""


def opening(reader: Reader, transcript: Path) -> Opened:
    """Which session it is, and where that began."""
    session = ""
    for _, entry in reader.entries(islice(rows(transcript, Skipped()), _OPENING_ROWS)):
        if isinstance(entry, Opened):
            session = session or entry.session
            if entry.cwd:
                return Opened(session, entry.cwd)
    return Opened(session)


def bounded_result(succeeded: bool | None, output: str, created: bool | None = None) -> Result:
    if len(output) > 2 * _KEPT_OF_OUTPUT:
        output = f"{output[:_KEPT_OF_OUTPUT]}\n{output[-_KEPT_OF_OUTPUT:]}"
    return Result(succeeded, output, created=created)


def ended(call_id: str, succeeded: bool | None, output: str) -> Ended:
    return Ended(call_id, bounded_result(succeeded, output))


def refused(call_id: str, reason: str) -> tuple[Added, Ended]:
    return Added(reason, is_refusal=True), Ended(call_id, Result(False, has_run=False))


def reading(entry: Entry) -> Usage | None:
    if isinstance(entry, Compacted):
        return Usage(0, is_estimate=True)
    return entry if isinstance(entry, Usage) else None
