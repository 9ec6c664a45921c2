"""Every check, in an order that lets the probe start a daemon for the others to ask."""

import time
from collections.abc import Iterator
from pathlib import Path

from hookclient import __version__, paths
from waysd.base import daemon_client
from waysd.base.errors import UserError
from waysd.setup.doctor import CheckResult, daemon, hooks, plugin, probe, record, silences

_ORDER = ("hooks", "plugin", "interpreter", "daemon", "port", "model", "judge", "ways", "settings")
_INDEX_PATIENCE_SECONDS = 5


def run(
    project: str, folder: str, settings: Path | None, plugin_folder: Path | None
) -> list[CheckResult]:
    """For a session that is started in `folder`."""
    places = hooks.sources(folder, settings)
    plugins = hooks.enabled_plugins(places)
    plugin_folder = plugin_folder or plugin.ours_among(plugins)
    findings, handlers = hooks.examine(places, plugin_folder)
    if not plugin_folder:
        findings += hooks.reach(folder, handlers)
    findings += hooks.rivals([*(place.path for place in places), *plugin.hook_files(plugins)])
    findings += record.examine()  # first: a daemon that starts sets a damaged store aside
    environment, silence = hooks.environment(places), silences.in_force(project, folder)
    findings += silences.of_environment(environment)
    if silence.paused:
        remedy = "run `hookclient resume`, with the same --project as the pause"
        findings.append(CheckResult("settings", "warning", "all ways are paused here", remedy))
    is_silent_everywhere = silences.is_off(environment) or silences.in_force("").paused
    before = _health("")
    command = probe.command_to_try(handlers)
    if plugin_folder and not command:
        command = plugin.command_to_try(plugin_folder)
    if command is None:
        frame = CheckResult("frame", "skipped", "there is no hook of ours to send it through")
    elif daemon.is_outdated(before):
        frame = CheckResult("frame", "skipped", "the daemon is too old for it")
    elif is_silent_everywhere or before.get("enabled") is False:
        frame = CheckResult("frame", "skipped", "ways are switched off")
    else:
        frame = probe.send(f"export WAYS_OFF=0; {command}")  # the settings may undo the shell's

    report = _health(project)
    if report.get("enabled") is False:
        why = "`enabled: false` is in force here, so nothing is injected"
        files = f"{paths.config_home()}/agent-ways/config.yaml or {project}/.claude/ways.yaml"
        findings.append(CheckResult("settings", "warning", why, f"remove it from {files}"))
        if frame.level == "error" and _health("").get("enabled") is False:
            frame = CheckResult("frame", "skipped", "ways are switched off")
    findings += daemon.examine(report)
    if "corpus" in report and report["version"] == __version__:
        findings += silences.of_ways(project, report, silence.muted)
    return [*_tidied(findings), frame]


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
