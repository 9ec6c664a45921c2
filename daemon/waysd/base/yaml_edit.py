"""Edit YAML by splicing text, so that all else stays as it was typed.

A library that loads and dumps would refold long lines and move comments. Each edit here is parsed
again and compared with what was meant; one that came out otherwise raises FormatError.
"""

import json
import re
from collections.abc import Sequence
from functools import reduce
from operator import getitem
from typing import Any

from ruamel.yaml.nodes import CollectionNode, MappingNode, Node, ScalarNode, SequenceNode

from waysd.base.bounded_yaml import bounded_yaml
from waysd.base.errors import FormatError
from waysd.base.reading import parse_yaml

NULLS = ("", "~", "null", "Null", "NULL")
Address = Sequence[str | int]

_PLAIN = re.compile(r"[A-Za-z](?:[\w .-]*[\w.])?", re.ASCII)
_NOT_TEXT = ("null", "true", "false")


class YamlText:
    def __init__(self, text: str) -> None:
        self.values = parse_mapping(text)
        self._text = _untabbed(text)
        self._tabbed = {_untabbed(line): line for line in text.split("\n") if line[:1] == "\t"}

    @property
    def text(self) -> str:
        return "\n".join(self._tabbed.get(line, line) for line in self._text.split("\n"))

    def append(self, address: Address, items: list[Any]) -> None:
        """To the list at this address, which is started if it is absent or null."""
        holder: Any = self.values
        known = reduce(getitem, address[:-1], holder).get(address[-1])
        if not (isinstance(known, list) and known):
            return self.put(address, items)
        node = reduce(_child, address, _compose(self._text))
        if not isinstance(node, SequenceNode):  # it came by a merge key
            raise self._refusal(address)
        if node.flow_style:
            text = self._into_flow(node, ", ".join(map(_flow, items)))
        else:
            text = self._after_block(node, _block(items))
        return self._accept(text, address, [*known, *items])

    def put(self, address: Address, value: Any) -> None:
        """Add a key and any that are missing above it, or replace a scalar or an empty list."""
        holder: Any = self.values
        for depth, name in enumerate(address[:-1], 1):
            holder = holder.get(name, "") if isinstance(holder, dict) else holder[name]
            if holder in NULLS:
                for inner in reversed(address[depth:]):
                    value = {inner: value}
                return self.put(address[:depth], value)
            if isinstance(address[depth], str) and not isinstance(holder, dict):
                raise FormatError(line_of(self._text, address), f"`{name}` must be a map of keys")
        key = str(address[-1])
        if holder.get(key) == _comparable(value):
            return None
        root = _compose(self._text)
        parent, old = (reduce(_child, keys, root) for keys in (address[:-1], address))
        if not isinstance(parent, MappingNode):
            text = _ended(self._text) + "".join(f"{line}\n" for line in _block({key: value}))
        elif old is not None:
            text = self._replaced(parent, key, old, value)
        elif parent.flow_style:
            text = self._into_flow(parent, f"{_flow(key)}: {_flow(value)}")
        else:
            text = self._after_block(parent, _block({key: value}))
        return self._accept(text, address, value)

    def _replaced(self, parent: MappingNode, key: str, old: Node, value: Any) -> str:
        name = next(name for name, _ in parent.value if name.value == key)
        start = self._text.find(":", name.end_mark.index) + 1
        is_blank = isinstance(old, ScalarNode) and not old.value and not old.style
        before, after = self._text[:start], self._text[start if is_blank else old.end_mark.index :]
        if parent.flow_style:
            return f"{before} {_flow(value)}{after}"
        if not isinstance(value, list | dict):
            written = f"{before} {_scalar(value)}"
            if gap := re.match(" +(?=#)", after):  # a comment keeps its column if it can
                column = len(self._text) - len(after) + gap.end()
                return f"{written} ".ljust(column) + after[gap.end() :]
            return written + after
        comment, _, rest = after.partition("\n")
        indent = " " * (name.start_mark.column + 2)
        lines = "".join(f"{indent}{line}\n" for line in _block(value))
        return f"{before}{comment}\n{lines}{rest}"

    def _into_flow(self, node: CollectionNode, addition: str) -> str:
        if not node.value:
            at = node.end_mark.index - 1
            return self._text[:at] + addition + self._text[at:]
        last = node.value[-1]
        at = (last[1] if isinstance(node, MappingNode) else last).end_mark.index
        return f"{self._text[:at]}, {addition}{self._text[at:]}"

    def _after_block(self, node: CollectionNode, lines: list[str]) -> str:
        """A block ends where the next token starts, so step back over that token's comments."""
        if isinstance(node, MappingNode):
            indent = node.value[0][0].start_mark.column
        else:
            dash = re.compile(r"^( *)-(?:\s|$)", re.MULTILINE)
            found = dash.search(self._text, self._text.rfind("\n", 0, node.start_mark.index) + 1)
            indent = len(found[1]) if found else 0
        end = node.end_mark.index
        end = end if end >= len(self._text) else self._text.rfind("\n", 0, end) + 1
        above = _ended(self._text[:end]).split("\n")[:-1]
        loose = re.compile(rf" {{0,{indent}}}#|$")
        kept = len(above)
        while kept and loose.match(above[kept - 1]):
            kept -= 1
        above[kept:kept] = [" " * indent + line for line in lines]
        return "\n".join(above) + "\n" + self._text[end:]

    def _accept(self, text: str, address: Address, value: Any) -> None:
        meant = _comparable(self.values)
        reduce(getitem, address[:-1], meant)[address[-1]] = _comparable(value)
        try:
            values = parse_mapping(text)
        except FormatError as error:
            raise self._refusal(address) from error
        if _comparable(values) != meant:
            raise self._refusal(address)
        self._text, self.values = text, values

    def _refusal(self, address: Address) -> FormatError:
        message = f"`{address[-1]}` cannot be edited as it is written; use a plain block"
        return FormatError(line_of(self._text, address), message)


def set_line(text: str, key: str, value: str | None) -> tuple[str, str | None]:
    """Set a top-level scalar, or remove it, in a file whose other lines need not be valid.

    Gives the new text, and the value that was there.
    """
    found = re.search(rf"(?im)^(['\"]?{key}['\"]?[ \t]*:)([ \t]*)([^\s#]*)(.*\n?)", text)
    if found:
        line = "" if value is None else f"{found[1]}{found[2] or ' '}{value}{found[4]}"
        return text[: found.start()] + line + text[found.end() :], found[3]
    if value is None:
        return text, None
    if text.lstrip().startswith("{") or re.search(r"(?m)^\.\.\.\s*$", text):
        raise FormatError(1, f"no line can be added; set `{key}: {value}` there yourself")
    return f"{_ended(text)}{key}: {value}\n", None


def parse_mapping(text: str) -> dict[str, Any]:
    """Scalars stay text, and no two places share a list or a mapping."""
    parsed = _unshared(parse_yaml(text))
    if parsed is None or parsed == "":
        return {}
    if not isinstance(parsed, dict):
        raise FormatError(1, "expected `key: value` lines")
    return parsed


def _unshared(value: Any) -> Any:
    if isinstance(value, list):
        return [_unshared(item) for item in value]
    if not isinstance(value, dict):
        return value
    own = {key: _unshared(item) for key, item in value.items()}
    merged = own.pop("<<", [])
    for defaults in merged if isinstance(merged, list) else [merged]:
        own = {**defaults, **own} if isinstance(defaults, dict) else own
    return own


def line_of(text: str, address: Address) -> int:
    """In a valid document: of the value, or of the nearest one around it that exists."""
    node = _compose(_untabbed(text))
    for key in address:
        node = _child(node, key) or node
    return int(node.start_mark.line) + 1 if node else 1


def _compose(text: str) -> Node | None:
    """The document's nodes, which know where they are in the text."""
    node: Node | None = bounded_yaml("base").compose(text)
    return node


def _child(node: Node | None, key: str | int) -> Node | None:
    if isinstance(node, MappingNode):
        return next((value for name, value in node.value if name.value == key), None)
    if isinstance(node, SequenceNode) and isinstance(key, int) and key < len(node.value):
        item: Node = node.value[key]
        return item
    return None


def _untabbed(text: str) -> str:
    """As `parse_yaml` reads it."""
    return re.sub(r"(?m)^\t.*", lambda line: line[0].expandtabs(2), text)


def _ended(text: str) -> str:
    return text if not text or text.endswith("\n") else text + "\n"


def _comparable(value: Any) -> Any:
    """As it reads back. A block scalar at the very end gains a line end when text follows it."""
    if isinstance(value, dict):
        return {key: _comparable(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_comparable(item) for item in value]
    return value.rstrip() if isinstance(value, str) else json.dumps(value)


def _flow(value: Any) -> str:
    """JSON, which is also YAML once all that is not printable is escaped."""
    return "".join(
        c if c.isprintable() else f"\\u{ord(c):04x}" if c <= "\uffff" else f"\\U{ord(c):08x}"
        for c in json.dumps(value, ensure_ascii=False)
    )


def _scalar(value: Any) -> str:
    is_plain = isinstance(value, str) and _PLAIN.fullmatch(value) and value.lower() not in _NOT_TEXT
    return value if is_plain else _flow(value)


def _block(value: Any) -> list[str]:
    if not (isinstance(value, list | dict) and value):
        return [_scalar(value)]
    lines = []
    if isinstance(value, list):
        for first, *rest in map(_block, value):
            lines += [f"- {first}", *(f"  {line}" for line in rest)]
        return lines
    for key, item in value.items():
        if isinstance(item, list | dict) and item:
            lines += [f"{key}:", *(f"  {line}" for line in _block(item))]
        else:
            lines.append(f"{key}: {_scalar(item)}")
    return lines
