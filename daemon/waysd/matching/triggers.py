"""Triggers that need no model: `pattern`, `commands`, `files`, `paths` and `tool_name`."""

import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property

from waysd.base.project import is_elsewhere, normalised, relatives, spellings
from waysd.engine.evidence import ABOUT_TEXT, Facts
from waysd.engine.frame import Frame, Lane
from waysd.engine.patterns import Pattern, Span
from waysd.engine.scores import RegexHit
from waysd.engine.way import Kind, Way
from waysd.matching.shell.changed_files import changed_files, is_scratch
from waysd.matching.shell.powershell import as_posix
from waysd.matching.shell.programs import read
from waysd.matching.shell.skim import Skim
from waysd.matching.shell.syntax import Command
from waysd.matching.shell.views import Views, only_tells
from waysd.matching.text import mask

_AS_TYPED = "as typed"  # among the facts
_ASKS_TO_TELL = re.compile(r"-\(?(?:help|version|V)\b")  # in a `commands` regex
_OTHER_PATHS = ABOUT_TEXT + "other paths"


class Triggers:
    """One frame, prepared once for any number of ways."""

    def __init__(
        self, frame: Frame, *, on_descriptions: bool = False, facts: Facts | None = None
    ) -> None:
        """`on_descriptions`: whether a `pattern` that is not strict sees a Bash description."""
        self._frame, self._on_descriptions = frame, on_descriptions
        self._facts = facts or Facts()
        self._text = frame.text.lower().encode()
        self._act = _Act(frame, frame.command, self._facts)
        # Nothing that is found in it is kept, but which ways it sets off.
        self._typed = _Act(frame, frame.typed, Facts()) if frame.typed else None

    def hits(self, ways: Iterable[Way]) -> dict[str, RegexHit]:
        if self._frame.lane.is_prose:
            worded = (way for way in ways if way.pattern or way.prompt_tests)
            return {way.id: hit for way in worded if (hit := self._in_prose(way))}
        # Most ways have no trigger for tool calls, and this spares them the call.
        is_whole = bool(self._typed or _AS_TYPED in self._facts.answers)
        runs, touches = is_whole or self._act.runs, is_whole or self._act.touches
        armed = (
            w
            for w in ways
            if (runs and w.commands)
            or (touches and (w.files or w.paths))
            or w.tool_name
            or (w.pattern and (is_whole or self._on_descriptions or w.pattern_strict))
        )
        return {way.id: hit for way in armed if not way.rule and (hit := self._in_tool_call(way))}

    @cached_property
    def _masked(self) -> bytes:
        return mask(self._frame.text.lower()).encode()

    def _in_prose(self, way: Way) -> RegexHit | None:
        if tests := way.prompt_tests:
            frame = self._frame
            holds = frame.lane is Lane.PROMPT and all(test.holds(frame.text) for test in tests)
            return RegexHit("keyword", tests[0].operand, 0) if holds else None
        span = _search(way.pattern, self._text if way.pattern_strict else self._masked)
        return _hit(span, "keyword", needs_floor=not way.pattern_strict)

    def _in_tool_call(self, way: Way) -> RegexHit | None:
        frame = self._frame
        hit = self._on_the_act(way)
        if not hit and way.pattern and (self._on_descriptions or way.pattern_strict):
            hit = _hit(_search(way.pattern, self._text), "bash")
        if not hit and way.tool_name and frame.event in way.tool_events:
            hit = _hit(_search(way.tool_name, frame.tool.encode()), "tool")
        return hit

    def _on_the_act(self, way: Way) -> RegexHit | None:
        """The command as typed decides. Where its stored form would not agree, that is noted."""
        hit = self._act.hit(way)
        if not (self._typed or _AS_TYPED in self._facts.answers):
            return hit
        sources = (each.source if each else "" for each in (way.commands, way.files, way.paths))
        key = " ".join(map(str, (way.kind, way.id, *sources)))
        if self._typed:
            typed = self._typed.hit(way)
            # Past what could be parsed, the stored end of a long command may still tell.
            if _gist(typed) != _gist(hit) and not (hit and not hit.is_rough and self._typed.skim):
                self._facts.answers.setdefault(_AS_TYPED, {})[key] = _gist(typed)
        noted = self._facts.answers.get(_AS_TYPED, {})
        if key not in noted:
            return hit
        if noted[key] is None:
            return None
        trigger, is_rough = noted[key]
        return RegexHit(trigger, "", 0, on_the_act=True, is_rough=is_rough)


class _Act:
    """What a call runs and changes."""

    def __init__(self, frame: Frame, command: str, facts: Facts) -> None:
        self._frame, self._facts = frame, facts
        others = list(frame.other_paths)
        if others or _OTHER_PATHS in facts.answers:
            others = facts.ask(_OTHER_PATHS, lambda: others)
        start = frame.project or frame.cwd
        self._paths = [normalised(path, start) for path in (frame.path, *others) if path]
        self._rough_paths: list[str] = []
        self._spellings: dict[str, list[str]] = {}
        self._views = self._telling = self.skim = None
        if "commands" in frame.lane.rules.triggers:
            command = as_posix(command) if frame.tool == "PowerShell" else command
            reading = read(command)
            working = [each for each in reading.commands if not only_tells(each)]
            self._views = Views(working)
            if len(working) < len(reading.commands):
                self._telling = Views(reading.commands)
            self._paths = self._written("written", reading.commands)
            if not reading.is_whole:
                self.skim = Skim(command)
                self._rough_paths = self._written("skimmed", self.skim.writing_commands())
        self.runs, self.touches = bool(self._views), bool(self._paths or self._rough_paths)

    def hit(self, way: Way) -> RegexHit | None:
        views, commands = self._views, way.commands
        if self._telling and commands and _ASKS_TO_TELL.search(commands.source):
            views = self._telling
        span = views.search(commands) if views and commands else None
        hit = _hit(span, "bash", on_the_act=True) or self._in_paths(way, self._paths, "relative")
        if hit or way.kind is Kind.CHECK:
            return hit
        if views and commands:
            span = (self._telling or views).search_unquoted(commands)
            # A script may ignore `--help`, so a way that interrupts still sees it.
            span = span or (self._telling.search(commands) if self._telling else None)
            span = span or (self.skim.search(commands) if self.skim else None)
        hit = _hit(span, "bash", on_the_act=True)
        hit = hit or self._in_paths(way, self._rough_paths, "skimmed relative")
        return hit and replace(hit, is_rough=True)

    def _written(self, question: str, commands: Iterable[Command]) -> list[str]:
        """What a wildcard, a folder or a patch stands for depends on the disk."""
        question = ABOUT_TEXT + question
        changed = changed_files(commands, self._frame.cwd, self._frame.project)
        is_of_note = changed or question in self._facts.answers
        return self._facts.ask(question, lambda: changed) if is_of_note else []

    def _spelt(self, paths: list[str]) -> Iterator[tuple[str, str]]:
        """Each with every spelling of it. The disk is asked once for all ways."""
        for path in paths:
            if path not in self._spellings:
                self._spellings[path] = spellings(path)
            yield from ((path, spelt) for spelt in self._spellings[path])

    def _is_jotting(self, path: str, way: Way, span: Span) -> bool:
        """A scratch file in no repository, of which the regex matched only the end."""
        frame = self._frame
        start = frame.project or frame.cwd
        if way.interrupt or span.start <= 1 or not (start and is_scratch(path, frame.cwd or start)):
            return False
        return not (is_elsewhere(path, start) or relatives(path, frame.project, frame.cwd, ""))

    def _in_paths(self, way: Way, paths: list[str], question: str) -> RegexHit | None:
        if not paths:
            return None

        frame, home = self._frame, way.root.project

        def in_project() -> list[str]:
            found = (it for path in paths for it in relatives(path, frame.project, frame.cwd, home))
            return self._facts.ask(f"{ABOUT_TEXT}{question} {home}".strip(), lambda: list(found))

        if way.files and "files" in frame.lane.rules.triggers:
            for path, spelt in self._spelt(paths):
                span = way.files.search(os.fsencode(spelt))
                if span and not is_elsewhere(path, home) and not self._is_jotting(path, way, span):
                    return _hit(span, "file", on_the_act=True)
            for path in in_project() if "^" in way.files.source else ():
                if span := way.files.search(os.fsencode(path)):
                    return _hit(span, "file", on_the_act=True)
        # Claude Code loads its own rules for its file tools alone.
        is_unseen = self._views or frame.tool.startswith("mcp__") or not frame.habits.loads_rules
        if way.paths and (is_unseen or way.kind is not Kind.CLAUDE_RULE):
            for path in in_project():
                if (specificity := way.paths.specificity(path)) is not None:
                    return RegexHit("file", path, specificity, on_the_act=True)
        return None


def _gist(hit: RegexHit | None) -> tuple[str, bool] | None:
    return (hit.trigger, hit.is_rough) if hit else None


def _search(pattern: Pattern | None, text: bytes) -> Span | None:
    return pattern.search(text) if pattern and text else None


def _hit(span: Span | None, trigger: str, **flags: bool) -> RegexHit | None:
    return RegexHit(trigger, span.text, span.specificity, **flags) if span else None
