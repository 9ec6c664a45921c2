"""A settings file of Claude Code's, in which we are a guest."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from waysd.base import text
from waysd.base.errors import UserError
from waysd.hosts.claude.entries import Json, shape_error

_SPACE = re.compile(r"\s*")
_COLON = re.compile(r"\s*:\s*")


@dataclass(frozen=True)
class ClaudeSettings:
    path: Path
    saved: bytes | None  # None: there is no such file
    content: Json

    @classmethod
    def read(cls, path: Path) -> "ClaudeSettings":
        try:
            saved = path.read_bytes()
            content = json.loads(_source(saved), object_pairs_hook=_refuse_repeats)
            if complaint := shape_error(content):
                raise ValueError(complaint)
        except FileNotFoundError:
            return cls(path, None, {})
        except (ValueError, RecursionError) as error:
            raise UserError(f"{path} was left as it is, as it cannot be read: {error}") from error
        return cls(path, saved, content)

    def saved_with(self, content: Json) -> bytes:
        """Whatever `content` leaves as it was keeps its bytes."""
        if self.saved is not None and content == self.content:
            return self.saved
        old = _source(self.saved)
        indent = re.search(r'^([ \t]+)"', old, re.MULTILINE)
        top = _rewritten(old.strip(), content, indent[1] if indent else "  ", "\n")
        new = old.replace(old.strip(), top, 1)
        try:
            return text.edited(self.saved, new) if self.saved else new.encode()
        except ValueError as error:
            raise UserError(f"{self.path} was left as it is: {error}") from error


def _source(saved: bytes | None) -> str:
    decoded = text.decode(saved) if saved else ""
    return decoded if decoded.strip() else "{}\n"


def _refuse_repeats(pairs: list[tuple[str, Any]]) -> Json:
    """Which of them counts is not ours to guess."""
    for key, count in Counter(key for key, _ in pairs).items():
        if count > 1:
            raise ValueError(f"the key `{key}` appears twice in one object")
    return dict(pairs)


class _Member(NamedTuple):
    key: Any  # in a list, the value
    before: str  # the space, and in an object the key
    value: str
    after: str  # the space before its comma


def _members(source: str) -> Iterator[_Member]:
    """Of a valid object or list that is not empty."""
    read, at = json.JSONDecoder().raw_decode, 1

    def past(pattern: re.Pattern[str], start: int) -> int:
        return found.end() if (found := pattern.match(source, start)) else start

    while at < len(source):
        key, end = read(source, start := past(_SPACE, at))
        if source[0] == "{":
            _, end = read(source, start := past(_COLON, end))
        stop = past(_SPACE, end)
        after = source[end:stop] if source[stop] == "," else ""
        yield _Member(key, source[at:start], source[start:end], after)
        at = stop + 1


def _rewritten(source: str, new: Any, indent: str, margin: str) -> str:
    """`new` as JSON, in as much of `source` as still holds. What is added is ASCII."""

    def fresh(value: Any, margin: str) -> str:
        return json.dumps(value, indent=indent).replace("\n", margin)

    old, inner = json.loads(source), margin + indent
    if old == new:
        return source
    if not (old and new and type(old) is type(new) and isinstance(new, dict | list)):
        return fresh(new, margin)
    members = list(_members(source))
    if isinstance(new, dict):
        parts = [
            it.before + _rewritten(it.value, new[it.key], indent, inner) + it.after
            for it in members
            if it.key in new
        ]
        parts += [f"{inner}{json.dumps(k)}: {fresh(new[k], inner)}" for k in new if k not in old]
    else:
        kept = {repr(it.key): it.before + it.value + it.after for it in members}
        parts = [kept.get(repr(value)) or inner + fresh(value, inner) for value in new]
    return source[0] + ",".join(parts) + source[len(source[:-1].rstrip()) :]
