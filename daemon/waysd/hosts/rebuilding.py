"""The `Archive` of any host that has a `Reader`."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from waysd.base.project import normalised
from waysd.base.redaction import clean
from waysd.engine.rendering import CONTINUING_NOTE
from waysd.engine.rules.values import Result
from waysd.hosts import conversation as said
from waysd.hosts.host import Usage
from waysd.hosts.jsonl import Row, rows, string_at
from waysd.hosts.past import REPEAT, History, PastCall
from waysd.hosts.translated import Transcribed
from waysd.matching.text import both_ends
from waysd.record.log import Skipped, seconds


@dataclass
class ReadArchive:
    host: Transcribed
    reader: said.Reader
    unwritten: tuple[str, ...] = ()

    def folder(self) -> Path:
        return self.reader.folder()

    def transcripts(self) -> Iterable[Path]:
        return filter(Path.is_file, self.reader.transcripts())

    def recognises(self, row: Row) -> bool:
        return self.reader.recognises(row)

    def opening(self, transcript: Path) -> said.Opened:
        return said.opening(self.reader, transcript)

    def with_id(self, prefix: str) -> list[Path]:
        named = (path for path in self.transcripts() if prefix[:8] in str(path))
        return sorted(path for path in named if self.opening(path).session.startswith(prefix))

    def read(self, transcript: Path, *, with_context: bool) -> History:
        opened = self.opening(transcript)
        history = History(opened.session or transcript.stem, opened.cwd, host=self.host.name)
        builder = _Builder(history, self.host, with_context)
        for time, entry in self._entries(transcript, history.skipped):
            builder.take(time, entry)
        builder.finish()
        return history

    def briefed(self, transcript: Path, session: str) -> Iterable[Path]:
        return ()

    def added(self, transcript: Path) -> Iterator[tuple[float, said.Added | said.Compacted]]:
        for time, entry in self._entries(transcript, Skipped()):
            if isinstance(entry, said.Added | said.Compacted):
                yield time, entry

    def _entries(self, transcript: Path, skipped: Skipped) -> Iterator[tuple[float, said.Entry]]:
        time = 0.0
        for row, entry in self.reader.entries(rows(transcript, skipped)):
            time = seconds(string_at(row, "timestamp")) or time
            if isinstance(entry, said.Typed) and entry.text.rstrip().endswith(CONTINUING_NOTE):
                entry = said.Added(entry.text)  # a stop's reason, which came back as a prompt
            yield time, entry


class _Builder:
    def __init__(self, history: History, host: Transcribed, with_context: bool) -> None:
        self._history, self._host, self._with_context = history, host, with_context
        self._has_compacted = False
        self._cwd, self._branch = history.project, ""
        self._usage: Usage | None = None
        self._said: list[str] = []  # in this turn
        self._ending: float | None = None  # the time of the reply with which the turn may end
        self._unmeasured: list[int] = []  # the calls of a reply whose usage may yet follow
        self._running: dict[str, tuple[Row, str]] = {}  # with the id that each has here
        self._unfinished: dict[str, int] = {}  # where a result is that may yet be bettered
        self._uses = Counter[str]()

    def take(self, time: float, entry: said.Entry) -> None:
        if not isinstance(entry, Usage | said.Called):
            self._unmeasured = []
        match entry:
            case said.Opened():
                self._cwd, self._branch = entry.cwd or self._cwd, entry.branch or self._branch
            case Usage():
                self._measure(entry)
            case said.Compacted():
                self._compact(time, entry)
            case said.Replied():
                self._said.append(entry.text)
                self._ending = time
            case said.Typed(text) if text:
                context = "".join(self._said[-1:]) if self._with_context else ""
                self.finish()
                prompt = {"hook_event_name": "UserPromptSubmit", "prompt": text}
                self._add(time, prompt, context=both_ends(clean(context)))
            case said.Called():
                self._call(time, entry)
            case said.Ended(call_id) if call_id in self._running:
                self._end(time, entry)

    def finish(self) -> None:
        """The turn. One that was interrupted has no stop."""
        if self._ending is not None:
            stop = {"hook_event_name": "Stop", "last_assistant_message": self._said[-1]}
            self._add(self._ending, stop)
        self._said, self._ending = [], None

    def _compact(self, time: float, entry: said.Compacted) -> None:
        self.finish()  # if it came between two turns
        self._usage = said.reading(entry)
        if starts_anew := self._host.habits.starts_after_compaction:
            self._add(time, {"hook_event_name": "SessionStart", "source": "compact"})
        self._has_compacted = not starts_anew

    def _measure(self, usage: Usage) -> None:
        calls = self._history.calls
        self._usage = usage
        for at in self._unmeasured:
            calls[at] = replace(calls[at], usage=usage)
        self._unmeasured = []

    def _call(self, time: float, called: said.Called) -> None:
        cwd = normalised(called.cwd, self._cwd) if called.cwd else self._cwd
        row = {"tool_name": called.tool, "tool_input": called.arguments, "cwd": cwd}
        row["tool_use_id"] = called.call_id if self._host.has_call_ids else ""
        context = clean(" ".join(self._said)) if self._with_context else ""
        self._add(time, row | {"hook_event_name": "PreToolUse"}, context=context)
        at = len(self._history.calls) - 1
        self._uses[name := self._history.calls[at].event.call_id] += 1
        name += f"{REPEAT}{self._uses[name]}" if self._uses[name] > 1 else ""
        self._name(at, name)
        self._running[called.call_id], self._ending = (row, name), None
        self._unfinished.pop(called.call_id, None)
        self._unmeasured.append(at)

    def _end(self, time: float, ended: said.Ended) -> None:
        calls, (row, name) = self._history.calls, self._running[ended.call_id]
        self._add(time, row | {"hook_event_name": "PostToolUse"}, ended.result)
        self._name(len(calls) - 1, name)
        if (at := self._unfinished.get(ended.call_id)) is not None:
            calls[at] = replace(calls[at], event=calls.pop().event)
        if ended.result.succeeded is None:
            self._unfinished.setdefault(ended.call_id, len(calls) - 1)
        else:
            del self._running[ended.call_id]

    def _name(self, at: int, name: str) -> None:
        past = self._history.calls[at]
        made = tuple(replace(call, id=name) for call in past.event.calls)
        self._history.calls[at] = replace(past, event=replace(past.event, call_id=name, calls=made))

    def _add(self, time: float, row: Row, result: Result | None = None, context: str = "") -> None:
        history = self._history
        start = [] if history.calls else [{"hook_event_name": "SessionStart", "source": "startup"}]
        for each in (*start, row):
            common = {"session_id": history.session, "cwd": self._cwd}
            is_mute = bool(result and not result.has_run)
            event = self._host.event(common | each, result, is_mute=is_mute)
            about = self._usage, context, self._branch or None, self._has_compacted
            history.calls.append(PastCall(time, event, *about))
            self._has_compacted = False
