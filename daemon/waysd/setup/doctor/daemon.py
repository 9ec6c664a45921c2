"""What the daemon's health report means for the user."""

from collections.abc import Iterator

from hookclient import __version__, paths, wire
from waysd.base.daemon_client import Health
from waysd.base.wording import some
from waysd.hosts.known import title_of
from waysd.setup.doctor import CheckResult, Level

_MAX_WARNINGS = 8


def is_outdated(report: Health) -> bool:
    if "version" not in report:
        return False
    return wire.is_outdated({b"x-ways-version": report["version"].encode()}) or (
        "enabled" not in report  # from before probes, which it would record
    )


def examine(report: Health) -> Iterator[CheckResult]:
    for reason in report["reasons"]:
        # The next hook starts a daemon, and the probe says so if it cannot.
        level: Level = "warning" if report.get("status") == "stopped" else "error"
        yield CheckResult(reason.get("part", "daemon"), level, reason["reason"], reason["remedy"])
    if "corpus" not in report:
        for check in ("model", "ways"):
            yield CheckResult(check, "skipped", "needs the daemon")
        return
    running = f"process {report['pid']}, version {report['version']}"
    if is_outdated(report):
        why = f"{running}, is older than this client ({__version__})"
        yield CheckResult("daemon", "error", why, "run `hookclient stop`, then `hookclient start`")
    elif report["version"] != __version__:
        why = f"{running}, is newer than this client ({__version__})"
        yield CheckResult("daemon", "warning", why, "upgrade this installation")
    else:
        yield CheckResult("daemon", "ok", running)
    for name, when in report.get("hosts", {}).items():
        yield CheckResult("hooks", "ok", f"{title_of(name)} last called at {when}")
    if port := report.get("monitor_port"):
        yield CheckResult("port", "ok", f"http://127.0.0.1:{port}/health and /metrics")
    if all(reason.get("part") != "model" for reason in report["reasons"]):
        yield _model(report)
    yield from _ways(report)
    if (judge := report.get("judge")) and judge["state"] != "off":
        yield _judge(judge)
    for cause, count in report["ignored_payloads"].items():
        remedy = "if a supported agent sent them, upgrade; `hookclient stop` clears the count"
        yield CheckResult("daemon", "warning", f"{some(count, 'call')} ignored: {cause}", remedy)


def _model(report: Health) -> CheckResult:
    index = report["index"]
    names = " and ".join(
        model["name"] + (" (adapted)" if model.get("adapter") else "") for model in report["models"]
    )
    if index["complete"]:
        return CheckResult("model", "ok", f"{names}, and the index is complete")
    why = f"{names} has embedded {index['embedded']} of {index['total']} texts so far"
    return CheckResult("model", "warning", why, "`hookclient start` waits until it has finished")


def _judge(judge: Health) -> CheckResult:
    if judge["state"] == "ready":
        return CheckResult("judge", "ok", f"{judge['mode']} mode, with {judge['model']}")
    level: Level = "error" if judge["state"] == "broken" else "warning"
    why = f"it is {judge['state']} ({judge['reason']}), so matches are shown unjudged"
    return CheckResult("judge", level, why, "see `ways judge status` and `ways judge test`")


def _ways(report: Health) -> Iterator[CheckResult]:
    corpus = report["corpus"]
    if corpus["size"]:
        roots = (f"{root['ways']} from {root['path']}" for root in corpus["roots"] if root["ways"])
        yield CheckResult("ways", "ok", ", ".join(roots))
    else:
        folders = " or ".join(root["path"] for root in corpus["roots"])
        yield CheckResult("ways", "warning", "there are none", f"add one to {folders}")
    shown = {"error": corpus["errors"], "warning": corpus["warnings"][:_MAX_WARNINGS]}
    for level in ("error", "warning"):
        for problem in shown[level]:
            check = "settings" if _is_settings(problem["file"]) else "ways"
            why = f"{problem['file']}:{problem['line']}: {problem['message']}"
            yield CheckResult(check, level, why, "edit that line; no restart is needed")
    if more := len(corpus["warnings"]) - len(shown["warning"]):
        yield CheckResult(
            "ways", "warning", f"and {more} more", "`hookclient status --json` lists all"
        )


def _is_settings(file: str) -> bool:
    name = file.rpartition("/")[2]
    is_yaml = any(paths.settings_among([name], stem) for stem in ("config", "ways"))
    return is_yaml or name in ("ways.json", "switches.json")
