"""Conditions on a whole field of a call, as hookify's rules have them. No shell is parsed."""

import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from waysd.base.redaction import clean
from waysd.base.wording import one_line
from waysd.engine.patterns import Pattern
from waysd.engine.rules.values import Act, Occasion

if TYPE_CHECKING:
    from waysd.engine.way import Way

# Unlike a regex, these heed case.
LITERAL: dict[str, Callable[[str, str], bool]] = {
    "contains": operator.contains,
    "not_contains": lambda text, part: part not in text,
    "equals": operator.eq,
    "starts_with": str.startswith,
    "ends_with": str.endswith,
}
REGEX = "regex_match"
# The arguments of the file tools that each field stands for.
_OLD, _NEW = ("old_string",), ("new_string", "content")
_ALIASES = {"old_text": _OLD, "old_string": _OLD} | dict.fromkeys(("new_text", *_NEW), _NEW)
_SHOWN_CHARACTERS = 200


@dataclass(frozen=True, slots=True)
class FieldTest:
    field: str
    operator: str
    operand: str
    regex: Pattern | None = None

    def holds(self, text: str) -> bool:
        if not self.regex:
            return LITERAL[self.operator](text, self.operand)
        # Python's `$` also matches before a last line end.
        texts = {text, text.removesuffix("\n")} if "$" in self.operand else {text}
        return any(self.regex.search(each.encode("utf-8", "replace")) for each in texts)

    def __str__(self) -> str:
        if self.field == "transcript":  # to quote the text would put it there
            return "the transcript meets its condition"
        verb = {REGEX: "matches", "not_contains": "lacks"}.get(self.operator, self.operator)
        return f"{self.field} {verb.replace('_', ' ')} `{self.operand}`"


def on_the_fields(way: "Way", act: Act) -> Occasion | None:
    rule = way.rule
    if not rule or act.result or not (rule.before_stop if act.is_stop else act.tool in rule.tools):
        return None
    files = act.arguments.get("files") if act.tool in ("Edit", "Write") else None  # of a patch
    listed = files if isinstance(files, list) else ()
    each = [replace(act, arguments=it) for it in listed if isinstance(it, dict)]
    found = [_on_one(way, rule.tests, one) for one in each or [act]]
    return next((occasion for occasion in found if occasion.fault), found[0])


def _on_one(way: "Way", tests: Sequence[FieldTest], act: Act) -> Occasion:
    # The transcript is the dearest to read.
    for test in sorted(tests, key=lambda test: test.field == "transcript"):
        if (text := _text(act, test.field)) is None or not test.holds(text):
            return Occasion(way, note=f"not so: {test}", unmet="conditions", unknown=text is None)
    return Occasion(way, _fault(act, tests))


def _text(act: Act, field: str) -> str | None:
    if field == "transcript":
        return act.transcript() if act.transcript else None
    if field in _ALIASES:
        edits = act.arguments.get("edits")
        parts = edits if isinstance(edits, list) else [dict(act.arguments)]
        found = (it.get(key) for it in parts if isinstance(it, dict) for key in _ALIASES[field])
        return "\n".join(text for text in found if isinstance(text, str))
    value = act.arguments.get(field, "" if act.is_stop else None)
    return None if value is None else str(value)


def _fault(act: Act, tests: Sequence[FieldTest]) -> str:
    named = (_text(act, field) for field in ("command", "file_path", "notebook_path"))
    subject = one_line(clean(next(filter(None, named), "")), _SHOWN_CHARACTERS)
    where = f"In `{subject}`" if subject else "At the end of this turn"
    return f"{where}, {' and '.join(map(str, tests))}."
