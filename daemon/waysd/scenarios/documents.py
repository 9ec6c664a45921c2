"""YAML files to typed values, with errors that name the file and the line."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError
from ruamel.yaml.error import YAMLError
from ruamel.yaml.nodes import MappingNode, Node, SequenceNode

from hookclient.errors import MisuseError
from waysd.corpus.bounded_yaml import bounded_yaml
from waysd.corpus.reading import FileWatch, parse_yaml
from waysd.problems import FormatError

NULLS = ("", "~", "null", "Null", "NULL")

Model = TypeVar("Model", bound=BaseModel)
Address = Sequence[str | int]


def read_text(path: Path) -> str:
    try:
        return FileWatch().read(str(path))
    except OSError as error:
        raise MisuseError(f"{path} cannot be read: {error.strerror}") from error
    except FormatError as error:
        raise MisuseError(f"{path}:{error.line}: {error}") from error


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


def load(path: Path, model: type[Model]) -> Model:
    text = read_text(path)
    try:
        return model.model_validate(parse_mapping(text))
    except FormatError as error:
        raise MisuseError(f"{path}:{error.line}: {error}") from error
    except ValidationError as error:
        fault = error.errors()[0]
        key = ".".join(part for part in fault["loc"] if isinstance(part, str))
        cause = fault["msg"].removeprefix("Value error, ").replace("Input should", "should")
        if fault["type"] == "missing":
            cause = "is missing"
        elif fault["type"] == "model_type":
            cause = "should hold `key: value` lines"
        raise MisuseError(f"{path}:{line_of(text, fault['loc'])}: `{key}` {cause}") from error


def compose(text: str) -> Node | None:
    """The document's nodes, which know where they are in the text."""
    try:
        node: Node | None = bounded_yaml("base").compose(text)
    except YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        cause = getattr(error, "problem", None) or "cannot be parsed"
        raise FormatError(mark.line + 1 if mark else 1, f"invalid YAML: {cause}") from error
    return node


def child(node: Node | None, key: str | int) -> Node | None:
    if isinstance(node, MappingNode):
        return next((value for name, value in node.value if name.value == key), None)
    if isinstance(node, SequenceNode) and isinstance(key, int) and key < len(node.value):
        item: Node = node.value[key]
        return item
    return None


def line_of(text: str, address: Address) -> int:
    """Of the value, or of the nearest one around it that exists."""
    try:
        node = compose(text)
    except FormatError:
        return 1
    for key in address:
        node = child(node, key) or node
    return int(node.start_mark.line) + 1 if node else 1
