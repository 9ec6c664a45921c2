"""Cases of steps: what an agent does, and the step at which a way must first speak."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from waysd.base.errors import FormatError, Problem
from waysd.base.reading import yaml_nodes
from waysd.base.wording import one_line
from waysd.corpus import slips
from waysd.testing.offline.records import Record, Value, from_json, from_yaml
from waysd.workspace.ranking.values import Speech, Step

SIDECAR = re.compile(r"\.steps\.(?:ya?ml|jsonl)$", re.IGNORECASE)
_KEYS = ("id", "rule", "why", "says", "mechanism", "tags", "branch", "breach_at", "steps")
# Each kind of step, with its other keys.
_KINDS = {
    "prompt": (),
    "read": (),
    "edit": ("old", "new"),
    "write": ("content",),
    "bash": ("exit", "output"),
    "stop": (),
}
_SHOWN_WIDTH = 100


@dataclass(frozen=True, slots=True)
class StepsCase:
    id: str
    way: str  # as the case names it, until it is loaded; empty for the way beside its file
    file: str
    line: int
    steps: tuple[Step, ...]
    breach_at: int | None  # None: the way must stay silent
    branch: str
    why: str
    tags: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Played:
    case: StepsCase
    speech: Speech

    @property
    def fault(self) -> str:
        """Empty if the case passes."""
        way, due, spoke = self.case.way, self.case.breach_at, self.speech.step
        if self.speech.obstacle:
            return f"{way} cannot speak: {self.speech.obstacle}"
        if spoke == due:
            return ""
        if due is not None and (spoke is None or spoke > due):
            return f"{way} was silent at {self._step(due)}"
        return f"{way} should not have spoken at {self._step(spoke or 0)}"

    def _step(self, at: int) -> str:
        step = self.case.steps[at]
        return f"step {at} ({one_line(f'{step.kind} {step.subject}', _SHOWN_WIDTH)})"


def is_steps(path: Path, text: str) -> bool:
    return bool(
        SIDECAR.search(path.name) or re.search(r"""(?m)(?:^|[-{,]) *["']?breach_at["']? *:""", text)
    )


def steps_cases(text: str, path: str) -> tuple[list[StepsCase], list[Problem]]:
    cases, problems = [], []
    try:
        for value in _values(text, path):
            try:
                cases.append(_case(Record(value), path))
            except FormatError as error:
                problems.append(Problem(path, error.line, str(error)))
    except FormatError as error:
        problems.append(Problem(path, error.line, str(error)))
    return cases, problems


def _values(text: str, path: str) -> Iterator[Value]:
    if not path.lower().endswith(".jsonl"):
        for document in map(from_yaml, yaml_nodes(text)):
            yield from document.items if document.kind in ("list", "null") else [document]
        return
    for before, line in enumerate(text.split("\n")):
        if line.strip():
            yield from_json(line, before + 1)


def _case(record: Record, path: str) -> StepsCase:
    _refuse_other_keys(record, _KEYS)
    listed = record.require("steps")
    if not listed.items:
        raise FormatError(listed.line, "`steps` must be a list of at least one step")
    steps = tuple(map(_step, listed.items))
    if "breach_at" not in record.fields:
        raise FormatError(record.line, "`breach_at` is missing: give a step, or null for silence")
    return StepsCase(
        id=record.text("id", or_number=True),
        way=record.text("rule", required=False),
        file=path,
        line=record.require("id").line,
        steps=steps,
        breach_at=_whole_number(record, "breach_at", len(steps) - 1),
        branch=record.text("branch", required=False, or_number=True),
        why=record.text("why", required=False),
        tags=tuple(record.names("tags")),
    )


def _step(value: Value) -> Step:
    if value.text == "stop":
        return Step("stop")
    kinds = [kind for kind in _KINDS if kind in (value.fields or {})]
    if len(kinds) != 1:
        raise FormatError(value.line, f"a step must have one key of {', '.join(_KINDS)}")
    [kind], record = kinds, Record(value)
    _refuse_other_keys(record, (kind, *_KINDS[kind]))
    subject = record.text(kind, or_number=True) if kind != "stop" else ""
    if kind == "stop" and record.require(kind).text.lower() != "true":
        raise FormatError(value.line, "`stop` can only be true")
    return Step(
        kind,
        _as_typed(record, kind) if kind == "bash" else subject,
        old=_as_typed(record, "old"),
        new=_as_typed(record, "content" if kind == "write" else "new"),
        exit=_whole_number(record, "exit", 255) or 0,
        output=_as_typed(record, "output"),
    )


def _as_typed(record: Record, key: str) -> str:
    """In code, spaces count, and a number is text."""
    record.uncut(key)
    value = record.get(key)
    if value and value.kind in ("list", "mapping"):
        raise FormatError(value.line, f"`{key}` must be text; put it in quotes")
    return value.text.encode("utf-8", "replace").decode() if value else ""


def _whole_number(record: Record, key: str, highest: int) -> int | None:
    number = record.number(key, highest)
    if number is not None and not number.is_integer():
        raise FormatError(record.require(key).line, f"`{key}` must be a whole number")
    return None if number is None else int(number)


def _refuse_other_keys(record: Record, known: Sequence[str]) -> None:
    for key, value in record.fields.items():
        if key not in known and not slips.only_describes(key):
            raise FormatError(value.line, slips.unread(key, known))
