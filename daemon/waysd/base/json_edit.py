"""Changing the value of a JSON text, and keeping its layout and every comment."""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

_SPACE = re.compile(r"\s*")
_COLON = re.compile(r"\s*:\s*")
_STRING_OR_COMMENT = re.compile(r'"(?:[^"\\]|\\.)*+"|\s*+(//[^\n]*|/\*.*?\*/)|\s++', re.DOTALL)


def uncommented(source: str) -> str:
    """With spaces for comments, so that every position, line and column stays."""
    return _STRING_OR_COMMENT.sub(lambda it: re.sub(r"\S", " ", it[0]) if it[1] else it[0], source)


def rewritten(source: str, new: Any) -> str:
    """`new` as JSON, in as much of `source` as still holds. What is added is ASCII."""
    plain = uncommented(source)
    start, end = len(plain) - len(plain.lstrip()), len(plain.rstrip())
    indent = re.search(r'^([ \t]+)"', source, re.MULTILINE)
    top = _rewritten(source[start:end], new, indent[1] if indent else "  ", "\n")
    return source[:start] + top + source[end:]


class _Member(NamedTuple):
    key: Any  # in a list, the value
    before: str  # the space and comments, and in an object the key
    value: str
    after: str  # those before its comma

    @property
    def text(self) -> str:
        return self.before + self.value + self.after


def _members(source: str, plain: str) -> Iterator[_Member]:
    """Of a valid object or list that is not empty."""
    read, at = json.JSONDecoder().raw_decode, 1

    def past(pattern: re.Pattern[str], start: int) -> int:
        return found.end() if (found := pattern.match(plain, start)) else start

    while at < len(plain):
        key, end = read(plain, start := past(_SPACE, at))
        if plain[0] == "{":
            _, end = read(plain, start := past(_COLON, end))
        stop = past(_SPACE, end)
        after = source[end:stop] if plain[stop] == "," else ""
        yield _Member(key, source[at:start], source[start:end], after)
        at = stop + 1


def _comments(source: str) -> str:
    """Each with the space before it."""
    return "".join(it[0] for it in _STRING_OR_COMMENT.finditer(source) if it[1])


def _joined(*pieces: str, margin: str) -> str:
    """A `//` comment that ends one piece must not swallow the next."""
    whole = ""
    for piece in filter(None, pieces):
        is_open = not uncommented(whole + "x").endswith("x")
        whole += margin + piece if is_open and piece[0] != "\n" else piece
    return whole


def _rewritten(source: str, new: Any, indent: str, margin: str) -> str:
    def fresh(value: Any, margin: str) -> str:
        return json.dumps(value, indent=indent).replace("\n", margin)

    plain, inner = uncommented(source), margin + indent
    old = json.loads(plain)
    if old == new:
        return source
    is_alike = type(old) is type(new) and isinstance(new, dict | list)
    if not is_alike or not ((old and new) or plain != source):
        return _joined(_comments(source), fresh(new, margin), margin=inner)
    left = list(_members(source, plain)) if old else []
    tail = source[len(plain[:-1].rstrip()) :]
    note = _comments(tail)  # it stays beside the member that it follows
    end = tail.removeprefix(note)

    def dropped(count: int) -> str:
        """The comments of members that go, which stay where those were."""
        gone, left[:count] = left[:count], []
        return _joined(*(_comments(member.text) for member in gone), margin=inner)

    is_object = isinstance(new, dict)
    items = [*(k for k in old if k in new), *(k for k in new if k not in old)] if is_object else new
    parts = []
    for number, item in enumerate(items):
        keys = [repr(member.key) for member in left]
        if repr(item) in keys:
            comments, member = dropped(keys.index(repr(item))), left.pop(0)
            value = _rewritten(member.value, new[item] if is_object else item, indent, inner)
            part = member._replace(value=value).text
        else:
            comments = ""
            if not any(repr(later) in keys for later in items[number:]):
                comments, note = _joined(dropped(len(left)), note, margin=inner), ""
            key = f"{json.dumps(item)}: " if is_object else ""
            part = inner + key + fresh(new[item] if is_object else item, inner)
        parts.append(_joined(comments, part, margin=inner))
    return source[0] + ",".join(parts) + _joined(dropped(len(left)), note, end, margin=margin)
