"""Our hooks as Claude Code will find them in its settings."""

import contextlib
import os
import shlex
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from hookclient import paths
from waysd.base.errors import UserError
from waysd.hosts.claude import entries
from waysd.hosts.claude.entries import Json
from waysd.hosts.claude.settings_file import ClaudeSettings
from waysd.setup.doctor import CheckResult, plugin

_INSTALL = "run `hookclient install`; if you load the plugin with --plugin-dir, give that here too"
_REBUILD = "in a checkout that has moved, delete .venv and run `make install`"


@dataclass(frozen=True)
class HookSource:
    """One settings file, lowest first."""

    path: Path
    install: str  # the command that writes our hooks there
    is_users: bool  # a project's file may have come with a clone


@dataclass(frozen=True)
class Handler:
    source: HookSource
    event: str
    command: str

    @property
    def program(self) -> tuple[str, ...]:
        """The interpreter and the script; empty if the command is not as we write it."""
        try:
            words = shlex.split(self.command)
        except ValueError:
            return ()
        is_whole = words[1:3] == ["-I", "-S"] and words[6:] == ["||", "true"]
        return (words[0], _expanded(words[3])) if is_whole else ()

    @property
    def is_this_installation(self) -> bool:
        return self.command in _commands(entries.our_hooks()).values()


def _expanded(script: str) -> str:
    """As the shell would: Python runs the first match."""
    environment, pattern, _ = script.partition(entries.IN_ANY_PYTHON)
    matches = Path(environment).glob(pattern[1:]) if pattern else ()
    return min(map(str, matches), default=script)


def sources(project: str, settings: Path | None) -> list[HookSource]:
    def install(option: str, path: Path | str) -> str:
        return shlex.join(["hookclient", "install", option, str(path)])

    shared = Path(project, ".claude/settings.json")
    found = [
        HookSource(Path(paths.claude_dir(), "settings.json"), "hookclient install", True),
        HookSource(shared, install("--settings", shared), False),
        HookSource(shared.with_name("settings.local.json"), install("--project", project), False),
        *([HookSource(settings, install("--settings", settings), True)] if settings else []),
    ]
    # In the home directory, the project's file is the user's.
    return [s for at, s in enumerate(found) if s.path not in (seen.path for seen in found[:at])]


def enabled_plugin(places: list[HookSource]) -> Path | None:
    enabled: Json = {}
    for source in places:
        with contextlib.suppress(UserError, OSError, TypeError, ValueError):  # see `examine`
            enabled.update(ClaudeSettings.read(source.path).content.get("enabledPlugins", {}))
    return plugin.enabled_folder(enabled)


def examine(
    places: list[HookSource], plugin_folder: Path | None = None
) -> tuple[list[CheckResult], list[Handler]]:
    findings: list[CheckResult] = []
    handlers: list[Handler] = []
    disabled_by = None
    for source in places:
        try:
            content = ClaudeSettings.read(source.path).content
        except (UserError, OSError) as error:
            why = f"{source.path} cannot be read: {error.__cause__ or error}"
            findings.append(CheckResult("hooks", "error", why, "mend that file"))
            continue
        if "disableAllHooks" in content:
            disabled_by = source.path if content["disableAllHooks"] else None
        others, ours = entries.take_out(content, entries.is_ours)
        handlers += (
            Handler(source, event, str(handler["command"]))
            for event, groups in ours.items()
            for group in groups
            for handler in group["hooks"]
        )
        if entries.take_out(others, entries.is_upstream)[1]:
            why = f"agent-ways has hooks in {source.path}; beside ours, ways arrive twice"
            findings.append(
                CheckResult("hooks", "warning", why, f"run `{source.install} --takeover`")
            )
        if ours:
            findings += _completeness(source, ours)
    if disabled_by:
        why = f"{disabled_by} sets disableAllHooks, so no hook runs"
        findings.append(CheckResult("hooks", "error", why, "remove that key"))
    if plugin_folder:
        installs = dict.fromkeys(handler.source.install for handler in handlers)
        uninstalls = [command.replace(" install", " uninstall", 1) for command in installs]
        findings += plugin.examine(plugin_folder, uninstalls)
    elif not handlers:
        why = "ours are not in " + " or ".join(str(source.path) for source in places)
        findings.append(CheckResult("hooks", "error", why, _INSTALL))
    return [*findings, *_duplicates(handlers), *_programs(handlers)], handlers


def _commands(hooks: Json) -> dict[str, str]:
    return {event: groups[0]["hooks"][0]["command"] for event, groups in hooks.items()}


def _completeness(source: HookSource, ours: Json) -> Iterator[CheckResult]:
    expected, remedy = entries.our_hooks(), f"run `{source.install}`"
    if missing := [event for event in expected if event not in ours]:
        yield CheckResult(
            "hooks", "error", f"{source.path} lacks ours for {', '.join(missing)}", remedy
        )
    elif changed := [
        event
        for event, (group,) in expected.items()
        if all(group.get("matcher") != found.get("matcher") for found in ours[event])
    ]:
        why = f"{source.path} names other tools than we do for {', '.join(changed)}"
        yield CheckResult("hooks", "warning", why, remedy)
    else:
        yield CheckResult("hooks", "ok", f"{len(expected)} events in {source.path}")


def _duplicates(handlers: list[Handler]) -> Iterator[CheckResult]:
    """Claude Code runs identical commands once, so only those that differ do harm."""
    twice = [h for h in handlers for o in handlers if h.event == o.event and h.command != o.command]
    places = list(dict.fromkeys(handler.source for handler in twice))
    if places:
        files = " and ".join(str(source.path) for source in places)
        remedy = " and ".join(f"`{source.install}`" for source in places)
        why = f"different copies of ours are in {files}, so calls are handled twice"
        yield CheckResult("hooks", "error", why, f"run {remedy}")


def _programs(handlers: list[Handler]) -> Iterator[CheckResult]:
    for handler in {(h.source, h.program): h for h in handlers}.values():
        where, remedy = handler.source.path, f"run `{handler.source.install}`"
        if not handler.program:
            yield CheckResult("interpreter", "warning", f"a command in {where} was edited", remedy)
            continue
        python, script = handler.program
        if not os.path.isfile(script):
            why = f"{script}, named in {where}, has gone: it was moved, upgraded or deleted"
            yield CheckResult("interpreter", "error", why, f"{remedy}; {_REBUILD}")
        elif not (os.path.isfile(python) and os.access(python, os.X_OK)):
            why = f"{python}, named in {where}, has gone or cannot be run"
            yield CheckResult("interpreter", "error", why, f"{remedy}; {_REBUILD}")
        elif (Path(python).parent, Path(script)) != (Path(sys.executable).parent, entries.SCRIPT):
            why = f"{where} runs another installation: {python} {script}"
            yield CheckResult("interpreter", "warning", why, f"to use this one, {remedy}")
        else:
            yield CheckResult("interpreter", "ok", python)
