"""`start`, `stop`, `serve`, `hook` and `status`."""

from typing import Annotated

import typer

from hookclient import paths
from hookclient.hook import DEFAULT_DEADLINE, run_and_exit
from waysd.base import daemon_client
from waysd.base.daemon_client import Health
from waysd.base.errors import UserError
from waysd.base.project import resolve
from waysd.base.terminal import print_json, say
from waysd.cli.options import JsonOption, current_project
from waysd.cli.silence import describe
from waysd.setup import control
from waysd.workspace import switches

_MOST_LISTED = {"error": 50, "warning": 8}
_COLOURS = {"ok": "bold green", "starting": "bold yellow"}
# 2 stays misuse, and 3 is what init scripts give for "not running".
_PROBE_EXITS = {"ok": 0, "degraded": 1, "stopped": 3, "unresponsive": 4, "starting": 5}


def start(as_json: JsonOption = False) -> None:
    """Start the daemon, and return once its index is complete."""
    _finish(control.start(current_project()), as_json)


def stop() -> None:
    """Stop the daemon. The next hook starts another; `pause` is for silence."""
    say("The daemon has stopped." if control.stop() else "No daemon is running.")


def serve() -> None:
    """Run the daemon in the foreground, until it is interrupted."""
    from waysd.server import lifecycle

    if not lifecycle.serve(stay=True):
        raise UserError("a daemon is running already; `hookclient stop` ends it")


def hook(
    deadline: Annotated[float, typer.Option(help="In seconds.")] = DEFAULT_DEADLINE,
    host: Annotated[str, typer.Option(help="The agent that it is installed for.")] = "",
    event: Annotated[str, typer.Option(help="For an agent whose payloads name none.")] = "",
) -> None:
    """The hook itself: a payload on stdin, the reply on stdout. Quickest as `hookclient hook`."""
    run_and_exit(["--deadline", str(deadline), "--host", host, "--event", event])


def status(
    probe: Annotated[
        bool,
        typer.Option(
            "--probe",
            help="One line, and exit 0 ok, 1 degraded, 3 stopped, 4 unresponsive, 5 starting.",
        ),
    ] = False,
    timeout: Annotated[
        float, typer.Option(min=0.01, max=600, help="Seconds to wait for an answer.")
    ] = 5.0,
    as_json: JsonOption = False,
) -> None:
    """Show the daemon's health, without starting one. Exits 1 unless it is ok."""
    report = daemon_client.health("" if probe else current_project(), timeout)
    if not probe:
        _finish(report, as_json)
        return
    if as_json:
        print_json(report)
    else:
        reasons = "; ".join(entry["reason"] for entry in report["reasons"])
        say(report["status"], f": {reasons}" if reasons else "")
    raise typer.Exit(_PROBE_EXITS.get(report["status"], 1))


def _finish(report: Health, as_json: bool) -> None:
    try:
        silenced = switches.load()
    except (UserError, OSError):
        silenced = switches.Switches()  # the daemon's report names the file
    project = resolve(current_project())
    packages = [package.path for package in project.packages]
    if as_json:
        resolved = {"top": project.top, "main": project.main, "packages": packages}
        print_json(report | {"switches": silenced.as_json(), "project": resolved})
    else:
        _print_report(report)
        of_main = f", a worktree of {project.main}" if project.main != project.top else ""
        _row("project", project.top + of_main)
        for package in packages:
            _row("package", package)
        for line in describe(silenced):
            _row("silent", line)
    if report["status"] != "ok":
        raise typer.Exit(1)


def _row(label: str, text: str, style: str = "dim") -> None:
    say((f"  {label:<8}", style), text)


def _print_report(report: Health) -> None:
    state = report["status"]
    say("The daemon is ", (state, _COLOURS.get(state, "bold red")), ".")
    for entry in report["reasons"]:
        _row("why", entry["reason"], "red")
        _row("remedy", entry["remedy"], "red")
    if "corpus" not in report:
        return
    corpus, index, latency = report["corpus"], report["index"], report["latency_ms"]
    minutes = report["uptime_seconds"] / 60
    _row("process", f"{report['pid']}, version {report['version']}, up {minutes:.0f} min")
    progress = (
        "" if index["complete"] else f", {index['embedded']} of {index['total']} texts indexed"
    )
    models = " and ".join(model["name"] for model in report["models"])
    _row("matcher", f"{report['matcher']['name']} on {models}{progress}")
    if not corpus["size"]:
        _row("ways", "none in " + ", ".join(root["path"] for root in corpus["roots"]))
    for root in corpus["roots"]:
        if root["ways"]:
            _row("ways", f"{root['ways']} from {root['path']}")
    if latency["count"]:
        _row("hooks", f"median {latency['p50']} ms, p95 {latency['p95']} ms in the daemon")
    if port := report.get("monitor_port"):
        _row("monitor", f"http://127.0.0.1:{port}/health and /metrics")
    if (judge := report.get("judge")) and judge["state"] != "off":
        why = f" ({judge['reason']})" if judge["reason"] else ""
        style = "dim" if judge["state"] == "ready" else "yellow"
        _row("judge", f"{judge['mode']}, {judge['state']}{why}", style)
    _row("log", paths.event_log())
    for level, colour in (("error", "red"), ("warning", "yellow")):
        problems = corpus[f"{level}s"]
        listed = problems[: _MOST_LISTED[level]]
        for found in listed:
            _row(level, f"{found['file']}:{found['line']}: {found['message']}", colour)
        if more := len(problems) - len(listed):
            _row(level, f"and {more} more, which `hookclient status --json` lists", colour)
    for cause, count in report["ignored_payloads"].items():
        _row("ignored", f"{count} x {cause}", "yellow")
