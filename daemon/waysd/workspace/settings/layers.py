"""Which settings files hold in a folder, and what they come to together."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from hookclient import paths
from waysd.base.errors import Problem
from waysd.base.project import Project, enclosing, identity, resolve, with_every_package
from waysd.base.reading import FileWatch
from waysd.corpus.roots import roots_for
from waysd.engine.settings import PRIVACY, Settings, merged
from waysd.engine.way import Root
from waysd.workspace.settings.reading import Layer, read_layer
from waysd.workspace.trust import Trust, trust_of


class SettingsFile(NamedTuple):
    path: str
    project: str = ""  # that it came with; empty for the user's own
    is_outer: bool = False  # of an enclosing folder, which has a say on privacy alone

    def read(self, *, trusted: bool) -> Layer:
        layer = read_layer(self.path, trusted=trusted, project=self.project)
        if not self.is_outer:
            return layer
        return replace(layer, values=_refusals(layer), problems=layer.doubts)


def user_file() -> str:
    return paths.config_home() + "/agent-ways/config.yaml"


def files_for(
    project: str | Project,
    claude_dir: str,
    around: Sequence[str] = (),
    watch: FileWatch | None = None,
) -> list[SettingsFile]:
    """Lowest first. The list stands until `watch` has changed.

    `around` are the session's folders, whose privacy holds wherever the work is.
    """
    if isinstance(project, str):
        around = (project, *around)
        project = resolve(project)
    config, watch = paths.config_home(), watch or FileWatch()
    # Where older installs of agent-ways keep theirs.
    own = [f"{claude_dir}/ways.json", *_named(config + "/ways", "config", watch)]
    own += _named(config + "/agent-ways", "config", watch)
    if os.path.lexists(targets := config + "/agent-ways/targets"):
        for key in (
            os.path.basename(claude_dir).lstrip("."),
            re.sub(r"[^A-Za-z0-9]", "-", claude_dir),
        ):
            own += _named(f"{targets}/{key}", "config", watch)
    found = [SettingsFile(path) for path in own]
    for folder in reversed(project.folders):
        for path in folder.both:  # a worktree's own file wins
            if named := [SettingsFile(it, path) for it in _named(path + "/.claude", "ways", watch)]:
                found += named
                break
    heard = {file.project for file in found}
    places = [*(folder.path for folder in project.folders), *around]
    for place in filter(None, places):
        watch.add(place)  # it may become another folder, or a worktree
    for path in enclosing(*places):
        if os.path.isfile(path + "/.git"):
            watch.add(path + "/.git")  # it names the main checkout
        if identity(path) not in heard:
            above = _named(path + "/.claude", "ways", watch)
            found += [SettingsFile(it, path, is_outer=True) for it in above]
    return found


def _named(folder: str, stem: str, watch: FileWatch) -> Iterator[str]:
    """The settings files in a folder."""
    watch.add(folder)
    try:
        names = os.listdir(folder)
    except PermissionError:  # reading will tell. Another person's folder above is no concern
        names = [stem + ".yaml"] if stem == "config" or os.access(folder, os.X_OK) else []
    except (OSError, ValueError):
        return
    yield from (f"{folder}/{name}" for name in paths.settings_among(names, stem))


def read_layers(project: str = "") -> list[Layer]:
    claude_dir = paths.claude_dir()
    return [
        file.read(trusted=not file.project or trust_of(file.project, claude_dir) is Trust.GRANTED)
        for file in files_for(project, claude_dir)
    ]


def read_settings(project: str = "") -> Settings:
    return combine(*read_layers(project))


def installed_roots(folder: str, *, imports: bool = False) -> list[Root]:
    """Those of the whole project, with every package's, for a command that needs no daemon."""
    layers, project = read_layers(folder), resolve(folder)
    settings = combine(*layers)
    if os.path.lexists(project.top + "/.git"):  # any other folder may be a whole disk
        project = with_every_package(project)
    return roots_for(
        project,
        paths.claude_dir(),
        bundled=settings.bundled,
        imports=settings.imports if imports else (),
        shared=shared_roots(layers)[0],
    )


def shared_roots(layers: Sequence[Layer]) -> tuple[list[Root], list[Problem]]:
    """What `roots` adds, highest first, and what it names in vain."""
    found, problems = [], []
    for layer in reversed(layers):
        for folder in layer.folders:
            if not layer.trusted and not folder.startswith(layer.project + "/"):
                cause = "is outside the project, and is not read until `ways trust` allows it"
            else:
                found.append(Root("project" if layer.project else "team", folder, layer.project))
                cause = "" if os.path.isdir(folder) else "is not a folder"
            if cause:
                line = layer.lines.get("roots", 1)
                problems.append(Problem(layer.path, line, f"`roots`: {folder} {cause}"))
    return found, problems


def combine(*layers: Layer, overrides: dict[str, Any] | None = None) -> Settings:
    """Later layers win, but the stricter privacy always does, and a stranger undoes no switch."""
    may_prune = not any(layer.doubts for layer in layers if layer.is_users)

    def of(chosen: list[Layer], kept: dict[str, Any]) -> Settings:
        values = merged(layer.values for layer in chosen)
        mine = merged(layer.values for layer in chosen if layer.is_users)
        values |= {key: mine.get(key, True) for key in PRIVACY if key in values}
        for layer in (layer for layer in chosen if not layer.is_users):
            values |= _refusals(layer)
        values = merged([values, kept, unstored, overrides or {}])
        return Settings.model_validate(values).qualified(may_prune=may_prune, users_own=None)

    # The user's interrupts may outlast a project's `enabled: false`, but not with their text.
    is_private = any(layer.doubts or (not layer.is_users and _refusals(layer)) for layer in layers)
    unstored = {"store_text": False} if is_private else {}
    own = of([layer for layer in layers if layer.trusted], {})
    if not any(layer.values for layer in layers if not layer.trusted):
        return own
    asked = of(list(layers), {})
    kept: dict[str, Any] = {key: False for key in ("subagents", "bundled") if not getattr(own, key)}
    for key in ("disabled_domains", "imports"):
        kept[key] = getattr(own, key) | getattr(asked, key)
    return of(list(layers), kept).qualified(may_prune=may_prune, users_own=own)


def _refusals(layer: Layer) -> dict[str, Any]:
    asked = Settings.model_validate(
        {key: layer.values[key] for key in PRIVACY & layer.values.keys()}
    )
    return {key: False for key in PRIVACY if not getattr(asked, key)}
