"""The text under test: a SKILL.md, or a way."""

import os
from dataclasses import dataclass
from pathlib import Path

from waysd.base.errors import MisuseError
from waysd.base.rows import read_text
from waysd.corpus.way_file import Parsed, parse_way
from waysd.engine.rendering import render
from waysd.engine.way import Root, Way
from waysd.lint.places import corpus_of
from waysd.workspace.settings.layers import installed_roots, read_settings

SKILL_FILE = "SKILL.md"


@dataclass(frozen=True, slots=True)
class Guidance:
    name: str
    path: Path
    text: str  # the whole of a SKILL.md; of a way, what the hook would inject
    has_macro: bool = False


def file_in(folder: Path) -> Path | None:
    """The folder's SKILL.md, or else its way."""
    for name in (SKILL_FILE, f"{folder.name}.md"):
        if os.path.isfile(folder / name):
            return folder / name
    others = (path for path in sorted(folder.glob("*.md")) if "." not in path.stem)
    return next((path for path in others if _holds_a_way(path)), None)


def _parse(text: str, name: str, path: Path) -> Parsed:
    return parse_way(text, name, Root("project", ""), str(path), has_postcheck=True)


def _can_fire(way: Way | None) -> bool:
    """Any Markdown file may have frontmatter. This is what tells a way from the rest."""
    if way is None:
        return False
    on_tools = way.commands or way.files or way.paths or way.tool_name
    return bool(way.alias or way.pattern or way.state_trigger or on_tools)


def _holds_a_way(path: Path) -> bool:
    try:
        return _can_fire(_parse(read_text(path), path.stem, path)[0])
    except MisuseError:
        return False


def read(path: Path, name: str) -> Guidance:
    text = read_text(path)
    if not text.strip():
        raise MisuseError(f"{path} is empty")
    if not path.name.startswith("SKILL"):  # a draft such as SKILL.v2.md is a skill too
        way, problems = _parse(text, name, path)
        if way is None and problems:
            cause = problems[0].message.removesuffix("; the file is ignored")
            raise MisuseError(f"{path}:{problems[0].line}: {cause}")
        if way and (_can_fire(way) or path.stem == path.parent.name):
            return _of_way(way)
    return Guidance(name, path, text)


def _of_way(way: Way) -> Guidance:
    if not (text := render(way)):
        raise MisuseError(f"{way.path} has no body to test")
    return Guidance(way.id, Path(way.path), text, has_macro=bool(way.macro))


def find(name: str, folders: list[Path], project: Path) -> Guidance:
    """By its path from one of the folders, or else by a way's id."""
    for folder in folders:
        place = Path(os.path.abspath(folder / os.path.expanduser(name)))
        if os.path.isfile(place):
            return read(place, place.parent.name if place.name == SKILL_FILE else place.stem)
        if os.path.isdir(place) and (path := file_in(place)):
            is_id = place.as_posix().endswith(f"/{name}")  # such as delivery/commits
            return read(path, name if is_id else place.name)
    settings = read_settings(str(project))
    in_order = installed_roots(str(project))
    if way := corpus_of(in_order, settings).ways.get(name):
        return _of_way(way)
    tried = " or ".join(dict.fromkeys(str(folder) for folder in folders))
    raise MisuseError(f"`{name}` is not a skill or a way in {tried}, nor an installed way's id")
