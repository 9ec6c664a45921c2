"""Rules that load, but can never speak or say less than their author meant."""

import re
from collections.abc import Iterator

from waysd.corpus.fields import Fields
from waysd.engine.patterns import Pattern
from waysd.engine.rules.values import Rule
from waysd.engine.way import Way

_NEVER = "so the rule never speaks"
_IF_ALL_MATCHES = {
    "unless": "so nothing counts",
    "lacks": _NEVER,
    "adds": "not only what you meant",
    "output": "so the rule speaks after each run",
    "run": "so any command will do",
    "before": "so it is due before each command",
}
_IDLE = {
    "refire": "a rule speaks at each different breach",
    "vocabulary": "a rule is not matched by meaning",
}


def rule_doubts(way: Way, rule: Rule, fields: Fields) -> Iterator[tuple[str, str]]:
    """Each with the key at fault."""
    for key, reason in _IDLE.items():
        if fields.is_set(key):
            yield key, f"`{key}` is ignored: {reason}"
    for key, result in _IF_ALL_MATCHES.items():
        regex: Pattern | None = getattr(rule, key)
        if regex and regex.search(b"") and regex.search(b"\0"):
            yield key, f"`{key}` matches everything, {result}"
    yield from _cancelling(way, rule)
    if rule.lacks and way.commands and not _may_commit(way.commands):
        yield "lacks", f"`lacks` reads a commit's message, and `commands` is no commit, {_NEVER}"
    if rule.branch and re.search(r"[\w/-]\*(?:$|\|)", re.sub(r"\\\w", ".", rule.branch.source)):
        yield "branch", "`branch` is a regex on the whole name: write `.*` for `*`"
    if rule.output and way.interrupt:
        yield "interrupt", "`output` is known only after the call, so there is nothing to stop"
    if rule.before_stop and way.firm:
        yield "interrupt", "a turn is continued only once, even by a `firm` rule"


def _cancelling(way: Way, rule: Rule) -> Iterator[tuple[str, str]]:
    pairs = (
        ("except", rule.excepted, "paths", way.paths),
        ("edit", rule.edit, "paths", way.paths),
        ("outside", rule.outside, "inside", rule.inside),
        ("unless", rule.unless, "commands", way.commands),
        ("unless", rule.unless, "adds", rule.adds),
        ("unless", rule.unless, "before", rule.before),
    )
    for key, one, other_key, other in pairs:
        if one and other and one.source == other.source:
            yield key, f"`{key}` is the same as `{other_key}`, {_NEVER}"
    for key, globs in (("except", rule.excepted), ("edit", rule.edit)):
        if globs and globs.takes_everything:
            yield key, f"`{key}` takes in every file, {_NEVER}"


def _may_commit(commands: Pattern) -> bool:
    return "commit" in commands.source.lower() or bool(commands.search(b"git commit -m message"))
