"""What is audited: which rules, over which transcripts."""

import logging
import os
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path

from waysd.base import text
from waysd.base.errors import MisuseError, Problem, UserError
from waysd.base.project import resolve, with_every_package
from waysd.base.wording import full_id
from waysd.corpus.way_file import parse_way
from waysd.engine.evidence import Facts
from waysd.engine.rules.values import Rule
from waysd.engine.way import Root, Way
from waysd.history.replay.sessions import covers
from waysd.hosts import archives
from waysd.workspace.eligibility import Eligibility
from waysd.workspace.library import Library
from waysd.workspace.switches import Silence

_ANYONE = frozenset({"agent", "subagent", "teammate"})


@dataclass(frozen=True)
class Rules:
    project: str
    ways: list[Way]
    problems: list[Problem] = field(default_factory=list)
    is_draft: bool = False


def in_force(project: str, name: str | None = None) -> Rules:
    """Rules, and plain ways that interrupt, of the project and all its packages."""
    whole = resolve(project)
    if os.path.lexists(whole.top + "/.git"):  # any other folder may be a whole disk
        whole = with_every_package(whole)
    ways: dict[str, Way] = {}
    problems: list[Problem] = []
    logging.getLogger("waysd").addHandler(logging.NullHandler())  # no model is needed here
    with closing(Library()) as library:
        for folder in [folder.path for folder in reversed(whole.folders)] or [""]:
            workspace = library.workspace(folder)
            settings, problems = workspace.settings, problems + workspace.losses
            obstacle = Eligibility(settings, whole.top).obstacle
            for way in workspace.corpus.ways.values():
                stops = way.interrupt or way.id in settings.interrupt
                holds = way.rule or (stops and (way.commands or way.files or way.paths))
                if holds and not obstacle(way, Silence(), _ANYONE, Facts(), folder):
                    ways[way.path] = _as_rule(way)
    chosen = sorted(ways.values(), key=lambda way: way.id)
    if name is not None:
        wanted = full_id(name, {way.id for way in chosen})
        if not (chosen := [way for way in chosen if way.id == wanted]):
            raise MisuseError(f"{name} is not a rule in force, nor a way that interrupts")
    return Rules(whole.top, chosen, list(dict.fromkeys(problems)))


def draft(project: str, file: Path) -> Rules:
    """As if it were saved among the project's ways."""
    top, path = resolve(project).top, os.path.abspath(file)
    root = Root("project", os.path.dirname(path), top)
    source = text.decode(file.read_bytes())
    way, problems = parse_way(source, file.stem, root, path, has_postcheck=False)
    if faults := [problem for problem in problems if not problem.is_warning]:
        raise MisuseError("; ".join(f"{file}:{it.line}: {it.message}" for it in faults))
    if not (way and (way.rule or way.commands or way.files or way.paths)):
        raise MisuseError(f"{file} has no frontmatter that names a command, a file or a rule")
    return Rules(top, [_as_rule(way)], problems, is_draft=True)


def _as_rule(way: Way) -> Way:
    """A plain way is broken by any act that it would stop."""
    return replace(way, rule=way.rule or Rule())


def for_session(rules: Rules, began_in: str) -> list[Way]:
    """A transcript from elsewhere, such as a colleague's, is taken to be of this project."""
    if not began_in or covers(rules.project, began_in):
        return rules.ways
    top = resolve(began_in).top or began_in

    def moved(root: Root) -> Root:
        return replace(
            root, project=root.project and top + root.project.removeprefix(rules.project)
        )

    return [replace(way, root=moved(way.root)) for way in rules.ways]


def transcripts(project: str, places: Sequence[Path], session: str | None) -> list[Path]:
    """Oldest first. `session` is the start of an id, or `last`."""
    if session and session.endswith(".jsonl"):
        if not os.path.isfile(session):
            raise UserError(f"there is no transcript {session}")
        return [Path(session)]
    if places:
        listed = (archives.transcripts_in(at) if at.is_dir() else [at] for at in places)
        found = [Path(os.path.abspath(path)) for each in listed for path in each]
        where = f"in {', '.join(map(str, places))}"
    else:
        main, is_own = resolve(project).main, cache(covers)
        found = [path for path, opened in archives.every() if is_own(main, opened.cwd)]
        folders = ", ".join(str(archive.folder()) for archive in archives.ARCHIVES.values())
        where = f"of {main} in {folders}; name a file or a folder of them"
    found = sorted(set(found), key=lambda path: (path.stat().st_mtime, path))
    if not found:
        raise UserError(f"there is no transcript {where}")
    if session == "last":
        return found[-1:]
    if session and not (found := [p for p in found if archives.session_of(p).startswith(session)]):
        raise UserError(f"no transcript's session starts with {session}")
    return found
