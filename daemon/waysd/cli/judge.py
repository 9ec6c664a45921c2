"""`ways judge` and `ways agent`: the options, apart from the work so that `--help` is quick."""

from datetime import datetime
from typing import Annotated, Literal

import typer

from waysd.cli.options import ClaudeOption, JsonOption, YesOption

app = typer.Typer(help="Have a language model check each match first.", no_args_is_help=True)
agent = typer.Typer(help="The name that agent-ways has for the judge.", no_args_is_help=True)

_ENGINES = "anthropic, openrouter, ollama, openai, claude-code, or a profile of your own."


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
    from waysd.cli import judge_reports

    judge_reports.show_status(as_json)


@app.command("test")
def try_it(as_json: JsonOption = False) -> None:
    """Put one fixed question to the judge. Exits 1 unless it answers, and rightly."""
    from waysd.cli import judge_reports

    judge_reports.try_judge(as_json)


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
    from waysd.cli import judge_reports

    judge_reports.show_cost(by, f"{since.isoformat()}Z" if since else "", as_json)
