"""The mappings in a YAML or JSON suite, read key by key, with the line of whatever is wrong."""

import json
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass

from ruamel.yaml.nodes import MappingNode, Node, SequenceNode

from waysd.base.errors import FormatError
from waysd.corpus import slips

_MAX_DEPTH = 4  # the deepest that any format goes
_JSON_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*"|[\[\]{}]|[^\s\[\]{},:"]+')


@dataclass(frozen=True, slots=True)
class Value:
    line: int
    kind: str  # text, number, flag, null, list or mapping
    text: str = ""  # as typed, so that the id `1.10` stays that
    items: tuple["Value", ...] = ()
    fields: "dict[str, Value] | None" = None
    comment: str = ""  # that follows a text without quotes, and may have been meant as part of it


def from_yaml(node: Node, depth: int = 0, key: Node | None = None) -> Value:
    line = (key or node).start_mark.line + 1
    if isinstance(node, SequenceNode):
        inner = node.value if depth < _MAX_DEPTH else []
        return Value(line, "list", items=tuple(from_yaml(item, depth + 1) for item in inner))
    if not isinstance(node, MappingNode):
        kinds = {"int": "number", "float": "number", "bool": "flag", "null": "null"}
        kind = kinds.get(str(node.tag).rpartition(":")[2], "text")
        return Value(line, kind, node.value, comment=slips.comment_after(node, key))
    fields: dict[str, Value] = {}
    for name, item in node.value if depth < _MAX_DEPTH else []:
        _put(fields, str(name.value), from_yaml(item, depth + 1, name))
    if merged := fields.pop("<<", None):
        for defaults in merged.items or [merged]:
            fields = (defaults.fields or {}) | fields
    return Value(line, "mapping", fields=fields)


def from_json(text: str, first_line: int = 1) -> Value:
    try:
        json.loads(text, strict=False)  # after this, the tokens are known to be in order
        tokens = _tokens(text, first_line)
        return _json_value(*next(tokens), tokens)
    except json.JSONDecodeError as error:
        raise FormatError(first_line + error.lineno - 1, f"invalid JSON: {error.msg}") from None
    except RecursionError:
        raise FormatError(first_line, "nested too deeply") from None


def _tokens(text: str, line: int) -> Iterator[tuple[int, str]]:
    start = 0
    for found in _JSON_TOKEN.finditer(text):
        line, start = line + text.count("\n", start, found.start()), found.start()
        yield line, found[0]


def _json_value(line: int, token: str, rest: Iterator[tuple[int, str]]) -> Value:
    if token in ("[", "{"):
        inner = []
        while (following := next(rest))[1] not in ("]", "}"):
            inner.append(_json_value(*following, rest))
        if token == "[":
            return Value(line, "list", items=tuple(inner))
        fields: dict[str, Value] = {}
        for key, value in zip(inner[::2], inner[1::2], strict=True):
            _put(fields, key.text, value)
        return Value(line, "mapping", fields=fields)
    if token.startswith('"'):
        return Value(line, "text", json.loads(token, strict=False))
    return Value(
        line, {"true": "flag", "false": "flag", "null": "null"}.get(token, "number"), token
    )


def _put(fields: dict[str, Value], key: str, value: Value) -> None:
    if (first := fields.setdefault(key.strip().lower(), value)) is not value:
        raise FormatError(value.line, f"`{key}` is already set on line {first.line}")


class Record:
    """Each method raises FormatError. A key's case does not matter, and null is as if absent."""

    def __init__(self, value: Value) -> None:
        if value.fields is None:
            raise FormatError(value.line, f"a case must be a mapping of keys, not {_noun(value)}")
        self.line, self.fields = value.line, value.fields

    def get(self, key: str) -> Value | None:
        value = self.fields.get(key.lower())
        return None if value is None or value.kind == "null" else value

    def require(self, key: str) -> Value:
        value = self.get(key)
        if value is None or (value.kind == "text" and not value.text.strip()):
            present = self.fields.get(key.lower())
            state = "is empty" if present else "is missing"
            raise FormatError(present.line if present else self.line, f"`{key}` {state}")
        return value

    def uncut(self, key: str) -> str:
        """The text with the comment that follows it, if one does."""
        value = self.fields.get(key)
        if not (value and value.comment):
            return ""
        if slips.is_surely_text(value.comment):
            raise FormatError(value.line, slips.cut(value.comment))
        return value.text + value.comment

    def text(self, key: str, *, required: bool = True, or_number: bool = False) -> str:
        value = self.require(key) if required else self.get(key)
        return _text(value, f"`{key}`", or_number=or_number) if value else ""

    def names(self, key: str, *, required: bool = False) -> dict[str, int]:
        """Each with its line."""
        value = self.require(key) if required else self.get(key)
        if value and value.kind != "list":
            raise FormatError(value.line, f"`{key}` must be a list, not {_noun(value)}")
        items = value.items if value else ()
        return {_text(item, f"each of `{key}`", or_number=True): item.line for item in items}

    def number(self, key: str, highest: float = math.inf) -> float | None:
        if (value := self.get(key)) is None:
            return None
        try:
            number = float(value.text)
        except ValueError:
            number = math.nan
        if not (math.isfinite(number) and 0 <= number <= highest):
            span = f"from 0 to {highest:g}" if math.isfinite(highest) else "of 0 or more"
            raise FormatError(value.line, f"`{key}` must be a number {span}, not {_noun(value)}")
        return number


def _text(value: Value, what: str, *, or_number: bool) -> str:
    if value.kind != "text" and not (or_number and value.kind == "number"):
        raise FormatError(value.line, f"{what} must be text, not {_noun(value)}")
    return value.text.replace("\xa0", " ").strip().encode("utf-8", "replace").decode()


def _noun(value: Value) -> str:
    nouns = {"list": "a list", "mapping": "a mapping", "null": "nothing"}
    return nouns.get(value.kind) or f"`{value.text[:40]}`"
