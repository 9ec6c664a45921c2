"""What a hook call needs of a transcript, read from its end so that its length does not matter."""

import contextlib
import os
from collections.abc import Callable, Iterator
from itertools import takewhile
from pathlib import Path

from waysd.base.project import normalised
from waysd.base.redaction import clean
from waysd.engine.rules.values import Result, ToolCall
from waysd.hosts import conversation as said
from waysd.hosts.host import Logged, Usage
from waysd.hosts.jsonl import last_rows, new_rows, string_at
from waysd.matching.text import both_ends
from waysd.record.log import seconds

# Screenshots and tool results can put megabytes after the last reply.
_USAGE_REACH = 16 * 1024 * 1024
_RESULT_REACH = 2 * 1024 * 1024
_PROSE_REACH = 128 * 1024


class Tail:
    """A part of `Host`, for any host that has a `Reader`."""

    def __init__(
        self, reader: said.Reader, call_of: Callable[[said.Called, str], ToolCall | None]
    ) -> None:
        self._reader, self._call_of = reader, call_of

    def position(self, transcript: str) -> Usage | None:
        for readings in self._readings(transcript, _USAGE_REACH):
            if readings:
                return readings[0]
        return None

    def first_position(self, transcript: str) -> int | None:
        this_context: list[Usage] = []
        for readings in self._readings(transcript, _RESULT_REACH):
            this_context = list(takewhile(lambda usage: not usage.is_estimate, readings))
            if len(this_context) < len(readings):
                break
        return this_context[-1].tokens if this_context else None

    def has_compacted(self, transcript: str, since: int) -> bool:
        """After the reply whose reading was `since`."""
        for readings in self._readings(transcript, _RESULT_REACH):
            for usage in readings:
                if usage.tokens == since or usage.is_estimate:
                    return usage.tokens != since
        return False

    def recent_prose(self, transcript: str) -> str:
        return " ".join(reversed(self._replies(transcript)))

    def last_reply(self, transcript: str, prompt: str, told: str) -> str:
        replies = [] if told else self._replies(transcript, prompt)
        return both_ends(clean(replies[0])) if replies else told

    def follows_result(self, transcript: str, call_id: str, earlier_id: str) -> bool | None:
        for entries in self._latest_first(transcript, _RESULT_REACH):
            has_result = is_later = False
            for entry in entries:
                if isinstance(entry, said.Ended) and entry.call_id == earlier_id:
                    has_result = True
                elif isinstance(entry, said.Called) and entry.call_id == call_id:
                    has_result, is_later = False, True
                elif isinstance(entry, said.Called) and entry.call_id == earlier_id:
                    return has_result or (False if is_later else None)
        return True

    def result_of(self, transcript: str, call_id: str) -> Result | None:
        for entries in self._latest_first(transcript, _RESULT_REACH):
            for entry in entries:
                if isinstance(entry, said.Ended | said.Called) and entry.call_id == call_id:
                    return entry.result if isinstance(entry, said.Ended) else None
        return None

    def logged_since(self, transcript: str, offsets: dict[str, int]) -> Iterator[Logged]:
        cwd = ""
        with contextlib.suppress(OSError):
            for row, entry in self._reader.entries(new_rows(transcript, offsets)):
                time = seconds(string_at(row, "timestamp"))
                if isinstance(entry, said.Opened):
                    cwd = entry.cwd or cwd
                elif isinstance(entry, said.Ended):
                    yield Logged(entry.call_id, "", time, result=entry.result)
                elif isinstance(entry, said.Called):
                    cwd = cwd or said.opening(self._reader, Path(transcript)).cwd or os.sep
                    if call := self._call_of(entry, normalised(entry.cwd or cwd, cwd)):
                        yield Logged(entry.call_id, "", time, call)

    def _replies(self, transcript: str, prompt: str | None = None) -> list[str]:
        """Since the last prompt but this one, which may be written already. The latest first."""
        replies: list[str] = []
        for entries in self._latest_first(transcript, _PROSE_REACH):
            replies = []
            for entry in entries:
                if isinstance(entry, said.Replied):
                    replies.append(entry.text)
                elif isinstance(entry, said.Typed) and (replies or entry.text != prompt):
                    return replies
        return replies

    def _readings(self, transcript: str, reach: int) -> Iterator[list[Usage]]:
        for entries in self._latest_first(transcript, reach, self._reader.USAGE_CUES):
            yield [usage for usage in map(said.reading, entries) if usage]

    def _latest_first(
        self, transcript: str, reach: int, cues: tuple[bytes, ...] = (b"{",)
    ) -> Iterator[list[said.Entry]]:
        for rows in last_rows(transcript, reach, cues):
            yield [entry for _, entry in self._reader.entries(rows)][::-1]
