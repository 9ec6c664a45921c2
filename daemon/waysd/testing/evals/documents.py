"""YAML files to typed values, with errors that name the file and the line."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import TypeVar

from pydantic import ValidationError
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode, SequenceNode

from waysd.base.errors import FormatError, MisuseError
from waysd.base.reading import yaml_nodes
from waysd.base.rows import read_text
from waysd.base.yaml_edit import NULLS, line_of, parse_mapping
from waysd.corpus import slips
from waysd.testing.evals.schema import Keyed

Model = TypeVar("Model", bound=Keyed)
# The keys whose text is sent or looked for.
_VERBATIM = ("prompt", "rubric", "output_", "regex_", "forbidden_", "assertions")


def _source(path: Path) -> str:
    """A web page may have left a no-break space after a key. One within a text is the text's."""
    typed = read_text(path).split("\n")
    lines = [re.sub(r"^([ -]*\w+:)\xa0", r"\1 ", line) for line in typed]
    while lines != typed:
        try:
            within = {n for node in yaml_nodes("\n".join(lines)) for n in _continued_lines(node)}
        except FormatError as error:
            within = {error.line - 1}  # a text without quotes cannot hold `: `
        if not (mistaken := [n for n in within if lines[n : n + 1] != typed[n : n + 1]]):
            break
        for number in mistaken:
            lines[number] = typed[number]
    return "\n".join(lines)


def _continued_lines(node: Node) -> Iterator[int]:
    """From 0: those that carry on a text begun above."""
    if isinstance(node, ScalarNode):
        yield from range(node.start_mark.line + 1, node.end_mark.line + bool(node.end_mark.column))
    else:
        for item in node.value:
            yield from _continued_lines(item[1] if isinstance(node, MappingNode) else item)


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
    faults = [(line_of(text, address), cause) for address, cause in loaded.faults()]
    warnings = []
    for line, cause, is_sure in _lost_text(next(iter(yaml_nodes(text)), None)):
        if is_sure:
            faults.append((line, cause))
        else:
            warnings.append(f"{path}:{line}: {cause} if that is part of it")
    if faults:
        raise MisuseError("\n".join(f"{path}:{line}: {cause}" for line, cause in sorted(faults)))
    return loaded, warnings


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
