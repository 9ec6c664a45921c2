"""Checks of a skill's or a way's folder that need no model."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from waysd.base.errors import FormatError
from waysd.base.reading import FileWatch
from waysd.base.text import decode
from waysd.corpus import frontmatter
from waysd.corpus.fields import Fields
from waysd.corpus.way_file import parse_way
from waysd.engine.way import Root
from waysd.testing.evals import guidance
from waysd.testing.evals.audit_scans import AuditHit, from_apm, hidden_unicode, suspicious_lines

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
