"""Doubts about the files beside a way, beyond what loading them has reported."""

import os
import re
from collections.abc import Iterator, Mapping

from waysd.base.errors import FormatError, Problem
from waysd.base.reading import FileWatch, parse_yaml
from waysd.corpus import golden
from waysd.corpus.sidecars import parse_rows
from waysd.engine.way import Way
from waysd.lint.way_rules import Level, LintMessage, quoted

_ROW_KEYS = {
    ".examples.jsonl": {"prompt", "relevant"},
    ".locales.jsonl": {"lang", "description", "vocabulary"},
}
_PROVENANCE_KEYS = {"policy", "controls", "verified", "rationale"}
_LANGUAGE = re.compile(r"[a-z]{2,3}(?:[-_][a-z]{2,4})?", re.IGNORECASE)


def doubts(
    path: str, ways: Mapping[str, Way], untidy: Level, watch: FileWatch
) -> Iterator[LintMessage]:
    """`ways` are those that loaded, by path."""
    name = os.path.basename(path)
    stem, _, kind = path.removesuffix(".jsonl").rpartition(".")
    ending, way = f".{kind}.jsonl", ways.get(f"{stem}.md")
    if name == "provenance.yaml":
        yield from _provenance(path, watch)
    elif name == golden.UNRELATED_FILE:
        yield from _golden(path, "", untidy, watch)[1]
    elif name.endswith(golden.SIDECAR) and not os.path.exists(f"{stem}.md"):
        message = f"a golden sidecar needs {os.path.basename(stem)}.md beside it"
        yield LintMessage(path, 1, untidy, message)
    elif name.endswith(golden.SIDECAR):
        yield from _golden(path, os.path.basename(stem), untidy, watch)[1]
    elif name.endswith(ending) and ending in _ROW_KEYS and way:
        yield from _rows(path, _ROW_KEYS[ending], way, watch)


def missing_golden(way: Way, watch: FileWatch) -> Iterator[LintMessage]:
    """Asked of the bundled ways only."""
    rows, _ = _golden(way.path.removesuffix(".md") + golden.SIDECAR, way.id, Level.ERROR, watch)
    if missing := [kind for kind in golden.KINDS if all(row.kind != kind for row in rows)]:
        message = f"a bundled way needs a {' and a '.join(missing)} golden prompt"
        yield LintMessage(way.path, 1, Level.ERROR, message)


def _golden(
    path: str, way: str, level: Level, watch: FileWatch
) -> tuple[list[golden.GoldenRow], list[LintMessage]]:
    unread: list[Problem] = []
    rows, problems = golden.parse_golden(watch.read_or_report(path, unread) or "", path, way)
    return rows, [LintMessage(p.file, p.line, level, p.message) for p in (*unread, *problems)]


def _rows(path: str, keys: set[str], way: Way, watch: FileWatch) -> Iterator[LintMessage]:
    # A file that cannot be read has been reported with its way.
    rows = dict(parse_rows(watch.read_or_report(path, []) or "", path, dict)[0])
    if rows and not way.alias:
        message = "not used: its way needs both `description` and `vocabulary`"
        yield LintMessage(path, 1, Level.WARNING, message)
    first_seen = {key: line for line, row in reversed(rows.items()) for key in row}
    for key, line in first_seen.items():
        if key == "embed_threshold":
            yield LintMessage(path, line, Level.NOTE, f"`{key}` is retired and ignored")
        elif key not in keys and not key.startswith("x-"):
            message = f"unknown key `{key}` (use {', '.join(sorted(keys))})"
            yield LintMessage(path, line, Level.WARNING, message)
    for line, row in rows.items() if "lang" in keys else ():
        if isinstance(code := row.get("lang"), str) and not _LANGUAGE.fullmatch(code.strip()):
            message = f"`lang` must be a code such as de or pt-BR, not `{code}`"
            yield LintMessage(path, line, Level.WARNING, message)


def _provenance(path: str, watch: FileWatch) -> Iterator[LintMessage]:
    """It has no effect on firing, so nothing in it is an error."""
    problems: list[Problem] = []
    try:
        content = parse_yaml(watch.read_or_report(path, problems) or "") or {}
        if not isinstance(content, dict):
            raise FormatError(1, "expected `key: value` lines")
        known = (key for key in map(str, content) if not key.startswith("x-"))
        if unknown := [key for key in known if key not in _PROVENANCE_KEYS]:
            raise FormatError(1, f"unknown key {quoted(unknown)}")
    except FormatError as error:
        problems.append(Problem(path, error.line, str(error)))
    return (LintMessage(p.file, p.line, Level.WARNING, p.message) for p in problems)
