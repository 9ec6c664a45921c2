"""Add to a YAML document by inserting text, so that all that was there stays as it was typed.

A library that loads and dumps would refold long lines and move comments. Each edit here is parsed
again and compared with what was meant; one that came out otherwise raises FormatError.
"""

import json
import re
from functools import reduce
from typing import Any

from ruamel.yaml.nodes import CollectionNode, MappingNode, Node, ScalarNode, SequenceNode

from waysd.base.problems import FormatError
from waysd.testing.evals.documents import Address, child, compose, line_of, parse_mapping

_PLAIN = re.compile(r"[A-Za-z](?:[\w .-]*[\w.])?", re.ASCII)
_NOT_TEXT = ("null", "true", "false", "yes", "no", "on", "off", "y", "n")


class YamlText:
    def __init__(self, text: str) -> None:
        self.text = text
        self.values = parse_mapping(text)
        self._root: Node | None = None

    def append(self, address: Address, items: list[Any]) -> None:
        """To the list at this address, which is started if it is absent or null."""
        known = self._at(address[:-1]).get(address[-1])
        if not (isinstance(known, list) and known):
            return self.put(address, items)
        node = self._node(address)
        if not isinstance(node, SequenceNode):  # it came by a merge key
            raise self._refusal(address)
        if node.flow_style:
            text = self._into_flow(node, ", ".join(map(_flow, items)))
        else:
            text = self._after_block(node, _block(items))
        return self._accept(text, address, [*known, *items])

    def put(self, address: Address, value: Any) -> None:
        """Add a key, or replace a scalar or an empty collection."""
        parent, old, key = self._node(address[:-1]), self._node(address), str(address[-1])
        if not isinstance(parent, MappingNode):
            text = _ended(self.text) + "".join(f"{line}\n" for line in _block({key: value}))
        elif old is not None:
            text = self._replaced(parent, key, old, value)
        elif parent.flow_style:
            text = self._into_flow(parent, f"{_flow(key)}: {_flow(value)}")
        else:
            text = self._after_block(parent, _block({key: value}))
        self._accept(text, address, value)

    def _at(self, address: Address, values: Any = None) -> Any:
        found: Any = self.values if values is None else values
        for key in address:
            found = found[key]
        return found

    def _node(self, address: Address) -> Node | None:
        self._root = self._root or compose(self.text)
        return reduce(child, address, self._root)

    def _replaced(self, parent: MappingNode, key: str, old: Node, value: Any) -> str:
        name = next(name for name, _ in parent.value if name.value == key)
        start = self.text.find(":", name.end_mark.index) + 1
        is_blank = isinstance(old, ScalarNode) and not old.value and not old.style
        before, after = self.text[:start], self.text[start if is_blank else old.end_mark.index :]
        if parent.flow_style:
            return f"{before} {_flow(value)}{after}"
        if not isinstance(value, list | dict):
            return f"{before} {_scalar(value)}{after}"
        comment, _, rest = after.partition("\n")
        indent = " " * (name.start_mark.column + 2)
        lines = "".join(f"{indent}{line}\n" for line in _block(value))
        return f"{before}{comment}\n{lines}{rest}"

    def _into_flow(self, node: CollectionNode, addition: str) -> str:
        if not node.value:
            at = node.end_mark.index - 1
            return self.text[:at] + addition + self.text[at:]
        last = node.value[-1]
        at = (last[1] if isinstance(node, MappingNode) else last).end_mark.index
        return f"{self.text[:at]}, {addition}{self.text[at:]}"

    def _after_block(self, node: CollectionNode, lines: list[str]) -> str:
        """A block ends where the next token starts, so step back over that token's comments."""
        if isinstance(node, MappingNode):
            indent = node.value[0][0].start_mark.column
        else:
            dash = re.compile(r"^( *)-(?:\s|$)", re.MULTILINE)
            found = dash.search(self.text, self.text.rfind("\n", 0, node.start_mark.index) + 1)
            indent = len(found[1]) if found else 0
        end = node.end_mark.index
        end = end if end >= len(self.text) else self.text.rfind("\n", 0, end) + 1
        above = _ended(self.text[:end]).split("\n")[:-1]
        loose = re.compile(rf" {{0,{indent}}}#|$")
        kept = len(above)
        while kept and loose.match(above[kept - 1]):
            kept -= 1
        above[kept:kept] = [" " * indent + line for line in lines]
        return "\n".join(above) + "\n" + self.text[end:]

    def _accept(self, text: str, address: Address, value: Any) -> None:
        meant = _comparable(self.values)
        self._at(address[:-1], meant)[address[-1]] = _comparable(value)
        try:
            values = parse_mapping(text)
        except FormatError as error:
            raise self._refusal(address) from error
        if _comparable(values) != meant:
            raise self._refusal(address)
        self.text, self.values, self._root = text, values, None

    def _refusal(self, address: Address) -> FormatError:
        message = f"`{address[-1]}` cannot be added to as it is written; use a plain block"
        return FormatError(line_of(self.text, address), message)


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
