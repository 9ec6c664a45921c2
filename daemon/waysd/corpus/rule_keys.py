"""Reading the keys that make a way a rule.

A key that cannot be understood refuses the rule, as without it the rule would hold more widely.
"""

from dataclasses import replace

from waysd.base.errors import FormatError
from waysd.corpus.fields import Fields
from waysd.engine.globs import Globs
from waysd.engine.patterns import Pattern, alternatives
from waysd.engine.rules.values import Rule
from waysd.engine.way import Way

RULE_KEYS = {
    "except": ("globs", "Files that do not count"),
    "unless": ("regex", "A command, or an added line, that matches it does not count"),
    "adds": ("regex", "An edit adds a match that the old text lacked"),
    "lacks": ("regex", "A new file, or with `commands` the commit's message, does not match it"),
    "output": ("regex", "On the output of `commands`, after the call"),
    "branch": ("regex", "On the whole name of the project's branch"),
    "inside": ("globs", "The command runs in one of these folders"),
    "outside": ("globs", "The command runs in none of these folders"),
    "existing": ("true or false", "Whether the file is older than the session"),
    "run": ("regex", "A command that must pass after the last change to `paths`"),
    "must_pass": ("true or false", "False if it is enough that `run` runs"),
    "edit": ("globs", "Files that must change along with `paths`"),
    "before": ("regex or stop", "The command by which `run` or `edit` is due, or the turn's end"),
}
_NOT_FOR_RULES = ("pattern", "trigger", "tool_name")
_OF_FILES = ("except", "adds", "existing")
_OF_COMMANDS = ("output", "inside", "outside")


def with_rule(fields: Fields, way: Way) -> Way:
    """Raises FormatError."""
    if not way.firm and RULE_KEYS.keys().isdisjoint(fields.entries):
        return way
    for key in (*RULE_KEYS, "commands", "files", "paths"):
        if key in fields.entries and not fields.is_set(key):
            raise FormatError(fields.line(key), f"`{key}` has no value")
    is_at_stop = (
        fields.is_set("before") and fields.entries["before"].bare.strip("\"'").lower() == "stop"
    )
    is_of_message = fields.is_set("commands") and not any(map(fields.is_set, ("paths", "files")))
    rule = Rule(
        excepted=_globs(fields, "except"),
        unless=_regex(fields, "unless"),
        adds=_regex(fields, "adds", by_line=True),
        lacks=_regex(fields, "lacks", by_line=not is_of_message),
        output=_regex(fields, "output", by_line=True),
        branch=_regex(fields, "branch"),
        inside=_globs(fields, "inside", anywhere=False),
        outside=_globs(fields, "outside", anywhere=False),
        existing=fields.flag("existing") if fields.is_set("existing") else None,
        run=_regex(fields, "run"),
        must_pass=fields.flag("must_pass") or not fields.is_set("must_pass"),
        edit=_globs(fields, "edit"),
        before=None if is_at_stop else _regex(fields, "before"),
        before_stop=is_at_stop,
        has_no_conditions=RULE_KEYS.keys().isdisjoint(fields.entries),
    )
    if fault := next((each for each in fields.problems if not each.is_warning), None):
        raise FormatError(fault.line, fault.message)
    _check_together(fields, rule)
    for key in filter(fields.is_set, _NOT_FOR_RULES):
        fields.report(key, f"`{key}` is ignored: a rule speaks only when it is broken")
    return replace(
        way, rule=rule, pattern=None, tool_name=None, state_trigger=None, awaited_files=None
    )


def _regex(fields: Fields, key: str, *, by_line: bool = False) -> Pattern | None:
    found = fields.regex(key, by_line=by_line)
    if found is None and key in fields.entries and all(each.is_warning for each in fields.problems):
        raise FormatError(fields.line(key), f"`{key}` has no value")
    return found


def _globs(fields: Fields, key: str, *, anywhere: bool = True) -> Globs | None:
    globs = fields.globs(key, fields.glob_list(key), bare_names_anywhere=anywhere)
    if globs and globs.faults:
        raise FormatError(fields.line(key), f"in `{key}`, {globs.faults[0]}")
    return globs


def _check_together(fields: Fields, rule: Rule) -> None:
    def refuse(keys: tuple[str, ...], reason: str) -> None:
        if key := next(filter(fields.is_set, keys), None):
            raise FormatError(fields.line(key), f"`{key}` {reason}")

    has_files = fields.is_set("paths") or fields.is_set("files")
    if not rule.run:
        refuse(("must_pass",), "needs `run`")
    if rule.before and "stop" in (it.strip("^$") for it in alternatives(rule.before.source)):
        refuse(("before",), "takes `stop` only by itself; write a second rule for that")
    if rule.is_obligation:
        if not fields.is_set("before"):
            refuse(("run", "edit"), "needs `before`: a command, or stop")
        refuse(("commands",), "does not go with `run` or `edit`; name the command in `before`")
        refuse(("lacks", "output"), "does not go with `run` or `edit`")
        if rule.before_stop:
            refuse(("inside", "outside"), "needs a command in `before`")
        return
    refuse(("before",), "needs `run` or `edit`")
    if not fields.is_set("commands"):
        refuse(_OF_COMMANDS, "needs `commands`")
        if not (has_files or rule.adds):
            refuse((*RULE_KEYS, "interrupt"), "needs `commands`, `files` or `paths`")
    elif not has_files:
        refuse(_OF_FILES, "is about files, so beside `commands` it needs `paths` or `files`")
    if rule.output:
        refuse(("adds", "lacks", "existing"), "does not go with `output`")
    if rule.existing and not fields.is_set("commands"):
        refuse(("lacks",), "is about new files, so it does not go with `existing: true`")
