"""The files that an MCP tool changes, as far as its name and arguments tell."""

import re
from collections.abc import Iterator

from waysd.base.redaction import encodable
from waysd.hosts.jsonl import Row

_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_CHANGING = re.compile(
    r"(?:over|re)?write|(?:multi)?edit|editor|create|replace|insert|append|prepend|patch|update"
    r"|modify|save|apply|(?:re)?format|delete|remove|move|rename|copy|touch|truncate|mkdir"
)
_READING = re.compile(r"read|get|list|view|show|preview|check|validate|find|search|query|open")
# These are said of anything. In `create_index`, the path is only what is read.
_GENERAL = frozenset({"create", "update", "delete", "remove", "save", "apply"})
_OF_FILES = re.compile(
    r"(?:file(?:system)?|fs|path|dir|director(?:y|ie)|folder|note(?:book)?|doc(?:ument)?|text|code"
    r"|script|content|line|block|cell|symbol|import|patch|diff|edit(?:or)?|change|fix)(?:e?s)?"
)
_PATH_KEY = re.compile(
    r"(?:(?:relative|absolute|target|source|src|destination|dest|old|new|notebook|output) ?)?"
    r"(?:file ?path|file ?name|file|path)s?|path in project|source|destination"
)
_COPIED_FROM = re.compile(r"source|src|old")
# With one of these, a path is a place on some server.
_ELSEWHERE = frozenset({"owner", "repo", "repository", "project id", "bucket", "url", "host"})
_MAX_PATHS = 100
_MAX_PATH_CHARACTERS = 4_096


def changed_paths(tool: str, arguments: Row) -> tuple[str, ...]:
    """As they are spelt. A relative one starts at the project, where the server was started."""
    if not tool.startswith("mcp__"):
        return ()
    named = {_spaced(key): value for key, value in arguments.items()}
    words = _spaced(tool.rpartition("__")[2]).split()
    # In `get_edit_history` the first verb decides, but not in `search_and_replace`.
    verbs = [word for word in words if _CHANGING.fullmatch(word) or _READING.fullmatch(word)]
    verb = "replace" if verbs[1:] == ["replace"] else next(iter(verbs), "")
    if verb in ("editor", "format") and verbs[1:]:  # nouns in `editor_open` and `format_check`
        verb = verbs[1]
    only_looks = named.get("dry run") is True or named.get("command") in ("view", "read")
    if not _CHANGING.fullmatch(verb) or only_looks or _ELSEWHERE & named.keys():
        return ()
    if verb in _GENERAL and words[1:] and not _is_about_files(words):
        return ()
    if verb == "copy":
        named = {key: value for key, value in named.items() if not _COPIED_FROM.match(key)}
    elif verb not in ("move", "rename"):
        named.pop("source", None)  # the text of a cell or a file
    return tuple(dict.fromkeys(_paths(named)))[:_MAX_PATHS]


def _is_about_files(words: list[str]) -> bool:
    return words[-1] != "index" and any(map(_OF_FILES.fullmatch, words))


def _paths(named: Row, *, is_nested: bool = False) -> Iterator[str]:
    for key, value in named.items():
        for each in value[:_MAX_PATHS] if isinstance(value, list) else [value]:
            if isinstance(each, dict) and isinstance(value, list) and not is_nested:
                yield from _paths({_spaced(k): v for k, v in each.items()}, is_nested=True)
            elif isinstance(each, str) and _PATH_KEY.fullmatch(key):
                path = each[:_MAX_PATH_CHARACTERS].removeprefix("file://")
                if path and "\n" not in path and "://" not in path:
                    yield encodable(path)


def _spaced(name: str) -> str:
    return " ".join(_WORD.findall(name[:200])).lower()
