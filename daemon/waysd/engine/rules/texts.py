"""What an act does to the text of a file."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from waysd.engine.patterns import Pattern
from waysd.engine.rules.values import Change, Edit, World

_EDGES = re.compile(r"^\W+")
_MOST_MATCHES = 1_000  # on one line


@dataclass(frozen=True, slots=True)
class Match:
    value: str  # what matched, as it is compared
    line: str
    number: int  # of the line; 0 if only a part of the file is known
    lead: str  # what stands before it on the line
    is_excused: bool


def written(changes: Sequence[Change], world: World) -> str | None:
    """A file's text after these changes to it."""
    if not all(change.edits for change in changes):
        return None
    edits = [edit for change in changes for edit in change.edits]
    return _applied(edits, _text_before(changes[0].path, world))


def is_new(path: str, world: World) -> bool | None:
    """A file that the session has made, and left empty, has yet to be written."""
    if not (exists := world.exists(path)):
        return None if exists is None else True
    return world.predates_session(path) is False and world.text(path) == ""


def added(
    pattern: Pattern, unless: Pattern | None, changes: Sequence[Change], world: World
) -> list[Match] | None:
    """The matches that these changes to one file leave in it, and that it did not have."""
    edits = [edit for change in changes for edit in change.edits]
    if not edits or not (texts := _before_and_after(changes[0].path, edits, world)):
        return None
    old, new, is_whole = texts
    if "\\n" in pattern.source:
        had, has = list(_across_lines(pattern, unless, old)), _across_lines(pattern, unless, new)
    else:
        had = list(_on_changed_lines(pattern, unless, old, new))
        has = _on_changed_lines(pattern, unless, new, old)
    # A line may be excused for what follows a match, and lose that excuse with the match untouched.
    in_place = Counter((match.value, match.lead) for match in had)
    anywhere = Counter(match.value for match in had if not match.is_excused)
    counted = {(match.value, match.lead) for match in had if not match.is_excused}
    moved = []
    for match in (match for match in has if not match.is_excused):
        if in_place[place := (match.value, match.lead)] > 0:
            in_place[place] -= 1
            anywhere[match.value] -= place in counted
        else:
            moved.append(match)
    found = []
    for match in moved:
        anywhere[match.value] -= 1
        if anywhere[match.value] < 0:
            found.append(match if is_whole else Match(match.value, match.line, 0, "", False))
    return found


def _text_before(path: str, world: World) -> str | None:
    return "" if world.exists(path) is False else world.text(path)


def _applied(edits: Sequence[Edit], text: str | None) -> str | None:
    for edit in edits:
        new = edit.new.replace("\r\n", "\n")
        if edit.cell is not None:
            return None
        if edit.old is None:
            text = new
        elif text is not None and not edit.old:
            text += new
        elif text is not None:
            old = edit.old.replace("\r\n", "\n")
            text = text.replace(old, new) if old in text else None
    return text


def _before_and_after(
    path: str, edits: Sequence[Edit], world: World
) -> tuple[str, str, bool] | None:
    """The whole file if it is known, as an edit may begin in the middle of a comment."""
    before = _text_before(path, world)
    if before is not None and (after := _applied(edits, before)) is not None:
        return before, after, True
    olds = [_cell(before, edit.cell) if edit.old is None else edit.old for edit in edits]
    if None in olds:
        return None
    return "\n".join(filter(None, olds)), "\n".join(edit.new for edit in edits), False


def _cell(notebook: str | None, name: str | None) -> str | None:
    try:
        cells = enumerate(json.loads(notebook or "")["cells"] if name else ())
        return next(
            (
                "".join(cell["source"])
                for at, cell in cells
                if name in (cell.get("id"), f"cell-{at}")
            ),
            None,
        )
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return None


def _on_changed_lines(
    pattern: Pattern, unless: Pattern | None, text: str, other: str
) -> Iterator[Match]:
    unchanged = Counter(other.split("\n"))
    for number, line in enumerate(text.split("\n"), 1):
        unchanged[line] -= 1
        if unchanged[line] < 0:
            for start, end in pattern.spans(encoded := line.encode(), _MOST_MATCHES):
                yield _match(encoded[start:end], encoded[:start], encoded, number, unless)


def _across_lines(pattern: Pattern, unless: Pattern | None, text: str) -> Iterator[Match]:
    encoded = text.encode()
    for start, end in pattern.spans(encoded, _MOST_MATCHES):
        first = encoded.rfind(b"\n", 0, start) + 1
        lines = encoded[first:end] + encoded[end:].partition(b"\n")[0]
        number = encoded.count(b"\n", 0, start) + 1
        yield _match(encoded[start:end], encoded[first:start], lines, number, unless)


def _match(value: bytes, lead: bytes, line: bytes, number: int, unless: Pattern | None) -> Match:
    # A regex may take in the character before what it is about, as `(^|\W)print` does.
    text = " ".join(value.decode("utf-8", "replace").lower().split())
    return Match(
        _EDGES.sub("", text) or text,
        line.decode("utf-8", "replace"),
        number,
        lead[-200:].decode("utf-8", "replace").strip(),
        bool(unless and unless.search(line)),
    )
