"""Reading a way or a check from its text."""

import difflib
import re
from dataclasses import replace

from waysd.base.errors import FormatError, Problem
from waysd.corpus import frontmatter
from waysd.corpus.fields import Fields
from waysd.corpus.rule_keys import RULE_KEYS, with_rule
from waysd.corpus.scan import is_check
from waysd.engine.way import DEFAULT_REFIRE, Kind, Root, StateTrigger, Way, digest_of

_DEFAULT_CHECK_THRESHOLD = 2.0
_SCOPES = ("agent", "subagent", "teammate")
_WIRED_EVENTS = ("PreToolUse", "PostToolUse", "PostToolUseFailure")
_UNWIRED_EVENTS = ("PermissionRequest", "PermissionDenied")
TRIGGER_KEYS = ("pattern", "commands", "files", "paths", "trigger", "tool_name")
# Each with its value and its meaning, which `lint --schema` shows.
KEYS = {
    "description": ("text", "The situation, in one line. With `vocabulary`, matched by meaning"),
    "vocabulary": ("words", "What people would type in that situation"),
    "pattern": ("regex", "On the prompt, if that is also roughly on topic"),
    "pattern_strict": ("true or false", "The pattern alone decides"),
    "pattern_keep": ("words", "Common or short words in `pattern` that lint lets pass"),
    "commands": ("regex", "On each command that a Bash call runs"),
    "files": ("regex", "On the absolute path of a file that is edited"),
    "paths": ("globs", "On the same files, from the top of the project"),
    "tool_name": ("regex", "On the name of a tool"),
    "tool_event": ("list", "PreToolUse (the default), PostToolUse, PostToolUseFailure"),
    "trigger": ("name", "session-start, context-threshold or file-exists"),
    "threshold": ("number", "Percent of the window, for context-threshold; a check's bar"),
    "path": ("glob", "What file-exists waits for"),
    "refire": ("number or preset", "The cooldown: 0 to 10 windows; once, rare, normal, frequent"),
    "scope": ("list", "Who may receive it: agent, subagent, teammate"),
    "when": ("mapping", "Conditions that must all hold: project, file_exists"),
    "macro": ("name", "prepend or append the output of macro.sh"),
    "requires": ("list", "What the macro runs, as Tool or Tool(scope). Not enforced"),
    "replaces": ("id", "The section of CLAUDE.md that this stands in for"),
    "covers": ("ids or none", "The bundled ways that this stands in for. Default: a guess"),
    "scan_exclude": ("regex", "For a macro to read"),
    "interrupt": ("true, false or firm", "Stop the matching call once or, if firm, every time"),
    **RULE_KEYS,
}
_RETIRED_KEYS = {
    "embed_threshold": "there is no threshold for a single way",
    "repeat": "use `refire`",
    "curve": "use `refire`",
    "redisclose": "use `refire`",
    "provenance": "it belongs in provenance.yaml",
    "tools": "use `tool_name`",
    "tool_phase": "use `tool_event`",
}

Parsed = tuple[Way | None, list[Problem]]


def parse_way(text: str, way_id: str, root: Root, path: str, *, has_postcheck: bool) -> Parsed:
    """The way or check (None if the file is broken, or is neither) and what is wrong with it."""
    try:
        document = frontmatter.split(text)
        if document is None:
            return None, []
        if document.faults:
            raise document.faults[0]
        fields = Fields(document.entries, path)
        way = _common(fields, Way(way_id, root, path, digest_of(text), document.body))
        way = _as_check(fields, way) if is_check(path) else _as_way(fields, way)
        _report_idle_keys(fields, way)
    except FormatError as error:
        return None, [Problem(path, error.line, f"{error}; the file is ignored")]
    if not (way.rule or has_postcheck or any(fields.is_set(key) for key in TRIGGER_KEYS)):
        way = replace(way, meaning_only=True)
        if not way.alias:
            fields.report("description", "nothing can fire this: add a `description` or a trigger")
    return way, fields.problems


def _common(fields: Fields, way: Way) -> Way:
    when = fields.mapping("when", ("project", "file_exists"))
    return replace(
        way,
        description=fields.text("description"),
        vocabulary=fields.text("vocabulary"),
        commands=fields.regex("commands"),
        files=fields.regex("files"),
        paths=fields.globs("paths", fields.glob_list("paths"), bare_names_anywhere=True),
        scope=fields.choices("scope", _SCOPES),
        replaces=fields.text("replaces"),
        when_project=when.get("project", ""),
        when_file_exists=when.get("file_exists", ""),
    )


def _as_way(fields: Fields, way: Way) -> Way:
    events = fields.choices("tool_event", _WIRED_EVENTS + _UNWIRED_EVENTS)
    if unwired := sorted(events.intersection(_UNWIRED_EVENTS)):
        fields.report("tool_event", f"no hook is installed for {unwired[0]}")
    preset = re.fullmatch(r"[a-z][\w-]*", fields.text("refire").lower())
    is_firm = fields.text("interrupt").lower() == "firm"
    way = replace(
        way,
        pattern=fields.regex("pattern"),
        covers=fields.names("covers"),
        pattern_strict=fields.flag("pattern_strict"),
        tool_name=fields.regex("tool_name"),
        tool_events=events or way.tool_events,
        refire=preset[0] if preset else fields.number("refire", DEFAULT_REFIRE, 10),
        refire_line=fields.line("refire"),
        macro=fields.choice("macro", ("prepend", "append")),
        interrupt=is_firm or fields.flag("interrupt", "true, false or firm"),
        firm=is_firm,
    )
    way = with_rule(fields, _with_state_trigger(fields, way))
    if way.interrupt and not (way.rule or way.commands or way.files or way.paths):
        fields.report("interrupt", "`interrupt` needs `commands`, `files` or `paths`")
    return way


def _with_state_trigger(fields: Fields, way: Way) -> Way:
    if isinstance(fields.value("trigger"), dict):
        fields.report("trigger", "signals from the attend monitor of agent-ways are not received")
        return way
    trigger = fields.choice("trigger", list(StateTrigger))
    way = replace(way, state_trigger=StateTrigger(trigger) if trigger else None)
    if trigger == StateTrigger.CONTEXT_THRESHOLD:
        way = replace(way, threshold=fields.number("threshold", 0, 100))
        if way.threshold < 1:
            fields.report("threshold", "`threshold` is in percent of the window; 0 never fires")
    elif trigger == StateTrigger.FILE_EXISTS:
        awaited = fields.globs("path", fields.glob_list("path"), bare_names_anywhere=False)
        way = replace(way, awaited_files=awaited)
        if not fields.glob_list("path"):
            fields.report("trigger", "`trigger: file-exists` needs a `path`")
    return way


def _as_check(fields: Fields, way: Way) -> Way:
    if key := next(filter(RULE_KEYS.__contains__, fields.entries), None):
        raise FormatError(fields.line(key), f"`{key}` is for a rule, and a check cannot be one")
    parts = {"anchor": "", "check": ""}
    for section in re.split(r"^## +", way.body, flags=re.MULTILINE)[1:]:
        heading, _, text = section.partition("\n")
        for name in parts:
            if heading.lower().startswith(name):
                parts[name] = f"{parts[name]}\n\n{text.strip()}".strip()
    if not parts["check"]:
        raise FormatError(1, "a check needs a `## check` section")
    threshold = fields.number("threshold", _DEFAULT_CHECK_THRESHOLD, 1000)
    return replace(
        way, kind=Kind.CHECK, body=parts["check"], anchor=parts["anchor"], threshold=threshold
    )


def _report_idle_keys(fields: Fields, way: Way) -> None:
    uses_threshold = way.kind is Kind.CHECK or way.state_trigger is StateTrigger.CONTEXT_THRESHOLD
    retired = _RETIRED_KEYS | ({} if uses_threshold else {"threshold": "it needs its `trigger`"})
    for key in fields.entries:
        if key in retired:
            fields.report(key, f"`{key}` is retired and ignored: {retired[key]}")
        elif key not in KEYS and not key.startswith("x-"):
            close = difflib.get_close_matches(key, KEYS, n=1, cutoff=0.75)
            hint = f"; did you mean `{close[0]}`?" if close else ""
            if way.rule:  # without a condition that was meant, it would hold more widely
                remedy = f"did you mean `{close[0]}`?" if close else "start your own with `x-`"
                raise FormatError(fields.line(key), f"unknown key `{key}` in a rule ({remedy})")
            fields.report(key, f"unknown key `{key}`{hint}")
