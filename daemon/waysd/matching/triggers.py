"""Regex triggers: `pattern`, `commands` and `files`."""

from collections.abc import Iterable, Iterator

from waysd.corpus.patterns import Pattern
from waysd.corpus.way import Way
from waysd.frame import Frame, Lane
from waysd.matching.scores import RegexHit
from waysd.matching.text import mask


def regex_hits(frame: Frame, ways: Iterable[Way]) -> dict[str, RegexHit]:
    find = {Lane.PROMPT: _in_prompt, Lane.COMMAND: _in_command, Lane.FILE: _in_path}[frame.lane]
    return {way.id: hit for way, hit in find(frame, ways) if hit}


_Found = Iterator[tuple[Way, RegexHit | None]]


def _in_prompt(frame: Frame, ways: Iterable[Way]) -> _Found:
    lowered = frame.text.lower()
    whole, masked = lowered.encode(), mask(lowered).encode()
    for way in ways:
        text = whole if way.pattern_strict else masked
        yield way, _hit(way.pattern, text, "keyword", needs_floor=not way.pattern_strict)


def _in_command(frame: Frame, ways: Iterable[Way]) -> _Found:
    command, description = frame.command.encode(), frame.text.lower().encode()
    for way in ways:
        yield way, _hit(way.commands, command, "bash") or _hit(way.pattern, description, "bash")


def _in_path(frame: Frame, ways: Iterable[Way]) -> _Found:
    path = frame.path.encode()
    for way in ways:
        yield way, _hit(way.files, path, "file")


def _hit(
    pattern: Pattern | None, text: bytes, trigger: str, *, needs_floor: bool = False
) -> RegexHit | None:
    span = pattern.search(text) if pattern and text else None
    return RegexHit(trigger, span.text, span.specificity, needs_floor) if span else None
