"""Skills, rules and instructions that Claude Code's own settings switch off, or leave to hookify.

A personal root is read once for all projects, so each scan only notes the settings that lie beside
it, and they are applied when a project's roots are merged.
"""

import json
import os
import sys
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace

from waysd.base.errors import Problem
from waysd.corpus.scan import Scan
from waysd.engine.globs import Globs
from waysd.engine.way import Kind, Root, Way

_MANAGED = (
    "/Library/Application Support/ClaudeCode" if sys.platform == "darwin" else "/etc/claude-code"
) + "/managed-settings.json"
_USER, _PROJECT, _LOCAL, _ORGANISATION = range(4)  # the later wins
_HIDDEN = ("off", "user-invocable-only")


@dataclass(frozen=True)
class _Switches:
    rank: int
    skills: dict[str, object]
    excluded: Globs | None
    hookify: dict[str, object] = field(default_factory=dict)  # by its name in each marketplace


def note(scan: Scan) -> None:
    folder = os.path.dirname(scan.root.path)
    if scan.root.project:
        folder += "/.claude" * (scan.root.name == Kind.SECTION)
        files = {_PROJECT: f"{folder}/settings.json", _LOCAL: f"{folder}/settings.local.json"}
    else:
        files = {_USER: f"{folder}/settings.json", _ORGANISATION: _MANAGED}
    for rank, path in files.items():
        scan.watch.add(path)
        if os.path.exists(path) and (text := scan.watch.read_or_report(path, [])):
            try:
                if switches := _parse(text, rank, Kind(scan.root.name)):
                    scan.load(path, switches, lambda: ([], []))
            except (ValueError, RecursionError) as error:
                message = f"what it switches off in `{scan.root.name}` is not known: {error}"
                scan.problems.append(Problem(path, getattr(error, "lineno", 1), message, True))


def heeded(
    ways: list[Way],
    scans: Sequence[Scan],
    strangers: Collection[Root],
    guarded: Callable[[str], bool],
) -> list[Way]:
    """What is left of one root's ways. No stranger has a say in the user's `guarded` ones."""
    if not ways or ways[0].kind not in (Kind.SKILL, Kind.CLAUDE_RULE, Kind.SECTION):
        return ways
    noted = [
        (loaded.texts, scan.root in strangers)
        for scan in reversed(scans)
        for loaded in scan.files.values()
        if isinstance(loaded.texts, _Switches)
    ]
    noted.sort(key=lambda pair: pair[0].rank)
    everyones, users = [s for s, _ in noted], [s for s, is_stranger in noted if not is_stranger]
    left = (_as_set(w, users if guarded(w.id) and not w.root.project else everyones) for w in ways)
    return [way for way in left if way]


def hookify_enabled_in(scans: Sequence[Scan]) -> str:
    """The settings file that has that plugin on, if one does."""
    noted = [
        (path, loaded.texts)
        for scan in reversed(scans)
        if scan.root.name == Kind.HOOKIFY
        for path, loaded in scan.files.items()
        if isinstance(loaded.texts, _Switches)
    ]
    noted.sort(key=lambda pair: pair[1].rank)
    last = {name: path if on else "" for path, each in noted for name, on in each.hookify.items()}
    return next(filter(None, last.values()), "")


def _as_set(way: Way, switches: list[_Switches]) -> Way | None:
    if way.kind is not Kind.SKILL:
        paths = [path.lstrip("/") for path in (way.path, way.loaded_as)]
        found = (s.excluded.specificity(path) for s in switches if s.excluded for path in paths)
        return way if all(each is None for each in found) else None
    names = (way.skill_name, way.id.rpartition("/")[2])
    state = ["on", *(s.skills[name] for s in switches for name in names if name in s.skills)][-1]
    if state == "name-only":
        return replace(way, nudge=way.nudge.partition("\n")[0])
    return None if state in _HIDDEN else way


def _parse(text: str, rank: int, kind: Kind) -> _Switches | None:
    settings = json.loads(text.strip() or "{}")
    if not isinstance(settings, dict):
        raise ValueError("it must hold an object")
    if kind is Kind.HOOKIFY:
        if not isinstance(plugins := settings.get("enabledPlugins") or {}, dict):
            raise ValueError("`enabledPlugins` must be an object")
        named = {name: on for name, on in plugins.items() if name.partition("@")[0] == kind}
        return _Switches(rank, {}, None, named) if named else None
    if kind is Kind.SKILL:
        if not isinstance(skills := settings.get("skillOverrides") or {}, dict):
            raise ValueError("`skillOverrides` must be an object")
        return _Switches(rank, skills, None) if skills else None
    globs = settings.get("claudeMdExcludes") or []
    if not isinstance(globs, list) or not all(isinstance(glob, str) for glob in globs):
        raise ValueError("`claudeMdExcludes` must be a list of globs")
    # They are matched on absolute paths, in which a space is only a space.
    whole = [glob.replace(" ", "[ ]") for glob in globs if glob.startswith(("/", "**"))]
    return _Switches(rank, {}, Globs(whole, bare_names_anywhere=False)) if whole else None
