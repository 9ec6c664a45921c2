"""The report that the executor appends to its answer."""

import re
from dataclasses import dataclass
from itertools import takewhile

PHASES = ("Understanding", "Planning", "Execution", "Formatting")

_START = re.compile(r"## Self-report", re.IGNORECASE)
# Models put labels in bold, and a full-width colon after them when they write Japanese.
_COLON = r"[*_`]{0,3}[ \t]?[:\uff1a](?:[*_]{1,3}(?=\s|$))?"
_PHASE = re.compile(
    rf"[-*] {{0,3}}[*_`]{{0,3}}({'|'.join(PHASES)}){_COLON}"
    r"[ \t*_`]*(ok|stuck|skipped)(?![a-z])(.*)",
    re.IGNORECASE | re.ASCII,
)
_ITEM = re.compile(r"[0-9]{1,4}[.)](?![0-9])")
_LABELS = ("Issue", "Cause", "General Fix Rule")
_LABEL = re.compile(rf"\b({'|'.join(_LABELS)}){_COLON}", re.IGNORECASE | re.ASCII)
_DECORATION = " \t-*_`"


@dataclass(frozen=True, slots=True)
class Phase:
    name: str
    status: str  # ok, stuck, skipped or missing
    reason: str = ""


@dataclass(frozen=True, slots=True)
class UnclearPoint:
    issue: str
    cause: str
    rule: str


@dataclass(frozen=True, slots=True)
class SelfReport:
    phases: tuple[Phase, ...]
    unclear: tuple[UnclearPoint, ...]
    fill_ins: tuple[str, ...]
    retries: int

    @property
    def troubled_phases(self) -> list[Phase]:
        return [phase for phase in self.phases if phase.status != "ok"]

    @property
    def is_clean(self) -> bool:
        return not (self.troubled_phases or self.unclear or self.fill_ins or self.retries)


def parse(output: str) -> SelfReport | None:
    if not (start := _START.search(output)):
        return None
    lines = [line.strip() for line in re.split(r"\r\n?|\n", output[start.end() :])]
    bullets = (
        line for line in _section(lines, "discretionary fill-ins") if line[:2] in ("- ", "* ")
    )
    retries = re.match(r"[0-9]+", next(iter(_section(lines, "retries")), "").lstrip(_DECORATION))
    return SelfReport(
        _phases(_section(lines, "phase trace")),
        _unclear_points(_section(lines, "unclear points")),
        tuple(line[2:].strip() for line in bullets),
        int(retries[0].lstrip("0")[:18] or 0) if retries else 0,
    )


def _section(lines: list[str], heading: str) -> list[str]:
    """Its lines that are not blank."""
    rest = iter(lines)
    for line in rest:
        if line.startswith("###") and line.lstrip("#* \t").lower().startswith(heading):
            break
    body = [line for line in takewhile(lambda line: not line.startswith("###"), rest) if line]
    is_none = any(line.lstrip(_DECORATION).lower().startswith("(none)") for line in body)
    return [] if is_none else body


def _phases(lines: list[str]) -> tuple[Phase, ...]:
    found: dict[str, Phase] = {}
    for match in filter(None, map(_PHASE.match, lines)):
        name, reason = match[1].capitalize(), match[3].lstrip(" \t*_:\uff1a-\u2013\u2014")
        found.setdefault(name, Phase(name, match[2].lower(), reason))
    return tuple(found.get(name, Phase(name, "missing")) for name in PHASES)


def _unclear_points(lines: list[str]) -> tuple[UnclearPoint, ...]:
    items: list[list[str]] = []
    for line in lines:
        if number := _ITEM.match(line):
            items.append([line[number.end() :]])
        elif items:
            items[-1].append(line)
    fields = ([_field(item, label) for label in _LABELS] for item in items)
    return tuple(UnclearPoint(*values) for values in fields if all(values))


def _field(lines: list[str], label: str) -> str:
    """A label that opens its line is preferred to one within a sentence."""
    bare = [line.lstrip(_DECORATION) for line in lines]
    found = [
        (match.start() > 0, index, match.end())
        for index, line in enumerate(bare)
        for match in _LABEL.finditer(line)
        if match[1].lower() == label.lower()
    ]
    if not found:
        return ""
    _, index, end = min(found)
    value = bare[index][end:].strip()
    if not value and index + 1 < len(bare) and not _LABEL.match(bare[index + 1]):
        return lines[index + 1]
    return value
