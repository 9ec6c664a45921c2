"""Skills, Claude rules, Cursor rules and Copilot instructions, read in place.

Only the keys named here are looked at, and nothing in these files is ever run.
"""

import os
import re
from collections.abc import Callable
from dataclasses import replace

from waysd.base.errors import FormatError, Problem
from waysd.corpus import frontmatter, host_switches, tool_folders
from waysd.corpus.fields import Fields
from waysd.corpus.scan import Scan, Search, Yielded, plain_name
from waysd.engine.globs import ClaudeGlobs, CopilotGlobs, Globs
from waysd.engine.way import Kind, Root, StateTrigger, Way, digest_of, printable, skill_key

IMPORTS = tool_folders.KINDS

_MAX_NUDGE_CHARACTERS = 600
_COPILOT_ALWAYS = "copilot-instructions.md"
_MEMORY_FILES = ("CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md")
_FENCE_OR_COMMENT = re.compile(r"^[ \t]*(`{3,}(?=[^`\n]*$)|~{3,})|^ {0,3}<!--", re.MULTILINE)


def roots(search: Search) -> list[Root]:
    return [
        Root(kind, folder, "" if os.path.dirname(folder) == search.host_dir else search.project)
        for kind, folder in tool_folders.folders(search.project, search.host_dir)
    ]


def read(scan: Scan) -> None:
    kind = Kind(scan.root.name)
    if kind in (Kind.SKILL, Kind.CLAUDE_RULE):
        host_switches.note(scan)
    scan.read_folders(_read_folder)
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


def _read_folder(scan: Scan, prefix: str, folder: str, names: list[str]) -> None:
    kind = Kind(scan.root.name)
    ending, _ = _FORMATS[kind]
    for name in names:
        path, plain = f"{folder}/{name}", printable(plain_name(name))
        if cause := _why_skipped(kind, prefix, plain):
            scan.problems.append(Problem(path, 1, f"not read: {cause}", is_warning=True))
        elif kind is Kind.SKILL and plain == ending:
            _read(scan, prefix, path)
        elif kind is not Kind.SKILL and plain.endswith(ending):
            _read(scan, f"{prefix}/{plain.removesuffix(ending)}".lstrip("/"), path)


def _why_skipped(kind: Kind, folder_id: str, name: str) -> str:
    """For a file that looks like guidance, but that its own tool would not find."""
    ending, _ = _FORMATS[kind]
    if not name.endswith((".md", ".mdc")) or name.lower() == "readme.md":
        return ""
    if kind is not Kind.SKILL:
        return "" if name.endswith(ending) else f"the name must end in `{ending}`"
    is_placed = name == ending and folder_id and "/" not in folder_id
    is_meant = name.lower() == ending.lower() or not folder_id
    return f"a skill must be `skills/<name>/{ending}`" if is_meant and not is_placed else ""


def _without_comments(body: str) -> str:
    """An HTML comment that opens a line is a note for people, unless it is in a code block."""
    kept, start, at, fence = [], 0, 0, ""
    while found := _FENCE_OR_COMMENT.search(body, at):
        at = found.end()
        if found[1]:
            fence = "" if fence and found[1].startswith(fence) else fence or found[1]
        elif not fence:
            if (end := body.find("-->", at - 2)) < 0:
                break
            kept.append(body[start : found.start()])
            start = at = end + 3 + body.startswith("\n", end + 3)
    return "".join([*kept, body[start:]]).lstrip("\n").rstrip()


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
        plain = Way(
            f"{kind}/{own_id}", root, path, digest_of(text), _without_comments(document.body)
        )
        plain = replace(plain, kind=kind, loaded_as=real, scope=frozenset({"agent"}))
        way = _FORMATS[kind][1](fields, replace(plain, covers=fields.names("covers")))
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
    about = f"{about} {fields.text('when_to_use')}".strip()
    paths = _globs(fields, "paths", ClaudeGlobs)
    if paths and paths.takes_everything:  # that only says that the skill is always on offer
        paths = None
    if not (about or paths):
        fields.report("description", "never fires: it has no `description`")
    return replace(
        _by_meaning(way, about),
        paths=paths,
        skill_name=fields.text("name"),
        nudge=f"{nudge}\nIts description: {summary}",
        loaded_as=skill_key(name),
    )


def _claude_rule(fields: Fields, way: Way) -> Way | None:
    """Claude Code always loads a rule that has no `paths`, or only `**`. Others are sent it."""
    if all(glob in ("**", "**/**") for glob in fields.glob_list("paths")):
        if fields.is_set("globs"):
            fields.report("globs", "Claude Code ignores `globs` and always loads this; use `paths`")
        return replace(way, state_trigger=StateTrigger.SESSION_START)
    paths = _globs(fields, "paths", ClaudeGlobs)
    return replace(way, paths=paths) if paths else None


def _cursor_rule(fields: Fields, way: Way) -> Way | None:
    if fields.flag("alwaysapply"):
        return replace(way, state_trigger=StateTrigger.SESSION_START)
    paths = _globs(fields, "globs", Globs)
    return _by_path_or_meaning(fields, way, paths, "`alwaysApply: true`, `globs`")


def _copilot_instructions(fields: Fields, way: Way) -> Way | None:
    paths = _globs(fields, "applyto", CopilotGlobs)
    is_for_all = paths and paths.takes_everything and not paths.excludes
    if is_for_all or way.path.endswith("/.github/" + _COPILOT_ALWAYS):
        return replace(way, state_trigger=StateTrigger.SESSION_START)
    return _by_path_or_meaning(fields, way, paths, "`applyTo`")


def _by_path_or_meaning(fields: Fields, way: Way, paths: Globs | None, keys: str) -> Way | None:
    if paths and not paths.takes_everything:
        return replace(way, paths=paths)
    # Globs that take every file say nothing of the subject, so a prompt may bring it sooner.
    if about := fields.text("description"):
        return replace(_by_meaning(way, about), paths=paths)
    if paths:
        return replace(way, paths=paths)
    fields.report("description", f"never fires: it needs {keys} or a `description`")
    return None


def _by_meaning(way: Way, description: str) -> Way:
    name = way.id.rpartition("/")[2]
    return replace(way, description=description, vocabulary=re.sub(r"[\W_]+", " ", name))


def _globs(fields: Fields, key: str, dialect: type[Globs]) -> Globs | None:
    """One with an unclosed brace does not cost the others."""
    listed, globs = fields.glob_list(key), None
    closed = [glob for glob in listed if glob.count("{") <= glob.count("}")]
    if len(closed) < len(listed):
        fields.report(key, f"a glob in `{key}` has an unclosed brace", is_warning=False)
    try:
        globs = dialect(closed) if closed else None
    except ValueError as error:
        fields.report(key, f"`{key}` never matches: {error}", is_warning=False)
    for fault in globs.faults if globs else ():
        fields.report(key, fault)
    return globs


_FORMATS: dict[Kind, tuple[str, Callable[[Fields, Way], Way | None]]] = {
    Kind.SKILL: ("SKILL.md", _skill),
    Kind.CLAUDE_RULE: (".md", _claude_rule),
    Kind.CURSOR_RULE: (".mdc", _cursor_rule),
    Kind.COPILOT_INSTRUCTIONS: (".instructions.md", _copilot_instructions),
}
