"""Typed reads of frontmatter. A value that cannot be meant raises FormatError."""

import math
import re
from collections.abc import Collection
from itertools import pairwise
from typing import Any

from waysd.base.errors import FormatError, Problem
from waysd.corpus.frontmatter import Entry
from waysd.engine.globs import Globs, split_globs
from waysd.engine.patterns import Pattern

FLAGS = dict.fromkeys(("true", "yes", "on", "1"), True)
FLAGS |= dict.fromkeys(("false", "no", "off", "0"), False)
_FLOW_LIST = re.compile(r"""\[(?:\s*["'].*|[^\[\]]*|.*, .*)\]""")
_CHARACTER_CLASS = re.compile(r"\[(?:\^.*|(?:.-.)+|.{1,2})\]")
_ON_TEXT = ("pattern", "adds", "lacks", "output", "unless")  # where a comma may well be meant
_COMMAND_WORDS = 2  # a program and its subcommand
_SEPARATOR = re.compile(r"(?<!\\), ++(?![^{}\[\]]{0,100}+[}\]])")
# After a wildcard, or inside a quotation or a bracket, a comma may be part of the command.
_LEFT_OPEN = re.compile(r"""(?<!\\)\.[*+{]|^[^"']*["'][^"']*$|\\\([^()]*$""")


class Fields:
    def __init__(self, entries: dict[str, Entry], path: str, *, lenient: bool = False) -> None:
        """`lenient` is for files that the user does not own: what is not YAML is read as text."""
        self._lenient = lenient
        self.entries = entries
        self._path = path
        self.problems: list[Problem] = []

    def line(self, key: str) -> int:
        return self.entries[key].line if key in self.entries else 1

    def is_set(self, key: str) -> bool:
        return key in self.entries and bool(self.entries[key].as_typed())

    def report(self, key: str, message: str, *, is_warning: bool = True) -> None:
        self.problems.append(Problem(self._path, self.line(key), message, is_warning))

    def value(self, key: str) -> object:
        try:
            return self.entries[key].value() if key in self.entries else ""
        except FormatError as error:
            if not self._lenient:
                raise
            self.report(key, f"{error}; `{key}` is read as plain text")
            return self.entries[key].as_typed()

    def _items(self, key: str) -> list[str]:
        value = self.value(key)
        items: list[Any] = value if isinstance(value, list) else [value]
        if not all(isinstance(item, str) for item in items):
            raise FormatError(self.line(key), f"`{key}` must be text or a list of texts")
        return items

    def text(self, key: str) -> str:
        return " ".join(" ".join(self._items(key)).split()).encode("utf-8", "replace").decode()

    def flag(self, key: str, allowed: str = "true or false") -> bool:
        value = self.text(key) or "false"
        if value.lower() not in FLAGS:
            raise FormatError(self.line(key), f"`{key}` must be {allowed}, not `{value}`")
        return FLAGS[value.lower()]

    def number(self, key: str, default: float, highest: float) -> float:
        value = self.text(key)
        try:
            number = float(value.removesuffix("%" if highest == 100 else "")) if value else default
        except ValueError:
            number = math.nan
        if not 0 <= number <= highest:
            message = f"`{key}` must be a number from 0 to {highest}, not `{value}`"
            raise FormatError(self.line(key), message)
        return number

    def names(self, key: str) -> tuple[str, ...]:
        """As a list or a comma string."""
        return tuple(re.findall(r"[^,\s]+", self.text(key)))

    def choices(self, key: str, allowed: Collection[str]) -> frozenset[str]:
        """In any case, as a list or a comma string."""
        spellings = {name.lower(): name for name in allowed}
        names = self.names(key)
        for name in names:
            if name.lower() not in spellings:
                message = f"unknown {key} `{name}` (use {', '.join(allowed)})"
                raise FormatError(self.line(key), message)
        return frozenset(spellings[name.lower()] for name in names)

    def choice(self, key: str, allowed: Collection[str]) -> str:
        chosen = self.choices(key, allowed)
        if len(chosen) > 1:
            raise FormatError(self.line(key), f"`{key}` takes one value")
        return next(iter(chosen), "")

    def mapping(self, key: str, allowed: Collection[str]) -> dict[str, str]:
        value = self.value(key) or {}
        if not isinstance(value, dict) or not all(isinstance(v, str) for v in value.values()):
            raise FormatError(self.line(key), f"`{key}` must hold indented `key: value` lines")
        if unknown := [name for name in value if name not in allowed]:
            message = f"unknown `{key}` condition `{unknown[0]}` (use {', '.join(allowed)})"
            raise FormatError(self.line(key), message)
        if not all(text.isprintable() for text in value.values()):
            raise FormatError(self.line(key), f"`{key}` has a control character; use single quotes")
        return value

    def glob_list(self, key: str) -> list[str]:
        """Read as typed: most globs that people write are not valid YAML."""
        return split_globs(self.entries[key].as_typed()) if key in self.entries else []

    def globs(self, key: str, listed: list[str], *, bare_names_anywhere: bool) -> Globs | None:
        try:
            return Globs(listed, bare_names_anywhere=bare_names_anywhere) if listed else None
        except ValueError as error:
            self.report(key, f"`{key}` never matches: {error}", is_warning=False)
            return None

    def regex(self, key: str, *, by_line: bool = False) -> Pattern | None:
        source = self._regex_source(self.entries[key]) if key in self.entries else ""
        try:
            return Pattern(source, by_line=by_line) if source else None
        except ValueError as error:
            message = f"`{key}` does not compile, so it never matches: {error}"
            self.report(key, message, is_warning=False)
            return None

    def _regex_source(self, entry: Entry) -> str:
        key, bare, lines = entry.key, entry.bare, entry.as_typed().split("\n")
        if bare[:1] in ("|", ">") and len(lines) > 1:
            text = "\n".join(lines)
            text = re.sub(r"(?<=[|(])\n|\n(?=[|)])", "", text)
            return text.replace("\n", "|" if bare[0] == "|" else " ")
        if len(bare) > 1 and bare[0] == bare[-1] == '"' and re.search(r"(?<!\\)\\[^\\\"]", bare):
            self.report(key, f"`{key}` is read as typed; put regexes in single quotes")
            return bare[1:-1]
        is_list = _FLOW_LIST.fullmatch(bare) and not _CHARACTER_CLASS.fullmatch(bare)
        if not bare or bare[0] in "\"'|>" or is_list or len(lines) > 1:
            return "|".join(item.strip("\n") for item in self._items(key) if item)
        return self._bare_regex(key, bare)

    def _bare_regex(self, key: str, bare: str) -> str:
        if re.search(r"\s#[A-Za-z]", bare):
            self.report(key, f"the `#` is part of `{key}`; a comment needs a space after its `#`")
        if key == "tool_name":
            return re.sub(r"(?:(?<!\s)\s+)?,\s*+(?![^{}]{0,100}+\})", "|", bare)
        if key in ("commands", "run", "before"):
            bare = self._commands(bare)
        elif key not in _ON_TEXT:
            bare = _SEPARATOR.sub("|", bare)
        elif ", " in bare and "|" not in bare:
            self.report(key, f"the comma is part of `{key}`; write alternatives with `|`")
        # An escaped space was trimmed with the line's end.
        return bare + " " if bare.endswith("\\") and not bare.endswith("\\\\") else bare

    def _commands(self, bare: str) -> str:
        """A comma may part two commands, or belong to one, as in `psql.*select id, name`."""
        parts = _SEPARATOR.split(bare)
        program = re.match(r"(?:\^|\\b)?\w*", bare)
        openings = ("^", r"\b", *filter(None, [program and program[0]]))
        doubtful = [pair for pair in pairwise(parts) if not pair[1].startswith(openings)]
        remedy = "put one regex in single quotes, and write alternatives with `|`"
        if any(_LEFT_OPEN.search(before) for before, _ in doubtful):
            self.report("commands", f"the comma is part of `commands`; {remedy}", is_warning=False)
            return bare
        if any(len(part.split()) > _COMMAND_WORDS for pair in doubtful for part in pair):
            self.report("commands", f"the comma in `commands` is read as `|`; {remedy}")
        return "|".join(parts)
