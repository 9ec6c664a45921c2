"""The audit's searches for what should not be in a file: risky commands, keys, hidden text."""

import json
import re
import shutil
import subprocess
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import re2

from waysd.base.redaction import MASK, redact

_APM_SECONDS = 60
_EXCERPT_CHARACTERS = 120
_SECRETS = {
    "hardcoded-openai-key": r"\bsk-[A-Za-z0-9]{20,}",
    "hardcoded-anthropic-key": r"\bsk-ant-[\w-]{20,}",
    "hardcoded-bearer": r"\bBearer\s+[\w.~+/=-]{20,}",
}
_SUSPICIOUS = {
    kind: re2.compile(pattern)
    for kind, pattern in {
        "pipe-to-shell": (
            r"\b(?:curl|wget|fetch)\b(?:.*[^|])?\|\s*(?:sudo\s+(?:-\S+\s+)*)?(?:\S*/)?(?:ba|z)?sh\b"
        ),
        "eval-call": r"\beval\s*[(`]",
        **_SECRETS,
    }.items()
}
_ANY_SECRET = re.compile("|".join(_SECRETS.values()), re.ASCII)
_HIDDEN = (
    ("error", "tag", re.compile("[\U000e0000-\U000e007f]")),
    ("error", "bidirectional-control", re.compile("[\u202a-\u202e\u2066-\u2069]")),
    ("warn", "bidirectional-mark", re.compile("[\u061c\u200e\u200f]")),
    ("warn", "zero-width", re.compile("[\u180e\u200b-\u200d\u2060-\u2064\ufeff]")),
)
# Emoji are built with joiners, and a region's flag with tags.
_EMOJI_PARTS = re.compile(
    "(?<=[\u2600-\u27bf\ufe0f\U0001f000-\U0001faff])\u200d(?=[\u2190-\u2bff\U0001f000-\U0001faff])"
    "|\U0001f3f4[\U000e0061-\U000e007a]{4,6}\U000e007f"
)
_APM_LEVELS = {"error": "error", "critical": "error", "high": "error", "info": "info"}


@dataclass(frozen=True, slots=True)
class AuditHit:
    level: str  # error, warn or info
    rule: str
    message: str
    path: str | None = None
    line: int | None = None
    source: str = "waxa"  # the format's name for the built-in checks


def masked(text: str) -> str:
    return _ANY_SECRET.sub(MASK, redact(text))


def suspicious_lines(text: str, path: str) -> Iterator[AuditHit]:
    for number, line in enumerate(text.split("\n"), 1):
        for kind, pattern in _SUSPICIOUS.items():
            if pattern.search(line):
                excerpt = masked(line.strip())[:_EXCERPT_CHARACTERS]
                yield AuditHit("error", f"suspicious-script:{kind}", excerpt, path, number)


def hidden_unicode(text: str, path: str) -> Iterator[AuditHit]:
    for number, line in enumerate(_EMOJI_PARTS.sub("", text).split("\n"), 1):
        for level, kind, pattern in _HIDDEN:
            if found := pattern.findall(line):
                first = f"U+{ord(found[0]):04X} {unicodedata.name(found[0], '')}".strip()
                message = first + (f" and {len(found) - 1} more" if found[1:] else "")
                yield AuditHit(level, f"hidden-unicode:{kind}", message, path, number)


def from_apm(file: Path) -> list[AuditHit]:
    """Nothing if `apm` is not installed."""
    if not (program := shutil.which("apm")):
        return []
    command = [program, "audit", "--file", str(file), "--format", "json"]
    try:
        done = subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, timeout=_APM_SECONDS
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        return [AuditHit("warn", "audit-subprocess-error", str(error), source="apm")]
    if not done.stdout.strip():
        said = masked(done.stderr.decode(errors="replace").strip())[:_EXCERPT_CHARACTERS]
        message = f"apm ended with status {done.returncode}: {said}"
        failure = AuditHit("warn", "audit-subprocess-error", message, source="apm")
        return [failure] if done.returncode else []
    try:
        rows = json.loads(done.stdout)
    except ValueError:
        rows = None
    if isinstance(rows, dict):
        rows = rows.get("findings", rows.get("results"))
    if not isinstance(rows, list):
        message = "apm did not print a JSON list of findings"
        return [AuditHit("warn", "audit-output-unparseable", message, source="apm")]
    return [_apm_finding(row if isinstance(row, dict) else {"message": row}, file) for row in rows]


def _apm_finding(row: dict[str, Any], file: Path) -> AuditHit:
    def first(*keys: str, default: object) -> str:
        return str(next((row[key] for key in keys if row.get(key)), default))

    return AuditHit(
        _APM_LEVELS.get(first("level", "severity", default="").lower(), "warn"),
        first("rule", "id", "category", default="hidden-unicode"),
        masked(first("message", "description", default=json.dumps(row))),
        first("path", "file", default=file),
        row["line"] if isinstance(row.get("line"), int) else None,
        "apm",
    )
