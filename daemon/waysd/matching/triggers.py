"""Regex triggers: `pattern`, `commands` and `files`."""

import os
from collections.abc import Iterable, Iterator

from waysd.corpus.patterns import Pattern
from waysd.corpus.way import Way
from waysd.frame import Frame, Lane
from waysd.matching.scores import RegexHit
from waysd.matching.shell.programs import commands_in
from waysd.matching.shell.views import Views
from waysd.matching.shell.written_files import written_files
from waysd.matching.text import mask

_Found = Iterator[tuple[Way, RegexHit | None]]


def regex_hits(frame: Frame, ways: Iterable[Way], *, on_descriptions: bool) -> dict[str, RegexHit]:
    """`on_descriptions`: whether a `pattern` that is not strict sees a Bash description."""
    if frame.lane is Lane.PROMPT:
        found = _in_prompt(frame, ways)
    elif frame.lane is Lane.COMMAND:
        found = _in_command(frame, ways, on_descriptions)
    else:
        found = ((way, _hit(way.files, frame.path.encode(), "file")) for way in ways)
    return {way.id: hit for way, hit in found if hit}


def _in_prompt(frame: Frame, ways: Iterable[Way]) -> _Found:
    lowered = frame.text.lower()
    whole, masked = lowered.encode(), mask(lowered).encode()
    for way in ways:
        text = whole if way.pattern_strict else masked
        yield way, _hit(way.pattern, text, "keyword", needs_floor=not way.pattern_strict)


def _in_command(frame: Frame, ways: Iterable[Way], on_descriptions: bool) -> _Found:
    commands = list(commands_in(frame.command))
    views, description = Views(commands), frame.text.lower().encode()
    written = [os.fsencode(path) for path in written_files(commands, frame.cwd)]
    for way in ways:
        span = views.search(way.commands) if way.commands else None
        hit = RegexHit("bash", span.text, span.specificity) if span else None
        if not hit and (on_descriptions or way.pattern_strict):
            hit = _hit(way.pattern, description, "bash")
        for path in written:
            hit = hit or _hit(way.files, path, "file")
        yield way, hit


def _hit(
    pattern: Pattern | None, text: bytes, trigger: str, *, needs_floor: bool = False
) -> RegexHit | None:
    span = pattern.search(text) if pattern and text else None
    return RegexHit(trigger, span.text, span.specificity, needs_floor) if span else None
