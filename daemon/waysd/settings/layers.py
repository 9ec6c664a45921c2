"""The settings files. A bad value is reported with its line, and the rest still apply."""

import difflib
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from pydantic import ValidationError

from hookclient import paths
from waysd import limits
from waysd.corpus.bounded_yaml import YamlLimitError
from waysd.corpus.frontmatter import Entry, read_entries
from waysd.corpus.reading import FileWatch, parse_yaml
from waysd.problems import FormatError, Problem
from waysd.settings.values import USER_ONLY, Settings

_FORMAT_VERSION = "1"
_OLDER_NAMES = {"disabled": "disabled_domains", "output_language": "language"}
_RETIRED = ("default_embed_threshold", "default_multi_embed_threshold", "keyword_gate_fraction")
_MAPS = ("ways", "refire_presets")  # merged entry by entry, and checked so too
# A toggle such as `*/docs: false` would be read as a YAML alias.
_STARRED_KEY = re.compile(r"(^ +|[{,] *)(\*[^\s:]*)(?= *:)", re.MULTILINE)
_ONE_LINE = re.compile(r"\s*(?:#|$|[^:]+:\s*[^\s#])")


@dataclass(frozen=True, eq=False)
class Layer:
    """One settings file as it was when read."""

    values: dict[str, Any]
    problems: tuple[Problem, ...]
    watch: FileWatch


def user_file() -> str:
    return paths.config_home() + "/agent-ways/config.yaml"


def user_files(claude_dir: str) -> list[str]:
    """Lowest first. The first two are where older installs of agent-ways keep theirs."""
    config = paths.config_home()
    keys = os.path.basename(claude_dir).lstrip("."), re.sub(r"[^A-Za-z0-9]", "-", claude_dir)
    targets = [f"{config}/agent-ways/targets/{key}/config.yaml" for key in keys]
    return [f"{claude_dir}/ways.json", f"{config}/ways/config.yaml", user_file(), *targets]


def files_for(project: str, claude_dir: str) -> list[tuple[str, bool]]:
    """Each file, lowest first, and whether it is the user's own."""
    own = [(path, True) for path in user_files(claude_dir)]
    return [*own, (project + "/.claude/ways.yaml", False)] if project else own


def read_settings(project: str = "") -> Settings:
    files = files_for(project, paths.claude_dir())
    return combine(*(read_layer(path, trusted=trusted) for path, trusted in files))


def read_layer(path: str, *, trusted: bool) -> Layer:
    watch = FileWatch()
    watch.add(path)
    problems: list[Problem] = []
    accepted = []
    text = os.path.lexists(path) and watch.read_or_report(path, problems, limits.SETTINGS_BYTES)
    document, faults = _document(text or "")
    problems += [Problem(path, fault.line, f"{fault}; that setting is ignored") for fault in faults]
    for written, key, value in _entries(document):
        if len(problems) - len(faults) > limits.KEYS:
            message = f"more than {limits.KEYS} faults; the settings from here on are ignored"
            problems.append(Problem(path, _line_of(written, text or ""), message))
            break
        if complaint := _complaint(key, value, trusted):
            is_idle = key != "version" and key not in Settings.model_fields
            line = _line_of(written, text or "")
            problems.append(Problem(path, line, complaint, is_warning=is_idle))
        elif key != "version":
            accepted.append({key: value})
    return Layer(_merged(accepted), tuple(problems), watch)


def combine(*layers: Layer, overrides: dict[str, Any] | None = None) -> Settings:
    """Later layers win."""
    return Settings.model_validate(_merged([*(layer.values for layer in layers), overrides or {}]))


def _merged(sources: list[dict[str, Any]]) -> dict[str, Any]:
    values: dict[str, Any] = {}
    for source in sources:
        for key, value in source.items():
            values[key] = values.get(key, {}) | value if key in _MAPS else value
    return values


def _document(text: str) -> tuple[dict[Any, Any], list[FormatError]]:
    """If the whole is not YAML, each key is read by itself: one slip must not undo the rest."""
    text = _STARRED_KEY.sub(r"\1'\2'", re.sub(r"[\t\xa0]", "  ", text))
    excess = None
    try:
        if isinstance(whole := parse_yaml(text) or {}, dict):
            return whole, []
    except FormatError as error:
        excess = error if isinstance(error, YamlLimitError) else None
    lines = ["" if line.strip() in ("---", "...") else line for line in text.split("\n")]
    entries, faults = read_entries(lines, 1)
    document: dict[str, Any] = {}
    for key, entry in entries.items():
        parts = [entry]
        if key in _MAPS and not entry.bare and all(_ONE_LINE.match(x) for x in entry.continuation):
            parts = [
                Entry(key, at, "", (x,)) for at, x in enumerate(entry.continuation, entry.line)
            ]
        for part in parts:
            try:
                value = part.value()
            except FormatError as error:
                faults.append(error)
            else:
                if value and part is entry:
                    document[key] = value
                elif isinstance(value, dict):
                    document[key] = document.get(key, {}) | value
                elif value:
                    faults.append(FormatError(part.line + 1, "expected `key: value`"))
    if excess:  # read by itself, a key that uses another's anchor would give a lesser cause
        faults = [excess, *(fault for fault in faults if fault.line != excess.line)]
    return document, faults


def _line_of(key: object, text: str) -> int:
    found = re.search(rf"^[ \t'\"{{]*{re.escape(str(key))}['\"]?\s*:", text, re.MULTILINE)
    return text.count("\n", 0, found.start() if found else 0) + 1


def _entries(document: dict[Any, Any]) -> Iterator[tuple[object, str, Any]]:
    """Each key as it was written, its setting, and the value."""
    for key, value in document.items():
        name = _OLDER_NAMES.get(key, str(key).lower())
        if name in _MAPS and isinstance(value, dict):
            yield from ((inner, name, {inner: item}) for inner, item in value.items())
        elif value not in ("", "null", "~"):
            yield key, name, value


def _complaint(key: str, value: Any, trusted: bool) -> str | None:
    if key == "version":
        return None if value == _FORMAT_VERSION else f"version {value} is not known here"
    if key in ("gate", "profiles"):
        return f"`{key}` is ignored here: a judge is set only in your own agent.yaml"
    if key in _RETIRED:
        return f"`{key}` is retired and ignored"
    if key not in Settings.model_fields:
        close = difflib.get_close_matches(key, Settings.model_fields, n=1, cutoff=0.75)
        return f"unknown setting `{key}`" + (f"; did you mean `{close[0]}`?" if close else "")
    if key in USER_ONLY and not trusted:
        return f"`{key}` can be set only in {user_file()}"
    try:
        Settings.model_validate({key: value})
    except ValidationError as error:
        first = error.errors()[0]
        return f"`{'.'.join(map(str, first['loc']))}` is ignored: {first['msg']}"
    return None
