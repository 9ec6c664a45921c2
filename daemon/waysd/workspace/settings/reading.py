"""One settings file. A bad value is reported with its line, and the rest still apply."""

import difflib
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from pydantic import ValidationError

from waysd.base import limits
from waysd.base.bounded_yaml import YamlLimitError
from waysd.base.errors import FormatError, Problem
from waysd.base.project import in_main_checkout
from waysd.base.reading import FileWatch, parse_yaml
from waysd.corpus.frontmatter import Entry, read_entries
from waysd.engine.settings import MAPS, PRIVACY, RETENTION, USER_ONLY, Settings, merged

_FORMAT_VERSION = "1"
_NAMES = {name.replace("_", ""): name for name in Settings.model_fields} | {
    "disabled": "disabled_domains",
    "outputlanguage": "language",
}
_RETIRED = ("default_embed_threshold", "default_multi_embed_threshold", "keyword_gate_fraction")
_JUDGE_KEYS = ("gate", "profiles")
_GUARDED = PRIVACY | RETENTION
# How a word may begin in a key that was meant to keep text out of the record, or the record whole.
_PRIVACY_WORD = re.compile(
    r"(?<![a-z])(?:(?:no|dont)?(?:stor|sav|log|record|track)|text|priva|incognito|prompt|redact"
    r"|telemetr|collect|persist|enabl|disabl|paus|activ|off|ret[ae]|keep|prun|purg|delet|expir"
    r"|clean|days|ttl|histor|event|max)"
)
# A toggle such as `*/docs: false` would be read as a YAML alias.
_STARRED_KEY = re.compile(r"(^ +|[{,] *)(\*[^\s:]*)(?= *:)", re.MULTILINE)
_CURLY_QUOTED = re.compile(r"(?<![^\s:=\[{,])[\u2018-\u201f]([^\u2018-\u201f\n]*)[\u2018-\u201f]")
_OTHER_COLON = re.compile(r"^( *[\w./*-]+) *[=\uff1a] *", re.MULTILINE)
_KEY_IN_TEXT = re.compile(r"(?<![\w-])([\w-]++)['\"]? *+[:=]")
_FENCE = re.compile(r"^```\w* *$", re.MULTILINE)
_ONE_LINE = re.compile(r"\s*(?:#|$|[^:]+:\s*[^\s#])")


@dataclass(frozen=True, eq=False)
class Layer:
    """One settings file as it was when read."""

    path: str
    values: dict[str, Any]
    problems: tuple[Problem, ...]
    doubts: tuple[Problem, ...]  # those that may hide a wish about privacy or retention
    watch: FileWatch
    trusted: bool = True
    is_users: bool = True
    lines: dict[str, int] = field(default_factory=dict)  # by setting, or by `ways.ID`
    project: str = ""  # that it came with

    @cached_property
    def folders(self) -> list[str]:
        """Those of `roots`. One that is beside a repository is beside its main checkout."""
        base = self.project or os.path.dirname(self.path)
        found = []
        for named in Settings.model_validate({"roots": self.values.get("roots", ())}).roots:
            named = os.path.normpath(os.path.expanduser(named.replace("\\", "/")))
            is_in_main = self.project and named.startswith("..")
            found.append(os.path.join(in_main_checkout(base) if is_in_main else base, named))
        return list(map(os.path.normpath, found))


def read_layer(path: str, *, trusted: bool, project: str = "") -> Layer:
    """`project` is the one that the file came with. The user's own is `trusted` and has none."""
    is_users = trusted and not project
    watch = FileWatch(within="" if trusted else project)
    watch.add(path)
    problems: list[Problem] = []
    text = _may_exist(path) and watch.read_or_report(path, problems, limits.SETTINGS_BYTES)
    text = _as_meant(text or "")
    document, faults = _document(text)
    problems += [Problem(path, fault.line, f"{fault}; that setting is ignored") for fault in faults]
    doubts = problems.copy()
    accepted, key_lines = [], _key_lines(text)
    lines: dict[str, int] = {}
    for written, key, value in _entries(document):
        line = key_lines.get(str(written).lower(), 1)
        if len(problems) - len(faults) > limits.KEYS:
            message = f"more than {limits.KEYS} faults; the settings from here on are ignored"
            problems.append(Problem(path, line, message))
            doubts.append(problems[-1])
            break
        if key in USER_ONLY and not is_users:
            problems.append(Problem(path, line, f"`{key}` can be set only in your own config.yaml"))
        elif key in lines and key not in MAPS:
            problems.append(Problem(path, line, f"`{key}` is already set on line {lines[key]}"))
            doubts += problems[-1:] if key in _GUARDED else []
        elif complaint := _complaint(key, value):
            is_doubt = _may_guard(key, value)
            is_idle = not (is_doubt or key in Settings.model_fields or _closest(key))
            problems.append(Problem(path, line, complaint, is_warning=is_idle))
            doubts += problems[-1:] if is_doubt else []
        elif key != "version":
            accepted.append({key: value})
            lines[f"ways.{written}".strip("/") if key == "ways" else key] = line
    values = merged(accepted)
    faulty = tuple(problems), tuple(doubts)
    return Layer(path, values, *faulty, watch, trusted, is_users, lines, project)


def _may_exist(path: str) -> bool:
    """A dangling link does, and so does a file in a folder that cannot be entered."""
    try:
        os.lstat(path)
    except OSError as error:
        return isinstance(error, PermissionError)
    return True


def _as_meant(text: str) -> str:
    """Plain YAML, from what word processors and other formats lead people to type."""
    text = re.sub(r"[\u200b\u2060\ufeff]", "", re.sub(r"[\t\xa0\u202f\u3000]", "  ", text))
    text = _FENCE.sub("", text)
    text = _OTHER_COLON.sub(r"\1: ", _CURLY_QUOTED.sub(r'"\1"', text))
    return _STARRED_KEY.sub(r"\1'\2'", text)


def _document(text: str) -> tuple[dict[Any, Any], list[FormatError]]:
    """If the whole is not YAML, each key is read by itself: one slip must not undo the rest."""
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
        if (
            _name(key) in MAPS
            and not entry.bare
            and all(_ONE_LINE.match(x) for x in entry.continuation)
        ):
            parts = [
                Entry(key, at, "", (x,)) for at, x in enumerate(entry.continuation, entry.line)
            ]
        for part in parts:
            try:
                value = part.value()
            except FormatError as error:
                faults.append(error)
            else:
                if part is entry:
                    document[key] = value
                elif isinstance(value, dict):
                    document[key] = document.get(key, {}) | value
                elif value:
                    faults.append(FormatError(part.line + 1, "expected `key: value`"))
    if excess:  # read by itself, a key that uses another's anchor would give a lesser cause
        faults = [excess, *(fault for fault in faults if fault.line != excess.line)]
    return document, faults


def _key_lines(text: str) -> dict[str, int]:
    """Where each key is first written."""
    found: dict[str, int] = {}
    for number, line in enumerate(text.lower().split("\n"), 1):
        for part in line.split(","):
            for key in part.split(":")[:-1]:
                found.setdefault(key.strip(" '\"{"), number)
    return found


def _name(key: object) -> str:
    """`store-text`, `Store Text` and `storeText` all name `store_text`."""
    return _NAMES.get(re.sub(r"[\W_]", "", str(key).lower()), str(key).lower())


def _entries(document: dict[Any, Any]) -> Iterator[tuple[object, str, Any]]:
    """Each key as it was written, its setting, and the value."""
    for key, value in document.items():
        name = _name(key)
        if str(key).lower() == "disabled" and str(value).lower() in ("true", "yes"):
            yield key, "enabled", "false"
        elif name in MAPS and isinstance(value, dict):
            yield from ((inner, name, {inner: item}) for inner, item in value.items())
        elif value not in ("", "null", "~") or name in _GUARDED:
            yield key, name, value


def _complaint(key: str, value: Any) -> str | None:
    if key == "version":
        return None if value == _FORMAT_VERSION else f"version {value} is not known here"
    if key in _JUDGE_KEYS:
        return f"`{key}` is ignored here: a judge is set only in your own agent.yaml"
    if key in _RETIRED:
        return f"`{key}` is retired and ignored"
    if key not in Settings.model_fields:
        close = _closest(key)
        return f"unknown setting `{key}`" + (f"; did you mean `{close}`?" if close else "")
    if key in MAPS and (inner := _guarded_within(value, depth=1)):
        return f"`{inner}` is ignored under `{key}`; start it at the left margin"
    if key not in MAPS and (inner := _guarded_in_text(value)):
        return f"`{key}` is ignored, with the `{inner}` in it; give each a line of its own"
    try:
        Settings.model_validate({key: value})
    except ValidationError as error:
        first = error.errors()[0]
        return f"`{'.'.join(map(str, first['loc']))}` is ignored: {first['msg']}"
    return None


def _closest(key: str) -> str:
    return "".join(difflib.get_close_matches(key[:100], Settings.model_fields, n=1, cutoff=0.75))


def _may_guard(key: str, value: Any) -> bool:
    """Whether what was not understood may have been about privacy or retention."""
    if key in _JUDGE_KEYS:
        return bool(_guarded_within(value, depth=1))
    if key == "version" or key in _GUARDED or _guarded_within(value, depth=3):
        return True
    if _guarded_in_text(value):
        return True
    if key in Settings.model_fields:
        return key == "ways" and isinstance(value, str)  # as in `ways: off`
    return _closest(key) in _GUARDED or bool(_PRIVACY_WORD.search(key))


def _guarded_in_text(value: Any) -> str:
    """A setting about privacy or retention that has run into another's line or list."""
    names = map(_name, _KEY_IN_TEXT.findall(str(value)))
    return next((name for name in names if name in _GUARDED), "")


def _guarded_within(value: Any, *, depth: int) -> str:
    """A setting about privacy or retention that was indented under another key."""
    for key, inner in value.items() if depth and isinstance(value, dict) else ():
        if (
            found := _name(key)
            if _name(key) in _GUARDED
            else _guarded_within(inner, depth=depth - 1)
        ):
            return found
    return ""
