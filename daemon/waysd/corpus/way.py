"""A way, and how one is read from its file."""

import hashlib
import math
import re
from dataclasses import dataclass
from typing import Any

from waysd.corpus import frontmatter
from waysd.corpus.examples import Example
from waysd.corpus.frontmatter import Entry
from waysd.corpus.patterns import Pattern
from waysd.problems import FormatError, Problem

DEFAULT_REFIRE = 0.15
_SCOPES = ("agent", "subagent", "teammate")
_FLAGS = {"true": True, "yes": True, "on": True, "1": True}
_FLAGS |= {"false": False, "no": False, "off": False, "0": False, "": False}
_TRIGGER_KEYS = ("pattern", "commands", "files", "trigger", "tool_name")


@dataclass(frozen=True, slots=True)
class Root:
    name: str  # project, user, shipped, bundled or extra
    path: str


@dataclass(frozen=True, slots=True, eq=False)
class Way:
    id: str
    root: Root
    path: str
    digest: str  # changes whenever the file's text does
    body: str
    description: str = ""
    vocabulary: str = ""
    pattern: Pattern | None = None
    pattern_strict: bool = False
    commands: Pattern | None = None
    files: Pattern | None = None
    refire: float | str = DEFAULT_REFIRE  # a fraction of the window, or a preset's name
    refire_line: int = 1
    scope: frozenset[str] = frozenset()  # empty: the default scope
    has_state_trigger: bool = False
    when_project: str = ""
    when_file_exists: str = ""
    examples: tuple[Example, ...] = ()

    @property
    def alias(self) -> str:
        """The text that stands for the way. Empty if the way is not matched by meaning."""
        both = self.description and self.vocabulary
        return f"{self.description} {self.vocabulary}" if both else ""

    @property
    def domain(self) -> str:
        return self.id.partition("/")[0]


def ancestors(way_id: str) -> list[str]:
    """Nearest first."""
    parts = way_id.split("/")
    return ["/".join(parts[:end]) for end in range(len(parts) - 1, 0, -1)]


def digest_of(text: str) -> str:
    return hashlib.blake2b(text.encode(), digest_size=8).hexdigest()


def parse_way(text: str, way_id: str, root: Root, path: str) -> tuple[Way | None, list[Problem]]:
    """The way (None if the file is broken, or is no way) and whatever is wrong with it."""
    try:
        document = frontmatter.split(text)
        if document is None:
            return None, []
        fields = _Fields(document.entries, path)
        when = fields.mapping("when")
        way = Way(
            id=way_id,
            root=root,
            path=path,
            digest=digest_of(text),
            body=document.body,
            description=fields.text("description"),
            vocabulary=fields.text("vocabulary"),
            pattern=fields.regex("pattern"),
            pattern_strict=fields.flag("pattern_strict"),
            commands=fields.regex("commands"),
            files=fields.regex("files"),
            refire=fields.refire(),
            refire_line=fields.line("refire"),
            scope=fields.scope(),
            has_state_trigger="trigger" in document.entries,
            when_project=when.get("project", ""),
            when_file_exists=when.get("file_exists", ""),
        )
    except FormatError as error:
        return None, [Problem(path, error.line, f"{error}; the way is not loaded")]
    if not way.alias and not any(key in document.entries for key in _TRIGGER_KEYS):
        message = "nothing can fire this way: it needs `description` and `vocabulary`, or a trigger"
        fields.warn("description", message)
    return way, fields.problems


class _Fields:
    """Typed reads of the frontmatter. A value that cannot be meant raises FormatError."""

    def __init__(self, entries: dict[str, Entry], path: str) -> None:
        self._entries = entries
        self._path = path
        self.problems: list[Problem] = []

    def line(self, key: str) -> int:
        return self._entries[key].line if key in self._entries else 1

    def warn(self, key: str, message: str) -> None:
        self.problems.append(Problem(self._path, self.line(key), message, is_warning=True))

    def _items(self, key: str) -> list[str]:
        value = self._entries[key].value() if key in self._entries else ""
        items: list[Any] = value if isinstance(value, list) else [value]
        if not all(isinstance(item, str) for item in items):
            raise FormatError(self.line(key), f"`{key}` must be text or a list of texts")
        return items

    def text(self, key: str) -> str:
        return " ".join(" ".join(self._items(key)).split()).encode("utf-8", "replace").decode()

    def flag(self, key: str) -> bool:
        value = self.text(key)
        if value.lower() not in _FLAGS:
            raise FormatError(self.line(key), f"`{key}` must be true or false, not `{value}`")
        return _FLAGS[value.lower()]

    def mapping(self, key: str) -> dict[str, str]:
        value = (self._entries[key].value() if key in self._entries else "") or {}
        if not isinstance(value, dict) or not all(isinstance(v, str) for v in value.values()):
            raise FormatError(self.line(key), f"`{key}` must hold indented `key: value` lines")
        if not all(text.isprintable() for text in value.values()):
            raise FormatError(
                self.line(key), f"`{key}` holds a control character; use single quotes"
            )
        return value

    def scope(self) -> frozenset[str]:
        names = frozenset(re.findall(r"[^,\s]+", self.text("scope").lower()))
        if unknown := sorted(names.difference(_SCOPES)):
            message = f"unknown scope `{unknown[0]}` (use {', '.join(_SCOPES)})"
            raise FormatError(self.line("scope"), message)
        return names

    def refire(self) -> float | str:
        value = self.text("refire").lower()
        if re.fullmatch(r"[a-z][\w-]*", value):
            return value
        try:
            fraction = float(value or DEFAULT_REFIRE)
        except ValueError:
            fraction = math.nan
        if not 0 <= fraction <= 10:
            message = f"`refire` must be a number from 0 to 10 or a preset, not `{value}`"
            raise FormatError(self.line("refire"), message)
        return fraction

    def regex(self, key: str) -> Pattern | None:
        source = self._regex_source(self._entries[key]) if key in self._entries else ""
        try:
            return Pattern(source) if source else None
        except ValueError as error:
            message = f"`{key}` does not compile, so it never matches: {error}"
            self.problems.append(Problem(self._path, self.line(key), message))
            return None

    def _regex_source(self, entry: Entry) -> str:
        bare = entry.bare
        if bare.endswith("\\") and not bare.endswith("\\\\"):
            return bare + " "  # an escaped space that was trimmed with the line's end
        if bare.startswith(("[", "{")) and not re.fullmatch(r"""\[(\s*["'].*\]|.*, .*\])?""", bare):
            return bare  # a character class, not a list
        if len(bare) > 1 and bare[0] == bare[-1] == '"' and re.search(r"(?<!\\)\\[^\\\"]", bare):
            self.warn(entry.key, f"`{entry.key}` is read as typed; put regexes in single quotes")
            return bare[1:-1]
        return "|".join(item.strip("\n") for item in self._items(entry.key) if item)
