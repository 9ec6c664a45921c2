"""YAML files to typed values, with errors that name the file and the line."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, Protocol, TypeVar, runtime_checkable

from pydantic import BaseModel, ValidationError
from ruamel.yaml.error import YAMLError
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode, SequenceNode

from waysd.base.bounded_yaml import bounded_yaml
from waysd.base.errors import MisuseError
from waysd.base.problems import FormatError
from waysd.base.reading import FileWatch, parse_yaml, yaml_nodes
from waysd.corpus import slips

NULLS = ("", "~", "null", "Null", "NULL")

Model = TypeVar("Model", bound=BaseModel)
Address = Sequence[str | int]
# The keys whose text is sent or looked for.
_VERBATIM = ("prompt", "rubric", "output_", "regex_", "forbidden_", "assertions")


@runtime_checkable
class _Checked(Protocol):
    def faults(self) -> Iterator[tuple[Address, str]]:
        """What would pass unchecked, and where."""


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


def _source(path: Path) -> str:
    """A web page may have left a no-break space after a key."""
    return re.sub(r"(?m)^([ -]*\w+:)\xa0", r"\1 ", read_text(path))


def load(path: Path, model: type[Model]) -> Model:
    text = _source(path)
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


def load_checks(path: Path, model: type[Model]) -> tuple[Model, list[str]]:
    """With warnings. Refuses a file in which something would pass unchecked."""
    loaded, text = load(path, model), _source(path)
    faults = [(line_of(text, address), cause) for address, cause in _faults(loaded, [])]
    warnings = []
    for line, cause, is_sure in _lost_text(next(iter(yaml_nodes(text)), None)):
        if is_sure:
            faults.append((line, cause))
        else:
            warnings.append(f"{path}:{line}: {cause} if that is part of it")
    if faults:
        raise MisuseError("\n".join(f"{path}:{line}: {cause}" for line, cause in sorted(faults)))
    return loaded, warnings


def _faults(value: object, address: Address) -> Iterator[tuple[Address, str]]:
    if isinstance(value, _Checked):
        yield from (([*address, *inner], cause) for inner, cause in value.faults())
    if isinstance(value, BaseModel):
        for key in type(value).model_fields:
            yield from _faults(getattr(value, key), [*address, key])
    elif isinstance(value, list):
        for index, item in enumerate(value):
            yield from _faults(item, [*address, index])


def _lost_text(node: Node | None, key: Node | None = None) -> Iterator[tuple[int, str, bool]]:
    if isinstance(node, MappingNode):
        for name, value in node.value:
            if isinstance(value, ScalarNode) and value.style and value.value in NULLS[1:]:
                cause = f"`{name.value}` would count as unset; write [{value.value!r}]"
                if str(name.value).startswith(_VERBATIM[2:]):
                    yield name.start_mark.line + 1, cause, True
            yield from _lost_text(value, name)
    elif isinstance(node, SequenceNode):
        for item in node.value:
            yield from _lost_text(item, key)
    elif node and key and str(key.value).startswith(_VERBATIM):
        comment = slips.comment_after(node, key)
        if slips.is_surely_text(comment) or (comment and node.value):
            line = (node if node.value else key).end_mark.line + 1
            yield line, slips.cut(comment), slips.is_surely_text(comment)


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
