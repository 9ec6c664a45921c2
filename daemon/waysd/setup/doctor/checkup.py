"""Every check, in an order that lets the probe start a daemon for the others to ask."""

import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from hookclient import __version__, paths
from waysd.base import daemon_client
from waysd.base.errors import UserError
from waysd.setup.doctor import (
    CheckResult,
    daemon,
    hooks,
    other_hosts,
    plugin,
    probe,
    record,
    silences,
)
from waysd.setup.hook_files import CLAUDE, HOOK_FILES, HookFile
from waysd.setup.settings_file import holds_ours

_ORDER = (
    "hooks",
    "trust",
    "plugin",
    "interpreter",
    "daemon",
    "port",
    "model",
    "judge",
    "ways",
    "settings",
)
_INDEX_PATIENCE_SECONDS = 5
_SWITCHED_OFF = CheckResult("frame", "skipped", "ways are switched off")


def run(
    project: str,
    folder: str,
    settings: Path | None,
    plugin_folder: Path | None,
    hosts: Sequence[HookFile] = (),
) -> list[CheckResult]:
    """For a session that is started in `folder`. With no `hosts`, for those that are set up."""
    findings: list[CheckResult] = []
    commands: dict[HookFile, str | None] = {}
    for host in hosts or HOOK_FILES.values():
        if host is not CLAUDE:
            own = settings if hosts else None
            found, handlers = other_hosts.examine(host, folder, own, is_required=bool(hosts))
            findings += found
            commands |= {host: probe.command_to_try(handlers)} if handlers else {}
    places = hooks.sources(folder, settings) if CLAUDE in hosts or not hosts else []
    if places:
        is_required = bool(hosts or not commands) or any(
            holds_ours(it.path, CLAUDE) for it in places
        )
        found, command = _of_claude(places, folder, plugin_folder, is_required=is_required)
        findings, commands = [*found, *findings], {CLAUDE: command} | commands
    findings += record.examine()  # first: a daemon that starts sets a damaged store aside
    environment, silence = hooks.environment(places), silences.in_force(project, folder)
    findings += silences.of_environment(environment)
    if silence.paused:
        remedy = "run `hookclient resume`, with the same --project as the pause"
        findings.append(CheckResult("settings", "warning", "all ways are paused here", remedy))
    is_silent_everywhere = silences.is_off(environment) or silences.in_force("").paused
    before = _health("")
    to_try = {host: command for host, command in commands.items() if command}
    if not to_try:
        frames = [CheckResult("frame", "skipped", "there is no hook of ours to send it through")]
    elif daemon.is_outdated(before):
        frames = [CheckResult("frame", "skipped", "the daemon is too old for it")]
    elif is_silent_everywhere or before.get("enabled") is False:
        frames = [_SWITCHED_OFF]
    else:  # the settings may undo the shell's WAYS_OFF
        frames = [probe.send(f"export WAYS_OFF=0; {it}", host) for host, it in to_try.items()]

    report = _health(project)
    if report.get("enabled") is False:
        why = "`enabled: false` is in force here, so nothing is injected"
        files = f"{paths.config_home()}/agent-ways/config.yaml or {project}/.claude/ways.yaml"
        findings.append(CheckResult("settings", "warning", why, f"remove it from {files}"))
        if any(it.level == "error" for it in frames) and _health("").get("enabled") is False:
            frames = [_SWITCHED_OFF]
    findings += daemon.examine(report)
    if "corpus" in report and report["version"] == __version__:
        findings += silences.of_ways(project, report, silence.muted)
    return [*_tidied(findings), *frames]


def _of_claude(
    places: list[hooks.HookSource], folder: str, plugin_folder: Path | None, *, is_required: bool
) -> tuple[list[CheckResult], str | None]:
    """With the command to try."""
    plugins = hooks.enabled_plugins(places)
    plugin_folder = plugin_folder or plugin.ours_among(plugins)
    findings, handlers = hooks.examine(places, plugin_folder, is_required=is_required)
    if not plugin_folder:
        findings += hooks.reach(folder, handlers)
    if handlers or plugin_folder or is_required:
        findings += hooks.rivals([*(place.path for place in places), *plugin.hook_files(plugins)])
    command = probe.command_to_try(handlers)
    return findings, command or (plugin.command_to_try(plugin_folder) if plugin_folder else None)


def _health(project: str) -> daemon_client.Health:
    give_up = time.monotonic() + _INDEX_PATIENCE_SECONDS
    try:
        while True:
            report = daemon_client.health(project, alone=True)
            is_building = project and report.get("index", {}).get("building")
            if not is_building or time.monotonic() > give_up:
                return report
            time.sleep(0.1)
    except (UserError, OSError) as error:
        remedy = "see to that, then run `hookclient start`"
        return {"reasons": [{"reason": str(error), "remedy": remedy}]}


def _tidied(findings: list[CheckResult]) -> Iterator[CheckResult]:
    """Grouped by check, without repeats, and with no `ok` for a file that has an error."""
    failed = {finding.check for finding in findings if finding.level == "error"} & {"log", "store"}
    for check in dict.fromkeys([*_ORDER, *(finding.check for finding in findings)]):
        for finding in dict.fromkeys(findings):
            if finding.check == check and not (finding.level == "ok" and check in failed):
                yield finding
