"""Skills, Claude rules, Cursor rules and Copilot instructions, read in place.

Only the keys named here are looked at, and nothing in these files is ever run.
"""

import os
import re
from collections.abc import Callable
from dataclasses import replace

from waysd.base.errors import FormatError, Problem
from waysd.corpus import frontmatter, tool_folders
from waysd.corpus.fields import Fields
from waysd.corpus.scan import Scan, Search, Yielded, plain_name
from waysd.engine.globs import Globs
from waysd.engine.way import Kind, Root, StateTrigger, Way, digest_of, printable, skill_key

IMPORTS = tool_folders.KINDS

_MAX_NUDGE_CHARACTERS = 600
_COPILOT_ALWAYS = "copilot-instructions.md"
_MEMORY_FILES = ("CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md")


def roots(search: Search) -> list[Root]:
    return [
        Root(kind, folder, "" if os.path.dirname(folder) == search.host_dir else search.project)
        for kind, folder in tool_folders.folders(search.project, search.host_dir)
    ]


def read(scan: Scan) -> None:
    kind = Kind(scan.root.name)
    ending, _ = _FORMATS[kind]
    for prefix, folder, names in scan.folders():
        for name in names:
            if kind is Kind.SKILL:
                if plain_name(name) == ending and prefix and "/" not in prefix:
                    _read(scan, prefix, f"{folder}/{name}")
            elif (plain := plain_name(name)).endswith(ending):
                own_id = f"{prefix}/{printable(plain).removesuffix(ending)}".lstrip("/")
                _read(scan, own_id, f"{folder}/{name}")
    if kind is Kind.COPILOT_INSTRUCTIONS:
        path = f"{os.path.dirname(scan.root.path)}/{_COPILOT_ALWAYS}"
        scan.watch.add(path)
        if os.path.exists(path) and not _claude_reads_it(scan, path):
            _read(scan, _COPILOT_ALWAYS.removesuffix(".md"), path)


def read_as_skill(path: str, way_id: str) -> tuple[Way | None, list[Problem]]:
    """One SKILL.md, or a command's file, wherever it lies."""
    scan = Scan(Root(Kind.SKILL, os.path.dirname(path)))
    _read(scan, way_id, path)
    return next((replace(way, id=way_id) for way in scan.ways), None), scan.problems


def _claude_reads_it(scan: Scan, path: str) -> bool:
    """People often import the file into CLAUDE.md, or link or copy one to the other."""
    project = os.path.dirname(os.path.dirname(path))
    if (own := scan.watch.read_or_report(path, [])) is None:
        return False
    memories = (scan.watch.read_or_report(f"{project}/{name}", []) for name in _MEMORY_FILES)
    imported = re.compile(rf"@[./]*\.github/{re.escape(_COPILOT_ALWAYS)}")
    return any(text and (own.strip() in text or imported.search(text)) for text in memories)


def _read(scan: Scan, own_id: str, path: str) -> None:
    if (text := scan.watch.read_or_report(path, scan.problems)) is not None:
        scan.load(path, text, lambda: _parse(text, own_id, scan.root, path))


def _parse(text: str, own_id: str, root: Root, path: str) -> Yielded:
    kind, real = Kind(root.name), printable(os.path.realpath(path))
    try:
        document = frontmatter.split(text) or frontmatter.Document({}, text.strip())
        fields = Fields(document.entries, path, lenient=True)
        fields.problems += [
            Problem(path, fault.line, f"{fault}; the line is skipped", is_warning=True)
            for fault in document.faults
        ]
        plain = Way(f"{kind}/{own_id}", root, path, digest_of(text), document.body)
        plain = replace(plain, kind=kind, loaded_as=real, scope=frozenset({"agent"}))
        way = _FORMATS[kind][1](fields, plain)
    except FormatError as error:
        return [], [Problem(path, error.line, f"{error}; the file is ignored")]
    return [way] if way else [], fields.problems


def _skill(fields: Fields, way: Way) -> Way | None:
    if fields.flag("disable-model-invocation"):
        return None
    name = way.id.rpartition("/")[2]
    paragraphs = (part for part in way.body.split("\n\n") if part.strip() and part[0] != "#")
    about = fields.text("description") or " ".join(next(paragraphs, "").split())
    summary = about[:_MAX_NUDGE_CHARACTERS]
    nudge = f'The skill "{name}" may fit this task. If it does, invoke it with the Skill tool.'
    return replace(
        _by_meaning(way, f"{about} {fields.text('when_to_use')}".strip()),
        paths=_narrow_globs(fields, "paths", bare_names_anywhere=True),
        nudge=f"{nudge}\nIts description: {summary}",
        loaded_as=skill_key(name),
    )


def _claude_rule(fields: Fields, way: Way) -> Way | None:
    """Claude Code always loads a rule that has no `paths`."""
    paths = _narrow_globs(fields, "paths", bare_names_anywhere=True)
    return replace(way, paths=paths) if paths else None


def _cursor_rule(fields: Fields, way: Way) -> Way | None:
    if fields.flag("alwaysapply"):
        return replace(way, state_trigger=StateTrigger.SESSION_START)
    return _by_path_or_meaning(fields, way, "globs", bare_names_anywhere=True)


def _copilot_instructions(fields: Fields, way: Way) -> Way | None:
    if way.path.endswith("/.github/" + _COPILOT_ALWAYS):
        return replace(way, state_trigger=StateTrigger.SESSION_START)
    return _by_path_or_meaning(fields, way, "applyto", bare_names_anywhere=False)


def _by_path_or_meaning(
    fields: Fields, way: Way, key: str, *, bare_names_anywhere: bool
) -> Way | None:
    if paths := _narrow_globs(fields, key, bare_names_anywhere=bare_names_anywhere):
        return replace(way, paths=paths)
    if about := fields.text("description"):
        return _by_meaning(way, about)
    if fields.glob_list(key) and not fields.problems:
        fields.report(key, "never fires: it covers every file, and has no `description` to match")
    return None


def _by_meaning(way: Way, description: str) -> Way:
    name = way.id.rpartition("/")[2]
    return replace(way, description=description, vocabulary=re.sub(r"[\W_]+", " ", name))


def _narrow_globs(fields: Fields, key: str, *, bare_names_anywhere: bool) -> Globs | None:
    """Less any glob that takes every file: as a trigger it would flood the session."""

    def compiled(listed: list[str]) -> Globs | None:
        return fields.globs(key, listed, bare_names_anywhere=bare_names_anywhere)

    narrow = [
        g for g in fields.glob_list(key) if (one := compiled([g])) and not one.takes_everything
    ]
    return compiled(narrow) if any(not glob.startswith("!") for glob in narrow) else None


_FORMATS: dict[Kind, tuple[str, Callable[[Fields, Way], Way | None]]] = {
    Kind.SKILL: ("SKILL.md", _skill),
    Kind.CLAUDE_RULE: (".md", _claude_rule),
    Kind.CURSOR_RULE: (".mdc", _cursor_rule),
    Kind.COPILOT_INSTRUCTIONS: (".instructions.md", _copilot_instructions),
}
