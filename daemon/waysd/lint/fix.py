"""`lint --fix`. It adds lines and joins lines, and never takes away what the author wrote."""

import contextlib
import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from waysd.base import files
from waysd.base.errors import FormatError, UserError
from waysd.base.reading import FileWatch
from waysd.base.text import edited
from waysd.corpus import frontmatter
from waysd.corpus.fields import Fields
from waysd.corpus.frontmatter import Document
from waysd.corpus.scan import is_check
from waysd.corpus.way_file import KEYS, parse_way
from waysd.engine.way import DEFAULT_REFIRE, Root, Way
from waysd.lint.way_rules import has_section, lacks_refire
from waysd.matching.shell.programs import commands_in
from waysd.matching.shell.wrappers import innermost, program

_REGEX_KEYS = ("pattern", "commands", "files", "tool_name")
_GLOB_KEYS = ("path", "paths")
_BUILTINS = frozenset(
    """. : [ break cd command continue declare echo eval exec exit export false local printf pwd
    read readonly return set shift shopt source test trap true type unset wait""".split()  # noqa: SIM905
)
_FUNCTION = re.compile(r"^\s*(?:function\s+([\w-]+)|([\w-]+)\s*\(\))", re.MULTILINE)


@dataclass(frozen=True, slots=True)
class _Edit:
    start: int  # counted from 0
    end: int
    lines: list[str]
    what: str


@dataclass(frozen=True, slots=True)
class _Draft:
    path: str
    lines: list[str]
    document: Document
    way: Way | None
    watch: FileWatch

    @property
    def fields(self) -> Fields:
        return Fields(self.document.entries, self.path, lenient=True)

    def new_key(self, line: str, what: str) -> _Edit:
        closing = self.document.closing_line - 1
        return _Edit(closing, closing, [line], what)


def fix_file(path: str, watch: FileWatch) -> list[str]:
    """What was done. The file keeps its encoding and its line ends."""
    try:
        text = watch.read(path)
    except (OSError, FormatError):
        return []  # lint says why
    lines, done = text.removesuffix("\n").split("\n"), []
    is_ended = text.endswith("\n")
    for fixer in (_check_section, _anchor_section, _block_scalar, _refire, _requires):
        while (draft := _draft(path, lines, watch)) and (edit := fixer(draft)):
            is_ended |= edit.start == len(lines)
            lines[edit.start : edit.end] = edit.lines
            done.append(edit.what)
    if done:
        try:
            content = edited(Path(path).read_bytes(), "\n".join(lines) + "\n" * is_ended)
        except ValueError as error:
            raise UserError(f"{path} was left as it is: {error}") from None
        files.write_atomically(Path(path), content)
    return done


def _draft(path: str, lines: list[str], watch: FileWatch) -> _Draft | None:
    text = "\n".join([*lines, ""])
    with contextlib.suppress(FormatError):
        if (document := frontmatter.split(text)) and not document.faults:
            way, _ = parse_way(text, "", Root("extra", ""), path, has_postcheck=False)
            return _Draft(path, lines, document, way, watch)
    return None


def _check_section(draft: _Draft) -> _Edit | None:
    """Text under no `##` heading is taken to be the check."""
    if not is_check(draft.path) or has_section(draft.document.body, "check"):
        return None
    body = range(draft.document.closing_line, len(draft.lines))
    prose = (at for at in body if draft.lines[at].strip() and not draft.lines[at].startswith("# "))
    at = next(prose, len(draft.lines))
    if at < len(draft.lines) and draft.lines[at].startswith("## "):
        return _Edit(len(draft.lines), len(draft.lines), ["", "## check"], "added `## check`")
    return _Edit(at, at, ["## check", ""], "added `## check`")


def _anchor_section(draft: _Draft) -> _Edit | None:
    if not is_check(draft.path) or has_section(draft.document.body, "anchor"):
        return None
    body = range(draft.document.closing_line, len(draft.lines))
    at = next(at for at in body if has_section(draft.lines[at], "check"))
    return _Edit(at, at, ["## anchor", ""], "added `## anchor`")


def _block_scalar(draft: _Draft) -> _Edit | None:
    """Only where the one line is read exactly as the block was."""
    for key, entry in draft.document.entries.items() if draft.way and not draft.way.rule else ():
        if not entry.is_block_scalar or key not in KEYS:  # another tool may need the line breaks
            continue
        own = [at for at, line in enumerate(entry.continuation, 1) if re.match(r"\s+\S", line)]
        block = entry.continuation[: max(own, default=0)]
        meaning = _reader(key)(draft.fields)
        # Regexes and globs are read without their comments, which would be lost.
        if not meaning or any("#" in line for line in block if key in _REGEX_KEYS + _GLOB_KEYS):
            continue
        comment = entry.inline.removeprefix(entry.bare).strip()
        # Quotes are a last resort, as agent-ways would take them to be part of a regex.
        for value in (meaning, "'" + meaning.replace("'", "''") + "'"):
            entries, _ = frontmatter.read_entries([f"{key}: {value}"], 1)
            is_yaml = key in _REGEX_KEYS or value[0] == "'" or not re.search(r": |\s#", value)
            if is_yaml and _reader(key)(Fields(entries, draft.path, lenient=True)) == meaning:
                lines = [*filter(None, [comment]), f"{key}: {value}"]
                return _Edit(entry.line - 1, entry.line + len(block), lines, f"joined `{key}`")
    return None


def _reader(key: str) -> Callable[[Fields], str]:
    def read(fields: Fields) -> str:
        with contextlib.suppress(FormatError):
            if key in _REGEX_KEYS:
                return regex.source if (regex := fields.regex(key)) else ""
            return ", ".join(fields.glob_list(key)) if key in _GLOB_KEYS else fields.text(key)
        return ""

    return read


def _refire(draft: _Draft) -> _Edit | None:
    if not (draft.way and lacks_refire(draft.way, draft.fields)):
        return None
    return draft.new_key(f"refire: {DEFAULT_REFIRE}", "added `refire`")


def _requires(draft: _Draft) -> _Edit | None:
    if not (draft.way and draft.way.macro) or "requires" in draft.document.entries:
        return None
    script = draft.watch.read_or_report(draft.way.macro_script, [])
    if script is None:
        return None
    own = {name for names in _FUNCTION.findall(script) for name in names} | _BUILTINS
    run = {program(innermost(command.words)) for command in commands_in(script)} - own
    needed = [f"Bash({name}:*)" for name in sorted(run) if re.fullmatch(r"\w[\w.+-]*", name)]
    return draft.new_key(f"requires: {json.dumps(needed)}", "added `requires`")
