"""Hookify's rules, read in place.

A file is refused if a part of it cannot be honoured, as without that it would hold more widely.
"""

import difflib
import os
import re
from dataclasses import replace

from waysd.base.errors import FormatError, Problem
from waysd.base.reading import parse_yaml
from waysd.corpus import frontmatter, host_switches, tool_folders
from waysd.corpus.fields import Fields
from waysd.corpus.frontmatter import Entry
from waysd.corpus.scan import Scan, Search, Yielded
from waysd.engine.patterns import Pattern
from waysd.engine.rules.field_tests import LITERAL, REGEX, FieldTest
from waysd.engine.rules.values import Rule
from waysd.engine.way import Kind, Root, Way, digest_of, printable

IMPORTS = (Kind.HOOKIFY.value,)

_KEYS = ("name", "enabled", "event", "action", "tool_matcher", "pattern", "conditions")
_OF_EDITS = {"file_path", "content", "new_text", "new_string", "old_text", "old_string"}
# Where a rule can hold, and the fields that are there.
_FIELDS = {
    "Bash": {"command", "description", "timeout", "run_in_background", "dangerouslyDisableSandbox"},
    "Edit": {*_OF_EDITS, "replace_all"},
    "MultiEdit": {*_OF_EDITS, "edits"},
    "Write": _OF_EDITS,
    "NotebookEdit": {"notebook_path", "new_source", "cell_id", "cell_type", "edit_mode"},
    "prompt": {"user_prompt"},
    "stop": {"reason"},
}
_EVENTS = {
    "bash": {"Bash"},
    "file": {"Edit", "MultiEdit", "Write"},
    "prompt": {"prompt"},
    "stop": {"stop"},
    "all": set(_FIELDS),
}
_OF_BARE_PATTERN = {"bash": "command", "file": "new_text", "prompt": "user_prompt"}
_ANYONE = frozenset({"agent", "subagent", "teammate"})
_PART = re.compile(r"""["']?(field|operator|pattern)["']?\s*:(.*)""", re.IGNORECASE)
_NEXT_PART = re.compile(r""",\s*(?=["']?(?:field|operator|pattern)["']?\s*:)""")


def roots(search: Search) -> list[Root]:
    """The user's has no rules, only a say in whether the plugin is on."""
    own = Root(Kind.HOOKIFY, f"{search.project}/{tool_folders.HOOKIFY}", search.project)
    return [*[own] * bool(search.project), Root(Kind.HOOKIFY, f"{search.host_dir}/settings.json")]


def read(scan: Scan) -> None:
    host_switches.note(scan)
    if not scan.root.project:
        return
    scan.watch.add_folder(folder := os.path.dirname(scan.root.path))
    for path in tool_folders.hookify_files(os.path.dirname(folder)):
        _read(scan, path)


def _read(scan: Scan, path: str) -> None:
    if (text := scan.watch.read_or_report(path, scan.problems)) is not None:
        scan.load(path, text, lambda: _parse(text, scan.root, path))


def _parse(text: str, root: Root, path: str) -> Yielded:
    name = printable(os.path.basename(path).removeprefix("hookify.").removesuffix(".local.md"))
    try:
        if not (document := frontmatter.split(text)):
            raise FormatError(1, "it does not open with `---`")
        fields = Fields(document.entries, path)
        if "enabled" in fields.entries and not fields.flag("enabled"):
            return [], []
        if document.faults:
            raise document.faults[0]
        for key in sorted(fields.entries.keys() - {*_KEYS, "description"}):
            if meant := difflib.get_close_matches(key, _KEYS, 1, 0.75):
                raise FormatError(fields.line(key), f"unknown key `{key}`; is it `{meant[0]}`?")
            fields.report(key, f"`{key}` means nothing to hookify, and is ignored")
        body = document.body or fields.text("name") or name
        way = Way(f"{Kind.HOOKIFY}/{name}", root, path, digest_of(text), body, kind=Kind.HOOKIFY)
        return [_with_triggers(fields, way)], fields.problems
    except FormatError as error:
        return [], [Problem(path, error.line, f"{error}; the file is ignored")]


def _with_triggers(fields: Fields, way: Way) -> Way:
    event = fields.choice("event", _EVENTS) or "all"
    blocks = fields.choice("action", ("warn", "block")) == "block"
    tests = _tests(fields, event)
    places = _places(fields, event, tests)
    if places == {"prompt"}:
        if blocks:
            fields.report("action", "a prompt is never blocked, so this only warns")
        return replace(way, prompt_tests=tests, refire=0.0, scope=frozenset({"agent"}))
    if places == {"stop"} and not blocks:
        cause = "a warning cannot reach Claude once the turn has ended; use `action: block`"
        raise FormatError(fields.line("action"), cause)
    tools = frozenset(places - {"prompt", "stop"})
    if tools and "stop" in places:
        fields.report("event", "it holds for calls; the end of a turn needs `event: stop`")
    rule = Rule(tests=tests, tools=tools, before_stop=not tools)
    return replace(way, rule=rule, interrupt=blocks, firm=blocks, scope=_ANYONE)


def _places(fields: Fields, event: str, tests: tuple[FieldTest, ...]) -> set[str]:
    places, asked = _EVENTS[event], {test.field for test in tests}
    matcher = fields.entries.get("tool_matcher")
    if matcher and (named := set(re.findall(r"[^|,\s\"'\[\]]+", matcher.as_typed())) - {"-"}):
        if "*" not in named:
            places = (places - {"prompt", "stop"}) & named
            cause = f"with `event: {event}`, it cannot hold for {', '.join(sorted(named - places))}"
            if not places:
                raise FormatError(matcher.line, cause)
            if named - places:
                fields.report("tool_matcher", cause)
    elif event == "all" and asked <= {"file_path", "transcript"}:
        fields.report("event", "it holds for commands and edits, not for reads or other tools")
    # A prompt's conditions are tried on its text alone.
    shared = {place: set() if place == "prompt" else {"transcript"} for place in places}
    if not (places := {place for place in places if asked <= _FIELDS[place] | shared[place]}):
        key = "conditions" if fields.is_set("conditions") else "pattern"
        names = " and ".join(f"`{name}`" for name in sorted(asked))
        raise FormatError(fields.line(key), f"with `event: {event}`, nothing here has {names}")
    return places


def _tests(fields: Fields, event: str) -> tuple[FieldTest, ...]:
    if fields.is_set("conditions") and fields.entries["conditions"].bare != "[]":
        if fields.is_set("pattern"):
            fields.report("pattern", "`pattern` is ignored beside `conditions`")
        return tuple(_test(parts, line) for line, parts in _listed(fields.entries["conditions"]))
    if not (entry := fields.entries.get("pattern")):
        raise FormatError(1, "it needs `pattern` or `conditions`")
    if any(line.strip()[:1] not in ("", "#") for line in entry.continuation):
        raise FormatError(entry.line, "`pattern` must be on one line")
    field = _OF_BARE_PATTERN.get(event, "content")
    return (_test({"field": field, "pattern": entry.inline}, entry.line),)


def _listed(entry: Entry) -> list[tuple[int, dict[str, str]]]:
    """Each with its line. Few patterns are valid YAML, and hookify does not ask them to be."""
    if entry.bare:
        raise FormatError(entry.line, "`conditions` must be a list on the lines below")
    found: list[tuple[int, dict[str, str]]] = []
    for number, line in enumerate(map(str.strip, entry.continuation), entry.line + 1):
        if not line or line[0] == "#":
            continue
        parts = [line]
        if line[0] == "-":
            found.append((number, {}))
            item = re.sub(r"^\{(.*)\}$", r"\1", line[1:].strip()).strip()
            parts = _NEXT_PART.split(item) if item else []
        for part in map(_PART.fullmatch, parts):
            if not (found and part) or part[1].lower() in found[-1][1]:
                raise FormatError(number, "a condition has one `field`, `operator` and `pattern`")
            found[-1][1][part[1].lower()] = part[2].strip()
    return found


def _test(parts: dict[str, str], line: int) -> FieldTest:
    field, operator = (_word(parts.get(key, "")) for key in ("field", "operator"))
    operator, operand = operator.lower() or REGEX, _unquoted(parts.get("pattern", ""), line)
    if not (field and operand):
        raise FormatError(line, f"`{'pattern' if field else 'field'}` has no value")
    if operator == REGEX:
        try:
            return FieldTest(field, operator, operand, Pattern(operand))
        except ValueError as error:
            raise FormatError(line, f"`pattern` does not compile: {error}") from error
    if operator not in LITERAL:
        known = ", ".join([REGEX, *LITERAL])
        raise FormatError(line, f"unknown operator `{operator}` (use {known})")
    if (field, operator) == ("transcript", "not_contains") and re.search(r"\w\|\w", operand):
        cause = "`not_contains` takes `|` as plain text, so this would always fire"
        raise FormatError(line, f"{cause}; write a rule with `run` and `before` instead")
    return FieldTest(field, operator, operand)


def _word(typed: str) -> str:
    return Entry("", 0, typed).bare.strip("\"'\u2018\u2019\u201c\u201d")


def _unquoted(typed: str, line: int) -> str:
    """As typed, unless it is in double quotes with every backslash doubled, as YAML has it."""
    if not (quoted := re.fullmatch(r"""(["'])(.*)\1(?:\s+# .*)?|\u201c(.*)\u201d""", typed)):
        return typed
    if quoted[1] == '"' and re.fullmatch(r'(?:[^\\"]|\\[\\"])*', quoted[2]):
        return str(parse_yaml(f'"{quoted[2]}"', line))
    return quoted[2] or quoted[3] or ""
