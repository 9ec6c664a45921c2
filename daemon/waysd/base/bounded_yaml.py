"""A YAML parser that refuses deep nesting, and aliases that stand for too much."""

from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.composer import Composer
from ruamel.yaml.events import AliasEvent
from ruamel.yaml.nodes import Node, ScalarNode
from ruamel.yaml.scanner import Scanner

from waysd.base import limits
from waysd.base.errors import FormatError

_TOO_DEEP = f"nested too deeply (the limit is {limits.YAML_DEPTH} levels)"
_VALUE_WEIGHT = 16


class YamlLimitError(FormatError):
    pass


def bounded_yaml(typ: str) -> YAML:
    """For one text. Raises YamlLimitError as soon as it meets the excess."""
    yaml = YAML(typ=typ, pure=True)
    yaml.Scanner, yaml.Composer = _Scanner, _Composer
    return yaml


class _Scanner(Scanner):
    def fetch_flow_collection_start(self, *arguments: Any, **options: Any) -> None:
        # The scanner runs ahead of the composer, and each open bracket slows its every step.
        if self.flow_level >= limits.YAML_DEPTH:
            raise YamlLimitError(self.reader.line + 1, _TOO_DEEP)
        super().fetch_flow_collection_start(*arguments, **options)


class _Composer(Composer):
    def __init__(self, loader: Any = None) -> None:
        super().__init__(loader)
        self.warn_double_anchors = False  # YAML allows them
        self._level = self._deepest = 0
        self._weight = self._aliased_weight = 0
        self._anchored: dict[Node, tuple[int, int]] = {}  # the weight and height of each

    def compose_node(self, parent: Any, index: Any) -> Any:
        event = self.parser.peek_event()
        line = event.start_mark.line + 1
        if isinstance(event, AliasEvent):
            node = super().compose_node(parent, index)
            self._count_alias(node, line)
            return node
        weight_before, deepest_before = self._weight, self._deepest
        self._deepest = self._level
        self._reach(self._level + 1, line)
        self._level += 1
        node = super().compose_node(parent, index)
        self._level -= 1
        self._weight += _VALUE_WEIGHT + (len(node.value) if isinstance(node, ScalarNode) else 0)
        if event.anchor is not None:
            self._anchored[node] = self._weight - weight_before, self._deepest - self._level
        self._deepest = max(self._deepest, deepest_before)
        return node

    def _count_alias(self, node: Node, line: int) -> None:
        if node not in self._anchored:
            raise YamlLimitError(line, "nested too deeply (an alias stands inside its own anchor)")
        weight, height = self._anchored[node]
        self._reach(self._level + height, line)
        self._weight += weight
        self._aliased_weight += weight
        if self._aliased_weight > limits.YAML_ALIAS_CHARACTERS:
            limit = f"the limit is {limits.YAML_ALIAS_CHARACTERS >> 20} MiB"
            raise YamlLimitError(line, f"its aliases expand to too many values ({limit})")

    def _reach(self, level: int, line: int) -> None:
        if level > limits.YAML_DEPTH:
            raise YamlLimitError(line, _TOO_DEEP)
        self._deepest = max(self._deepest, level)
