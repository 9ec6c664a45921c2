"""The JSON Lines files beside a way. A bad row is reported, and costs only itself."""

import contextlib
import json
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, TypeVar

from waysd.base import limits
from waysd.base.errors import Problem
from waysd.corpus.fields import FLAGS
from waysd.engine.way import Example

_Value = TypeVar("_Value")
_JSON = json.JSONDecoder(strict=False)
_LAST_COMMA = re.compile(r",\s*+\}$")
_OPENING = re.compile(r"\s*+(?:```\w*+\s*+)?\[\s*+(?=\{)")
_BETWEEN = re.compile(r"\s*+,\s*+")
_CLOSING = re.compile(r"[\s,]*+\][\s`]*+")


def parse_examples(text: str, path: str) -> tuple[tuple[Example, ...], list[Problem]]:
    """`<name>.examples.jsonl`: prompts on which a way should, and should not, fire."""

    def read(row: dict[str, Any]) -> tuple[str, bool]:
        verdict = str(row.get("relevant")).strip().lower()
        if verdict not in FLAGS:
            raise ValueError("`relevant` must be true or false")
        return required_text(row, "prompt"), FLAGS[verdict]

    rows, problems = _keyed_rows(text, path, read)
    return tuple(Example(*row) for row in rows.items()), problems


def parse_locales(text: str, path: str) -> tuple[dict[str, str], list[Problem]]:
    """`<name>.locales.jsonl`: the way's alias in other languages."""

    def read(row: dict[str, Any]) -> tuple[str, str]:
        words = row.get("vocabulary") or ""
        words = " ".join(map(str, words)) if isinstance(words, list) else words
        alias = _tidy(f"{required_text(row, 'description')} {words}")
        return required_text(row, "lang").lower().replace("_", "-"), alias

    return _keyed_rows(text, path, read)


def _keyed_rows(
    text: str, path: str, read: Callable[[dict[str, Any]], tuple[str, _Value]]
) -> tuple[dict[str, _Value], list[Problem]]:
    found: dict[str, tuple[int, _Value]] = {}
    *lines, rest = (text + "\n").split("\n", limits.SIDECAR_LINES)
    rows, problems = parse_rows("\n".join(lines), path, read)
    for number, (key, value) in rows:
        first, earlier = found.setdefault(key, (number, value))
        if earlier != value:
            problems.append(Problem(path, number, f"it contradicts line {first}"))
    problems.sort(key=lambda problem: problem.line)
    ignored = [replace(p, message=f"{p.message}; the row is ignored") for p in problems]
    if rest.strip():
        message = f"only the first {limits.SIDECAR_LINES:,} lines are read"
        ignored.append(Problem(path, limits.SIDECAR_LINES + 1, message))
    return {key: value for key, (_, value) in found.items()}, ignored


def parse_rows(
    text: str, path: str, read: Callable[[dict[str, Any]], _Value]
) -> tuple[list[tuple[int, _Value]], list[Problem]]:
    """Each line's number and what `read` makes of it. A ValueError becomes a problem."""
    rows, problems = [], []
    for number, row in _array_items(text) or _lines(text):
        try:
            if not isinstance(row, dict):
                raise ValueError("each line must be one JSON object")
            rows.append((number, read({key.strip().lower(): value for key, value in row.items()})))
        except ValueError as error:
            problems.append(Problem(path, number, str(error)))
    return rows, problems


def _lines(text: str) -> Iterator[tuple[int, object]]:
    for number, line in enumerate(map(str.strip, text.split("\n")), 1):
        if line and not line.startswith(("#", "//", "```")):
            try:
                yield number, _JSON.decode(_LAST_COMMA.sub("}", line.removesuffix(",")))
            except (ValueError, RecursionError):
                yield number, None


def _array_items(text: str) -> list[tuple[int, object]]:
    """Each with its line, if the rows were saved as one JSON array."""
    items: list[tuple[int, object]] = []
    line, start, gap = 1, 0, _OPENING.match(text)
    with contextlib.suppress(ValueError, RecursionError):
        while gap and len(items) < limits.SIDECAR_LINES:
            line, start = line + text.count("\n", start, gap.end()), gap.end()
            item, end = _JSON.raw_decode(text, start)
            items.append((line, item))
            if _CLOSING.fullmatch(text, end):
                return items
            gap = _BETWEEN.match(text, end)
    return []


def required_text(row: dict[str, Any], key: str) -> str:
    value = row.get(key)
    if not isinstance(value, str) or not value.strip():
        raise ValueError(f"`{key}` must be text")
    return _tidy(value)


def _tidy(text: str) -> str:
    return text.replace("\xa0", " ").strip().encode("utf-8", "replace").decode()
