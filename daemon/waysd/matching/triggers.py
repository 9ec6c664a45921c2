"""Triggers that need no model: `pattern`, `commands`, `files`, `paths` and `tool_name`."""

import os
from collections.abc import Iterable
from functools import cached_property

from waysd.corpus.patterns import Pattern, Span
from waysd.corpus.way import Kind, Way
from waysd.facts import ABOUT_TEXT, Facts
from waysd.frame import Frame, Lane
from waysd.matching.project_paths import relative_path
from waysd.matching.scores import RegexHit
from waysd.matching.shell.programs import commands_in
from waysd.matching.shell.views import Views
from waysd.matching.shell.written_files import written_files
from waysd.matching.text import mask


class Triggers:
    """One frame, prepared once for any number of ways."""

    def __init__(
        self, frame: Frame, *, on_descriptions: bool = False, facts: Facts | None = None
    ) -> None:
        """`on_descriptions`: whether a `pattern` that is not strict sees a Bash description."""
        self._frame, self._on_descriptions = frame, on_descriptions
        self._facts = facts or Facts()
        self._text = frame.text.lower().encode()
        self._paths = [frame.path] if frame.path else []
        self._views = None
        if frame.lane is Lane.COMMAND:
            commands = list(commands_in(frame.command))
            self._views = Views(commands)
            # Where `cp a b` writes depends on whether b is a folder.
            if written := written_files(commands, frame.cwd, frame.project):
                self._paths = self._facts.ask(ABOUT_TEXT + "written", lambda: written)

    def hits(self, ways: Iterable[Way]) -> dict[str, RegexHit]:
        if self._frame.lane.is_prose:
            return {way.id: hit for way in ways if way.pattern and (hit := self._in_prose(way))}
        # Most ways have no trigger for tool calls, and this spares them the call.
        armed = (w for w in ways if w.commands or w.files or w.paths or w.tool_name or w.pattern)
        return {way.id: hit for way in armed if (hit := self._in_tool_call(way))}

    @cached_property
    def _masked(self) -> bytes:
        return mask(self._frame.text.lower()).encode()

    @cached_property
    def _relative_paths(self) -> list[str]:
        found = (relative_path(path, self._frame.project, self._frame.cwd) for path in self._paths)
        if not self._paths:
            return []
        return self._facts.ask(ABOUT_TEXT + "relative", lambda: list(filter(None, found)))

    def _in_prose(self, way: Way) -> RegexHit | None:
        span = _search(way.pattern, self._text if way.pattern_strict else self._masked)
        return _hit(span, "keyword", needs_floor=not way.pattern_strict)

    def _in_tool_call(self, way: Way) -> RegexHit | None:
        frame = self._frame
        span = self._views.search(way.commands) if self._views and way.commands else None
        hit = _hit(span, "bash", on_the_act=True) or self._in_paths(way)
        if not hit and way.pattern and (self._on_descriptions or way.pattern_strict):
            hit = _hit(_search(way.pattern, self._text), "bash")
        if not hit and way.tool_name and frame.event in way.tool_events:
            hit = _hit(_search(way.tool_name, frame.tool.encode()), "tool")
        return hit

    def _in_paths(self, way: Way) -> RegexHit | None:
        if way.files:
            from_project = self._relative_paths if "^" in way.files.source else []
            for path in (*self._paths, *from_project):
                if span := way.files.search(os.fsencode(path)):
                    return _hit(span, "file", on_the_act=True)
        # Claude Code loads its own rules for its file tools, and not for what Bash writes.
        if way.paths and (self._views or way.kind is not Kind.CLAUDE_RULE):
            for path in self._relative_paths:
                if (specificity := way.paths.specificity(path)) is not None:
                    return RegexHit("file", path, specificity, on_the_act=True)
        return None


def _search(pattern: Pattern | None, text: bytes) -> Span | None:
    return pattern.search(text) if pattern and text else None


def _hit(span: Span | None, trigger: str, **flags: bool) -> RegexHit | None:
    return RegexHit(trigger, span.text, span.specificity, **flags) if span else None
