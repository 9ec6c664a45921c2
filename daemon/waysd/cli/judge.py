"""`ways judge` and `ways agent`: the judge is imported late, so that `--help` is quick."""

import contextlib
from collections import defaultdict
from dataclasses import asdict
from datetime import datetime
from typing import Annotated, Any, Literal

import typer

from hookclient import process
from waysd.base import daemon_client
from waysd.base.errors import Problem, UserError
from waysd.base.reading import FileWatch
from waysd.base.rows import located
from waysd.base.tables import Column, print_table
from waysd.base.terminal import print_json, say, say_lines
from waysd.cli.options import ClaudeOption, JsonOption, YesOption
from waysd.record.log import number, read_events

app = typer.Typer(help="Have a language model check each match first.", no_args_is_help=True)
agent = typer.Typer(help="The name that agent-ways has for the judge.", no_args_is_help=True)

_ENGINES = "anthropic, openrouter, ollama, openai, claude-code, or a profile of your own."
_TEST_PROMPT = "User: write the commit message for these changes"
_TEST_WAYS = {
    "commits": "commits\nHow to word a git commit message",
    "backups": "backups\nRestoring a database from its nightly backup",
}
_COLOURS = {"ready": "green", "off": "dim", "broken": "red"}
_TOKENS = ("input_tokens", "output_tokens", "cache_read_tokens", "cache_write_tokens")
_PREFIXES = {"day": len("2026-01-31"), "month": len("2026-01")}
_COLUMNS = (
    Column("calls", format=","),
    Column("failed", format=","),
    *(Column(name, name.removesuffix("_tokens").replace("_", " "), ",") for name in _TOKENS),
    Column("cost_usd", "USD", ".4f"),
    Column("unknown_cost_calls", "cost unknown", ","),
)


@app.command()
def on(
    engine: Annotated[str | None, typer.Argument(help=f"{_ENGINES} Default: as before.")] = None,
    mode: Annotated[
        Literal["enforce", "shadow"] | None,
        typer.Option(help="Shadow only records verdicts, and holds no prompt up."),
    ] = None,
    url: Annotated[str | None, typer.Option(help="The API's base address.")] = None,
    model: Annotated[str | None, typer.Option(help="As the provider names it.")] = None,
    threshold: Annotated[
        float | None, typer.Option(min=0, max=1, help="A way rated lower is blocked.")
    ] = None,
    cap: Annotated[float | None, typer.Option(min=0, help="USD for each day.")] = None,
    claude: ClaudeOption = None,
    yes: YesOption = False,
) -> None:
    """Say what text would leave this machine and where to, then switch the judge on."""
    from waysd.cli import judge_switch

    gate = {"engine": engine, "mode": mode, "daily_cap_usd": cap}
    profile = {"base_url": url, "model": model, "threshold": threshold}
    judge_switch.switch_on(gate, profile, claude, ask=not yes)


@app.command()
def off() -> None:
    """Switch the judge off, from the next prompt. Its settings, key and labels are kept."""
    from waysd.cli import judge_switch

    judge_switch.switch_off()


@app.command()
def key(engine: Annotated[str, typer.Argument(help="Whose key it is, such as anthropic.")]) -> None:
    """Store an API key, typed or on standard input, in a file that only you can read."""
    from waysd.cli import judge_switch

    judge_switch.store_key(engine)


@app.command()
def status(as_json: JsonOption = False) -> None:
    """Show the judge's settings, breaker and spending. Exits 1 if it is on but cannot judge."""
    from waysd.judge.judge import Judge
    from waysd.judge.providers import Providers
    from waysd.judge.settings import JudgeSetup, read_setup, settings_file
    from waysd.judge.status import report as report_of

    # Only the daemon knows its breaker.
    report = None if process.lock_holder() is None else daemon_client.health("").get("judge")
    if report is None:
        found = read_setup(FileWatch())
        report = report_of(Judge(found, Providers()) if isinstance(found, JudgeSetup) else found)
    if as_json:
        print_json(report | {"settings": settings_file()})
    else:
        say("The judge is ", (report["state"], _COLOURS.get(report["state"], "yellow")), ".")
        rows = [*_status_rows(report), ("settings", settings_file())]
        say_lines([(f"  {name:<9}", "dim"), text] for name, text in rows)
    if report["state"] not in ("ready", "off"):
        raise typer.Exit(1)


@app.command("test")
def try_it(as_json: JsonOption = False) -> None:
    """Put one fixed question to the judge. Exits 1 unless it answers, and rightly."""
    from waysd.judge.judge import Judge
    from waysd.judge.providers import Providers
    from waysd.judge.settings import read_setup

    setup = read_setup(FileWatch())
    if setup is None:
        raise UserError("the judge is off; `ways judge on` switches it on")
    if isinstance(setup, Problem):
        raise UserError(located(setup))
    profile = setup.profile
    with contextlib.closing(Providers()) as providers:
        seconds = profile.background_timeout_ms / 1000
        hearing = Judge(setup, providers).hear(_TEST_PROMPT, _TEST_WAYS, seconds)
    fault = ""
    if failure := hearing.failure:
        fault = f"{failure} ({failure.said})" if failure.said else str(failure)
    elif not hearing.p_yes["backups"] < profile.threshold <= hearing.p_yes["commits"]:
        fault = "it should have passed commits and blocked backups"
    elif setup.gate.mode == "enforce" and hearing.judge_ms > profile.timeout_ms:
        fault = f"it took longer than `timeout_ms`, {profile.timeout_ms}"
    if as_json:
        figures = {"p_yes": hearing.p_yes, "judge_ms": hearing.judge_ms, **asdict(hearing.usage)}
        print_json({"ok": not fault, "reason": fault or None, "model": profile.model, **figures})
    else:
        say(f"Asked {profile.model} at {profile.destination} about:\n  {_TEST_PROMPT}")
        say_lines([f"  {way}: {p_yes:.2f}"] for way, p_yes in hearing.p_yes.items())
        price = "" if (usd := hearing.usage.cost_usd) is None else f", for ${usd:.4f}"
        good = ("It works", "green"), f": {hearing.judge_ms} ms{price}."
        say(*((("It failed", "red"), f": {fault}") if fault else good))
    if fault:
        raise typer.Exit(1)


@agent.command()
@app.command()
def cost(
    by: Annotated[
        Literal["day", "month", "session", "project"], typer.Option(help="One row for each.")
    ] = "day",
    since: Annotated[
        datetime | None,
        typer.Option(formats=["%Y-%m-%d", "%Y-%m", "%Y-%m-%dT%H:%M:%SZ"], help="In UTC."),
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Add up the judge's calls, tokens and dollars."""
    start = f"{since.isoformat()}Z" if since else ""
    events = read_events("judge_call")
    calls = [e for e in events if e["event"] == "judge_call" and e["ts"] >= start]
    groups = defaultdict(list)
    for call in calls:
        groups[call["ts"][: _PREFIXES[by]] if by in _PREFIXES else call.get(by, "")].append(call)
    rows = [{by: name, **_total(groups[name])} for name in sorted(groups)]
    if by not in _PREFIXES:
        rows.sort(key=lambda row: -row["cost_usd"])
    if as_json:
        print_json({"by": by, "since": start or None, "rows": rows, "total": _total(calls)})
    elif not rows:
        say("No call to a judge is on record" + (f" since {start}." if start else "."))
    else:
        print_table([Column(by), *_COLUMNS], [*rows, {by: "total", **_total(calls)}])


def _status_rows(report: dict[str, Any]) -> list[tuple[str, str]]:
    rows = []
    if report["reason"]:
        rows.append(("last try" if report["state"] == "ready" else "why", report["reason"]))
    if cap := report.get("cap"):
        breaker = report["breaker"]
        wait = f", next try in {seconds} s" if (seconds := breaker["retry_in_seconds"]) else ""
        rows += [
            ("mode", f"{report['mode']}, threshold {report['threshold']:g}"),
            ("model", f"{report['model']} at {report['destination']}"),
            ("breaker", breaker["state"].replace("_", " ") + wait),
        ]
        if cap["usd_today"] is not None:
            money = f"${cap['usd_today']:.4f} of ${cap['usd']:.2f}"
            rows.append(("today", f"{money}, {cap['calls_today']} of {cap['calls']} calls"))
    return rows


def _total(calls: list[dict[str, str]]) -> dict[str, Any]:
    costs = [number(call, "cost_usd") for call in calls]
    # A cost of 0 is never written, so a source with no figure means that the call was free.
    unknown = (call.get("cost_source", "unknown") == "unknown" for call in calls)
    return {
        "calls": len(calls),
        "failed": sum(call.get("outcome") == "fallback" for call in calls),
        "for_learning": sum(call.get("purpose") == "learning" for call in calls),
        **{name: round(sum(number(call, name) or 0 for call in calls)) for name in _TOKENS},
        "cost_usd": round(sum(cost or 0.0 for cost in costs), 8),
        "unknown_cost_calls": sum(c is None and u for c, u in zip(costs, unknown, strict=True)),
    }
