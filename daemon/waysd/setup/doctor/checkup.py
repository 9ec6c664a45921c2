"""Every check, in an order that lets the probe start a daemon for the others to ask."""

import os
import time
from collections.abc import Iterator
from pathlib import Path

from hookclient import paths
from waysd.base import daemon_client
from waysd.base.errors import UserError
from waysd.setup.doctor import CheckResult, daemon, hooks, plugin, probe, record
from waysd.workspace import switches
from waysd.workspace.switches import EVERYWHERE

_ORDER = ("hooks", "plugin", "interpreter", "daemon", "port", "model", "judge", "ways", "settings")
_INDEX_PATIENCE_SECONDS = 5


def run(project: str, settings: Path | None, plugin_folder: Path | None) -> list[CheckResult]:
    places = hooks.sources(project, settings)
    plugin_folder = plugin_folder or hooks.enabled_plugin(places)
    findings, handlers = hooks.examine(places, plugin_folder)
    findings += record.examine()  # first: a daemon that starts sets a damaged store aside
    silences, is_silent_everywhere = _silences(project)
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
        frame = probe.send(command)

    report = _health(project)
    if report.get("enabled") is False:
        why = "`enabled: false` is in force here, so nothing is injected"
        files = f"{paths.config_home()}/agent-ways/config.yaml or {project}/.claude/ways.yaml"
        silences.append(CheckResult("settings", "warning", why, f"remove it from {files}"))
        if frame.level == "error" and _health("").get("enabled") is False:
            frame = CheckResult("frame", "skipped", "ways are switched off")
    findings += [*daemon.examine(report), *silences]
    return [*_tidied(findings), frame]


def _health(project: str) -> daemon_client.Health:
    give_up = time.monotonic() + _INDEX_PATIENCE_SECONDS
    try:
        while True:
            report = daemon_client.health(project)
            is_building = project and report.get("index", {}).get("building")
            if not is_building or time.monotonic() > give_up:
                return report
            time.sleep(0.1)
    except (UserError, OSError) as error:
        remedy = "see to that, then run `hookclient start`"
        return {"reasons": [{"reason": str(error), "remedy": remedy}]}


def _silences(project: str) -> tuple[list[CheckResult], bool]:
    """What keeps every way from this project, and whether it would stop the probe too."""
    found = []
    if is_off := paths.variable("WAYS_OFF") not in ("", "0"):
        why = "WAYS_OFF is set, so a session started from this shell gets no ways"
        found.append(CheckResult("settings", "warning", why, "unset it"))
    try:
        silenced = switches.load()
    except (UserError, OSError):
        return found, is_off  # the daemon's report names the file
    if silenced.in_force(os.path.realpath(project)).paused:
        remedy = "run `hookclient resume`, with the same --project as the pause"
        found.append(CheckResult("settings", "warning", "all ways are paused here", remedy))
    return found, is_off or silenced.places.get(EVERYWHERE, switches.Silence()).paused


def _tidied(findings: list[CheckResult]) -> Iterator[CheckResult]:
    """Grouped by check, without repeats, and with no `ok` for a file that has an error."""
    failed = {finding.check for finding in findings if finding.level == "error"} & {"log", "store"}
    for check in dict.fromkeys([*_ORDER, *(finding.check for finding in findings)]):
        for finding in dict.fromkeys(findings):
            if finding.check == check and not (finding.level == "ok" and check in failed):
                yield finding
