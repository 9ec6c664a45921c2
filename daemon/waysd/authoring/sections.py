"""The sections of a project's CLAUDE.md for people to see, and to make into ways or rules."""

import difflib
import logging
import os
import re
import subprocess
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path

from waysd.authoring.suggest import terms
from waysd.base import files
from waysd.base.errors import MisuseError, UserError
from waysd.base.wording import full_id
from waysd.corpus.way_file import parse_way
from waysd.corpus.way_folders import project_root
from waysd.engine.rendering import estimated_tokens
from waysd.engine.way import Kind, Section, Way
from waysd.matching.guidance.cues import Cues, cues_of
from waysd.matching.guidance.repository import Repository
from waysd.workspace.library import Library
from waysd.workspace.settings.layers import read_settings
from waysd.workspace.variant import SECTIONS

_VOCABULARY_WORDS = 15
_REGEX_SIGNS = re.compile(r"[\\.^$*+?()[\]{}|]")


@dataclass(frozen=True)
class Listed:
    id: str
    file: str
    first_line: int
    last_line: int
    headings: tuple[str, ...]
    folder: str
    is_overview: bool
    tokens: int
    triggers: dict[str, list[str]]  # paths, commands and identifiers
    missing: dict[str, list[str]]  # named, and not in the repository
    text: str


@dataclass(frozen=True)
class Survey:
    project: str
    is_on: bool  # the import
    sections: list[Listed]
    problems: list[str]  # of reading the files


def survey(project: str, name: str | None = None) -> Survey:
    """Whether or not the import is on."""
    logging.getLogger("waysd").addHandler(logging.NullHandler())  # no model is needed here
    with closing(Library()) as library:
        workspace = library.workspace(project, variant=SECTIONS)
    top, ways = workspace.place.project, workspace.corpus.ways
    scans = [scan for scan in workspace.scans if scan.root.name == Kind.SECTION]
    problems = [f"{it.file}:{it.line}: {it.message}" for scan in scans for it in scan.problems]
    found = {way.id: (way, way.section) for way in ways.values() if way.section}
    replaced = {way.replaces: way.path for way in ways.values() if way.replaces}
    if not (found or replaced):
        raise UserError("; ".join(problems) or f"{top} has no CLAUDE.md or AGENTS.md with any text")
    if name is not None:
        wanted = full_id(name, found.keys() | replaced.keys())
        if wanted in replaced:
            raise UserError(f"{replaced[wanted]} replaces {wanted}; remove it to have that back")
        if wanted not in found:
            close = difflib.get_close_matches(f"{Kind.SECTION}/{name}", found, n=1, cutoff=0.8)
            hint = f"did you mean `{close[0]}`?" if close else "`ways sections` lists them"
            raise MisuseError(f"there is no section `{name}`; {hint}")
        found = {wanted: found[wanted]}
    repository = Repository(top)
    listed = [_listed(way, section, repository, top) for way, section in found.values()]
    listed.sort(key=lambda it: (it.folder, it.file, it.first_line))
    return Survey(top, Kind.SECTION in read_settings(project).imports, listed, problems)


def _listed(way: Way, section: Section, repository: Repository, top: str) -> Listed:
    found, missing = repository.checked(cues_of(way.body), folder=section.folder)
    missing = replace(missing, paths=missing.paths - _ignored(missing.paths, top, section.folder))
    return Listed(
        *(way.id, section.file, section.first_line, section.last_line),
        *(section.headings, section.folder, section.is_overview),
        tokens=estimated_tokens(way.body),
        triggers={kind: [] if section.is_overview else it for kind, it in _by_kind(found).items()},
        missing=_by_kind(missing),
        text=way.body,
    )


def _ignored(paths: frozenset[str], top: str, folder: str) -> set[str]:
    """What git ignores is made by a build or a run, so its absence says nothing."""
    inside = [path for path in paths if ".." not in path.split("/")]
    if not (inside and os.path.lexists(top + "/.git")):
        return set()
    # With a slash, a pattern for folders matches too.
    asked = "".join(f"{path}\0{path}/\0" for path in inside).encode()
    place = os.path.join(top, folder)
    command = ["git", "-c", "core.fsmonitor=", "-C", place, "check-ignore", "--stdin", "-z"]
    said = subprocess.run(command, input=asked, capture_output=True).stdout
    return {path.rstrip("/") for path in said.decode().split("\0")}


def _by_kind(cues: Cues) -> dict[str, list[str]]:
    return {kind: sorted(getattr(cues, kind)) for kind in ("paths", "commands", "identifiers")}


def write_way(top: str, section: Listed) -> Path:
    words = [term.word for term in terms(section.text)[:_VOCABULARY_WORDS]]
    triggers = {"paths": _globs(top, section), "commands": _regex(section)}
    return _write(top, "ways", section, {"vocabulary": " ".join(words), **triggers})


def write_draft(top: str, section: Listed) -> Path:
    """Outside the project's ways, as prose does not say for certain what a breach is."""
    paths, commands = _globs(top, section), _regex(section)
    if not (paths or commands):
        raise UserError(
            f"{section.id} names no path or command for a rule to watch; "
            "use `--make way`, or ask Claude with /ways-rule"
        )
    due = {"paths": paths or "**", "run": commands, "before": "^git commit( |$)"}
    return _write(top, "drafts", section, due if commands else {"paths": paths, "existing": "true"})


def _globs(top: str, section: Listed) -> str:
    """Guidance names a path from its own folder, from the top, or by any part of it."""

    def glob(path: str) -> str:
        whole = (os.path.join(at, path) for at in (section.folder, ""))
        anywhere = os.path.join(section.folder, "**", path)
        return next((it for it in whole if os.path.lexists(f"{top}/{it}")), anywhere)

    return ", ".join(map(glob, section.triggers["paths"])) or section.folder


def _regex(section: Listed) -> str:
    commands = [_REGEX_SIGNS.sub(r"\\\g<0>", it) for it in section.triggers["commands"]]
    if " run " in section.text:  # a cue leaves out the `run` of `npm run lint`
        commands = [it.replace(" ", "( run)? ") for it in commands]
    return f"^({'|'.join(commands)})( |$)" if commands else ""


def _write(top: str, place: str, section: Listed, keys: dict[str, str]) -> Path:
    name = re.sub(r"[^\w-]+", "-", section.id.partition("/")[2]).strip("-") or "guidance"
    path, root = Path(top, ".claude", place, name, f"{name}.md"), project_root(top)
    for folder in (path.parent, Path(root.path, name)):
        if os.path.lexists(folder):
            raise UserError(f"{folder} is there already, and was left as it is")
    description = ": ".join(section.headings[-2:]) or name.replace("-", " ")
    keys = {"description": description, **keys, "replaces": section.id}
    quoted = {key: value.replace("'", "''") for key, value in keys.items() if value}
    head = "".join(f"{key}: '{value}'\n" for key, value in quoted.items())
    text = f"---\n{head}---\n{section.text.strip()}\n"
    way, problems = parse_way(text, name, root, str(path), has_postcheck=False)
    if way is None:
        raise UserError(f"{section.id} does not make a way: {problems[0].message}")
    files.write_atomically(path, text.encode(), private=False)
    return path
