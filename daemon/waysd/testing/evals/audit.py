"""Checks of a skill's or a way's folder that need no model."""

import json
import os
import re
import shutil
import subprocess
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import re2

from waysd.base.errors import FormatError
from waysd.base.reading import FileWatch
from waysd.base.redaction import MASK, redact
from waysd.base.text import decode
from waysd.corpus import frontmatter
from waysd.corpus.fields import Fields
from waysd.corpus.way_file import parse_way
from waysd.engine.way import Root
from waysd.testing.evals import guidance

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
_MAX_DESCRIPTION_CHARACTERS = 1024
_MAX_BODY_LINES = 500
_LICENCES = ("LICENSE", "LICENSE.txt", "LICENSE.md", "license")
_WAY_SCRIPTS = ("macro.sh", "postcheck.sh")
_NAME = re.compile(r"[a-z0-9]+(?:-[a-z0-9]+)*")
_TRIGGER = re.compile(
    r"^(?:when|after|during)\b"
    r"|\b(?:use|invoke|activate|consult|read)(?: \w++){0,200}? (?:when|after|during|to)\b",
    re.IGNORECASE,
)
_WHEN_NOT = re.compile(
    r"^[# \t]*+(?:when not to (?:use|invoke|activate)[ \t]*+:?[ \t]*+$"
    r"|do not (?:use|invoke|activate|auto-invoke)\b)",
    re.IGNORECASE | re.MULTILINE,
)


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


def audit(folder: Path, *, use_apm: bool) -> list[AuditHit]:
    path = guidance.file_in(folder)
    if path is None:
        message = f"no {guidance.SKILL_FILE}, and no way, in this folder"
        return [AuditHit("error", "missing-skill-md", message, str(folder / guidance.SKILL_FILE))]
    is_skill = path.name == guidance.SKILL_FILE
    found = list(_of_main_file(path, is_skill))
    scripts = sorted(folder.glob("scripts/*"))
    scripts += [] if is_skill else [folder / name for name in _WAY_SCRIPTS]
    for other in filter(os.path.isfile, [*scripts, *sorted(folder.glob("references/**/*.md"))]):
        try:
            text = decode(other.read_bytes())
        except OSError as error:
            found.append(AuditHit("error", "unreadable-file", str(error.strerror), str(other)))
            continue
        found += suspicious_lines(text, str(other)) if other in scripts else []
        found += [] if "\0" in text else hidden_unicode(text, str(other))
    if is_skill and not any((folder / name).is_file() for name in _LICENCES):
        found.append(AuditHit("info", "no-skill-license", "the folder has no LICENSE file"))
    return found + (from_apm(path) if use_apm else [])


def _of_main_file(file: Path, is_skill: bool) -> Iterator[AuditHit]:
    path = str(file)
    try:
        text = FileWatch().read(path)
    except (OSError, FormatError) as error:
        line = error.line if isinstance(error, FormatError) else None
        yield AuditHit("error", "unreadable-file", str(error), path, line)
        return
    try:
        document = frontmatter.split(text) if text.startswith("---") or not is_skill else None
    except FormatError:
        document = None
    if document is None:
        message = "the file does not open with a block between `---` lines"
        yield AuditHit("error", "missing-frontmatter", message, path, 1)
    elif is_skill:
        yield from _of_skill_frontmatter(document, path)
    else:
        yield from _of_way(text, file)
    body = document.body if document else text.strip()
    if (lines := body.count("\n") + 1) > _MAX_BODY_LINES:
        message = f"the body has {lines} lines; keep it to {_MAX_BODY_LINES}"
        yield AuditHit("warn", "body-too-long", message, path)
    if is_skill and not _WHEN_NOT.search(body):
        message = 'no "When not to use" section, and no line that starts "Do not use"'
        yield AuditHit("warn", "missing-when-not-to-use", message, path)
    yield from hidden_unicode(text, path)


def _of_skill_frontmatter(document: frontmatter.Document, path: str) -> Iterator[AuditHit]:
    fields = Fields(document.entries, path, lenient=True)
    name, description = (_text(fields, key) for key in ("name", "description"))
    at_name, at_description = (path, fields.line("name")), (path, fields.line("description"))
    if not name:
        yield AuditHit("error", "frontmatter-name-missing", "there is no `name`", *at_name)
    elif not _NAME.fullmatch(name):
        message = f"`{name}` should be lower-case letters and digits joined by single hyphens"
        yield AuditHit("error", "frontmatter-name-shape", message, *at_name)
    if not description:
        message = "there is no `description`"
        yield AuditHit("error", "frontmatter-description-missing", message, *at_description)
    elif not _TRIGGER.search(description):
        message = 'the description does not say when to use the skill, as in "Use when ..."'
        yield AuditHit("warn", "frontmatter-description-trigger", message, *at_description)
    if len(description) > _MAX_DESCRIPTION_CHARACTERS:
        message = f"{len(description)} characters; the limit is {_MAX_DESCRIPTION_CHARACTERS}"
        yield AuditHit("error", "frontmatter-description-too-long", message, *at_description)
    for fault in document.faults:
        yield AuditHit("warn", "frontmatter-invalid", str(fault), path, fault.line)
    for problem in fields.problems:
        yield AuditHit("warn", "frontmatter-invalid", problem.message, path, problem.line)


def _text(fields: Fields, key: str) -> str:
    try:
        return fields.text(key)
    except FormatError as error:
        fields.report(key, str(error))
        return ""


def _of_way(text: str, file: Path) -> Iterator[AuditHit]:
    """A way has no name, and its triggers say when it applies, so the daemon's checks stand in."""
    has_postcheck = file.with_name("postcheck.sh").exists()
    root = Root("project", "")
    for problem in parse_way(text, file.stem, root, str(file), has_postcheck=has_postcheck)[1]:
        level = "warn" if problem.is_warning else "error"
        yield AuditHit(level, "way-frontmatter", problem.message, problem.file, problem.line)
