"""Our hooks as Codex, Gemini CLI and Copilot CLI will find them."""

import os
import shlex
from collections.abc import Iterator
from pathlib import Path

from waysd.base.errors import UserError
from waysd.base.project import resolve
from waysd.hosts.claude import entries
from waysd.setup import consent
from waysd.setup.doctor import CheckResult, hooks
from waysd.setup.doctor.hooks import Handler, HookSource
from waysd.setup.handlers import command_of, each, take_out
from waysd.setup.hook_files import HookFile
from waysd.setup.settings_file import SettingsFile, holds_ours


def examine(
    host: HookFile, folder: str, settings: Path | None, *, is_required: bool
) -> tuple[list[CheckResult], list[Handler]]:
    """For a session that is started in `folder`."""
    findings: list[CheckResult] = []
    handlers: list[Handler] = []
    obstacles: list[consent.Obstacle] = []
    places = _sources(host, folder, settings)
    for source in places:
        try:
            file = SettingsFile.read(source.path, host)
        except (UserError, OSError) as error:
            if is_required or holds_ours(source.path, host):
                findings.append(hooks.unreadable(source, error))
            continue
        ours = take_out(file.content, entries.is_ours)[1]
        # A switch in Gemini's settings holds for the other file's hooks too.
        obstacles += consent.obstacles(host, file) if ours or host.merges_files else ()
        if ours:
            handlers += (Handler(source, event, command_of(it)) for event, _, it in each(ours))
            findings += _of_file(host, source, file)
    if handlers:
        findings += (CheckResult("hooks", "error", *obstacle) for obstacle in obstacles)
        findings += [*_doubled(host, handlers), *hooks.programs(handlers)]
    elif is_required or (host.is_here() and not findings):
        findings.append(hooks.absence(host, places, is_required=is_required))
    return findings, handlers


def _sources(host: HookFile, folder: str, settings: Path | None) -> list[HookSource]:
    folders = [folder] if host.merges_files else [resolve(folder).top, folder]
    own = [host.user_path, *filter(None, [settings])]
    found: dict[str, HookSource] = {}
    for path in (*own, *(Path(at, host.project_file) for at in folders)):
        install = shlex.join(["hookclient", "install", *host.options(path)])
        found.setdefault(os.path.realpath(path), HookSource(path, install, path in own, host))
    return [*found.values()]


def _of_file(host: HookFile, source: HookSource, file: SettingsFile) -> Iterator[CheckResult]:
    expected, remedy = host.our_hooks(), f"run `{source.install}`"
    ours = take_out(file.content, entries.is_ours)[1]
    if missing := [key for key in (*expected, *host.preamble) if key not in ours | file.content]:
        yield CheckResult("hooks", "error", f"{file.path} lacks {', '.join(missing)}", remedy)
    elif ours != expected:
        why = f"the hooks in {file.path} are not as this installation writes them"
        yield CheckResult("hooks", "warning", why, remedy)
    else:
        yield CheckResult("hooks", "ok", f"{len(expected)} events for {host.title} in {file.path}")
    project = None if source.is_users else host.project_of(file.path)
    if host.is_here() and consent.awaits_trust(host, file, project):
        why = f"{host.title} has no record that you trust the hooks in {file.path} as they are"
        yield CheckResult("trust", "warning", why, host.trust_step(file.path))


def _doubled(host: HookFile, handlers: list[Handler]) -> Iterator[CheckResult]:
    for event in dict.fromkeys(handler.event for handler in handlers):
        same = [handler for handler in handlers if handler.event == event]
        if len({it.command for it in same} if host.merges_files else same) > 1:
            places = [*dict.fromkeys(handler.source for handler in same)]
            files = " and ".join(str(source.path) for source in places)
            why = f"{host.title} starts two hooks of ours for each call, from {files}"
            verb = " uninstall" if len(places) > 1 else " install"
            remedy = f"run `{places[-1].install.replace(' install', verb, 1)}`"
            yield CheckResult("hooks", "warning", why, remedy)
            return
