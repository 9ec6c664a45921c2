"""Our hooks as Claude Code will find them in its settings."""

import contextlib
import os
import re
import shlex
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from hookclient import paths
from waysd.base.errors import UserError
from waysd.base.project import resolve
from waysd.hosts.claude import entries
from waysd.hosts.claude.entries import Json
from waysd.setup.doctor import CheckResult, plugin
from waysd.setup.handlers import command_of, each, take_out
from waysd.setup.hook_files import CLAUDE, HookFile
from waysd.setup.settings_file import SettingsFile

_IF_PLUGIN = "; if you load the plugin with --plugin-dir, give that here too"
_ENDING = re.compile(r"--deadline \S+( --host \w+( --event \w+)? 2>/dev/null)? \|\| true")
_PLUGINS = "CLAUDE_CODE_PLUGIN_CACHE_DIR"
_REBUILD = "in a checkout that has moved, delete .venv and run `make install`"


@dataclass(frozen=True)
class HookSource:
    """One settings file, lowest first."""

    path: Path
    install: str  # the command that writes our hooks there
    is_users: bool  # a project's file may have come with a clone
    host: HookFile = CLAUDE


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
            if words[:2] == ["/bin/sh", "-c"] and words[3:]:  # the shell that expands the glob
                words = [*shlex.split(words[2]), *words[3:]]
        except ValueError:
            return ()
        if words[:2] == ["command", "."] and words[3:4] == ["||"]:  # the test for skipping
            words = words[4:]
        if words[:2] == [entries.PERL, "-ft"] and "||" in words:
            words = words[words.index("||") + 1 :]
        is_whole = words[1:3] == ["-I", "-S"] and _ENDING.fullmatch(" ".join(words[4:]))
        return (words[0], _expanded(words[3])) if is_whole else ()

    @property
    def is_this_installation(self) -> bool:
        return any(self.command == command_of(it) for *_, it in each(self.source.host.our_hooks()))


@dataclass(frozen=True)
class Variable:
    value: str
    source: HookSource


Environment = dict[str, Variable]


def _expanded(script: str) -> str:
    """As the shell would: Python runs the first match."""
    environment, pattern, _ = script.partition(entries.IN_ANY_PYTHON)
    matches = Path(environment).glob(pattern[1:]) if pattern else ()
    return min(map(str, matches), default=script)


def sources(folder: str, settings: Path | None) -> list[HookSource]:
    """A session reads the files of its starting folder, and the main checkout's local one."""

    def install(option: str, path: Path | str) -> str:
        return shlex.join(["hookclient", "install", option, str(path)])

    shared, main = Path(folder, ".claude/settings.json"), resolve(folder).main
    found = [
        HookSource(Path(paths.claude_dir(), "settings.json"), "hookclient install", True),
        HookSource(shared, install("--settings", shared), False),
        *(
            HookSource(Path(at, ".claude/settings.local.json"), install("--project", at), False)
            for at in (folder, main if Path(main, ".git").exists() else folder)
        ),
        *([HookSource(settings, install("--settings", settings), True)] if settings else []),
    ]
    # In the home directory, the project's file is the user's.
    real = [os.path.realpath(source.path) for source in found]
    return [source for at, source in enumerate(found) if real[at] not in real[:at]]


def _content(path: Path) -> Json:
    with contextlib.suppress(UserError, OSError):  # `examine` reports it
        return SettingsFile.read(path).content
    return {}


def _mapping(source: HookSource, key: str) -> Json:
    found = _content(source.path).get(key)
    return found if isinstance(found, dict) else {}


def environment(places: list[HookSource]) -> Environment:
    """What the settings' `env` lays over the shell's variables."""
    return {
        name: Variable(str(value), source)
        for source in places
        for name, value in _mapping(source, "env").items()
    }


def enabled_plugins(places: list[HookSource]) -> list[tuple[str, Path]]:
    enabled = {key: on for at in places for key, on in _mapping(at, "enabledPlugins").items()}
    # The probe runs the plugin's script, so a clone must not choose where that is.
    root = environment([source for source in places if source.is_users]).get(_PLUGINS)
    return plugin.installed(enabled, root.value if root else paths.variable(_PLUGINS))


def reach(folder: str, handlers: list[Handler]) -> Iterator[CheckResult]:
    """Hooks in a repository's shared settings run only in sessions that start at its top."""
    project = resolve(folder)
    shared = Path(project.top, ".claude/settings.json")
    if any(h.source.is_users or h.source.path.resolve() != shared.resolve() for h in handlers):
        return
    if take_out(_content(shared), entries.is_ours)[1]:
        why = f"the hooks in {shared} do not run in a session that starts in a subfolder"
        remedy = f"run `hookclient install --project {shlex.quote(project.main)}`"
        yield CheckResult("hooks", "warning", why, remedy)


def rivals(files: list[Path]) -> Iterator[CheckResult]:
    """Subagents get their ways by a rewrite of the call, and only the last rewrite counts."""
    for path in files:
        others, _ = take_out(_content(path), entries.is_ours)
        others, _ = take_out(others, entries.is_upstream)
        if any(
            _takes_agent(str(group.get("matcher") or "*")) and not handler.get("async")
            for event, group, handler in each(take_out(others, lambda _: True)[1])
            if event == "PreToolUse"
        ):
            why = (
                f"{path} has another PreToolUse hook on Agent; if it rewrites the input, "
                "either its change or the subagent's ways are lost"
            )
            remedy = "if it returns `updatedInput`, narrow its matcher or set `subagents: false`"
            yield CheckResult("hooks", "warning", why, remedy)


def _takes_agent(matcher: str) -> bool:
    if re.fullmatch(r"[\w|, -]+", matcher):
        return not {"Agent", "Task"}.isdisjoint(re.split(r"[|, ]+", matcher))
    with contextlib.suppress(re.error):
        return matcher == "*" or any(re.search(matcher, name) for name in ("Agent", "Task"))
    return False


def examine(
    places: list[HookSource], plugin_folder: Path | None = None, *, is_required: bool = True
) -> tuple[list[CheckResult], list[Handler]]:
    findings: list[CheckResult] = []
    handlers: list[Handler] = []
    disabled_by = None
    for source in places:
        try:
            content = SettingsFile.read(source.path).content
        except (UserError, OSError) as error:
            findings.append(unreadable(source, error))
            continue
        if "disableAllHooks" in content:
            disabled_by = source.path if content["disableAllHooks"] else None
        others, ours = take_out(content, entries.is_ours)
        handlers += (
            Handler(source, event, command_of(handler)) for event, _, handler in each(ours)
        )
        if take_out(others, entries.is_upstream)[1]:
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
    elif not (handlers or is_required):
        return [absence(CLAUDE, places, is_required=False)] if CLAUDE.is_here() else [], []
    elif not handlers:
        findings.append(absence(CLAUDE, places, is_required=True))
    return [*findings, *_duplicates(handlers), *programs(handlers)], handlers


def unreadable(source: HookSource, error: Exception) -> CheckResult:
    why = f"{source.path} cannot be read: {error.__cause__ or error}"
    return CheckResult("hooks", "error", why, "mend that file")


def absence(host: HookFile, places: list[HookSource], *, is_required: bool) -> CheckResult:
    remedy = f"run `{places[0].install}`"
    if not is_required:
        return CheckResult("hooks", "skipped", f"{host.title} is here, and is not set up", remedy)
    why = "ours are not in " + " or ".join(str(source.path) for source in places)
    return CheckResult("hooks", "error", why, remedy + (_IF_PLUGIN if host is CLAUDE else ""))


def _completeness(source: HookSource, ours: Json) -> Iterator[CheckResult]:
    expected, remedy = entries.our_hooks(), f"run `{source.install}`"
    if missing := [event for event in expected if event not in ours]:
        yield CheckResult(
            "hooks", "error", f"{source.path} lacks ours for {', '.join(missing)}", remedy
        )
    elif not any(entries.FRONT in command_of(it) for *_, it in each(ours)):
        why = f"the hooks in {source.path} need renewing: they miss reads, and are slow"
        yield CheckResult("hooks", "warning", why, remedy)
    elif changed := [
        event
        for event, groups in expected.items()
        if {it.get("matcher") for it in groups}
        - {str(it.get("matcher")) for it in ours[event]}
        - {None}
    ]:
        why = f"{source.path} names other tools than we do for {', '.join(changed)}"
        yield CheckResult("hooks", "warning", why, remedy)
    else:
        yield CheckResult("hooks", "ok", f"{len(expected)} events in {source.path}")


def _duplicates(handlers: list[Handler]) -> Iterator[CheckResult]:
    """Claude Code runs identical commands once, so only those that differ do harm."""
    twice = [
        one
        for one in handlers
        for other in handlers
        if one.event == other.event and one.command != other.command
    ]
    places = list(dict.fromkeys(handler.source for handler in twice))
    if places:
        files = " and ".join(str(source.path) for source in places)
        remedy = " and ".join(f"`{source.install}`" for source in places)
        why = f"different copies of ours are in {files}, so calls are handled twice"
        yield CheckResult("hooks", "error", why, f"run {remedy}")


def programs(handlers: list[Handler]) -> Iterator[CheckResult]:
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
