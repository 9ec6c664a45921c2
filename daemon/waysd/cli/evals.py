"""`ways eval`: scenario suites, for skills and for ways."""

import os
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from waysd.base.terminal import JsonOption, errors_as_json, print_json, say, say_lines
from waysd.cli.live_options import BudgetOption, CapOption, ClaudeOption

_BUDGET = 1.0

SuiteArgument = Annotated[
    Path,
    typer.Argument(metavar="SUITE", help="An eval.yaml, or the folder of one or of its skill."),
]
TaskOption = Annotated[str | None, typer.Option(help="Only the task with this id or name.")]
DryRunOption = Annotated[
    bool, typer.Option("--dry-run", help="Check the suite and say what it may cost. Call nothing.")
]


class _RunsByDefault(TyperGroup):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        names_a_command = not args or args[0] in (*self.commands, "--help")
        return super().parse_args(ctx, args if names_a_command else ["run", *args])


app = typer.Typer(
    cls=_RunsByDefault,
    help="Test how a skill or a way changes Claude's answers. `eval SUITE` is `eval run SUITE`.",
    no_args_is_help=True,
)


@app.command()
def run(
    suite: SuiteArgument,
    task: TaskOption = None,
    baseline: Annotated[
        bool, typer.Option("--baseline", help="Also without the skill, and show the delta.")
    ] = False,
    claude: ClaudeOption = None,
    max_budget: BudgetOption = _BUDGET,
    max_cost: CapOption = None,
    dry_run: DryRunOption = False,
    as_json: JsonOption = False,
) -> None:
    """Run a suite through Claude Code and grade the answers. Exits 0 if every task scores 100%."""
    from waysd.testing.evals import commands
    from waysd.testing.evals.suite import load_suite

    options = commands.Options(claude, max_budget, max_cost, dry_run, as_json)
    with errors_as_json(as_json):
        raise typer.Exit(commands.run(load_suite(suite).only(task), options, baseline=baseline))


@app.command()
def iterate(
    suite: SuiteArgument,
    most: Annotated[int, typer.Option("--max", min=1, help="Iterations to add, at most.")] = 5,
    task: TaskOption = None,
    claude: ClaudeOption = None,
    max_budget: BudgetOption = _BUDGET,
    max_cost: CapOption = None,
    dry_run: DryRunOption = False,
    as_json: JsonOption = False,
) -> None:
    """Run a suite until no new fix rule turns up, and keep the history in ledger.yaml."""
    from waysd.testing.evals import commands
    from waysd.testing.evals.suite import load_suite

    options = commands.Options(claude, max_budget, max_cost, dry_run, as_json)
    with errors_as_json(as_json):
        loaded = load_suite(suite).only(task)
        raise typer.Exit(commands.iterate(loaded, options, most=most, scope=task))


@app.command()
def compare(
    suite: SuiteArgument,
    models: Annotated[str, typer.Option(help="Such as sonnet,opus.")],
    task: TaskOption = None,
    claude: ClaudeOption = None,
    max_budget: BudgetOption = _BUDGET,
    max_cost: CapOption = None,
    dry_run: DryRunOption = False,
    as_json: JsonOption = False,
) -> None:
    """Run a suite once for each model."""
    from waysd.testing.evals import commands
    from waysd.testing.evals.suite import load_suite

    options = commands.Options(claude, max_budget, max_cost, dry_run, as_json)
    with errors_as_json(as_json):
        raise typer.Exit(commands.compare(load_suite(suite).only(task), options, models=models))


@app.command()
def variant(
    suite: SuiteArgument,
    base: Annotated[str, typer.Option(help="A path, a skill's name or a way's id.")],
    candidate: Annotated[str, typer.Option(help="Likewise.")],
    task: TaskOption = None,
    claude: ClaudeOption = None,
    max_budget: BudgetOption = _BUDGET,
    max_cost: CapOption = None,
    dry_run: DryRunOption = False,
    as_json: JsonOption = False,
) -> None:
    """Run a suite on two versions of the guidance, and recommend one."""
    from waysd.testing.evals import commands
    from waysd.testing.evals.suite import load_suite

    options = commands.Options(claude, max_budget, max_cost, dry_run, as_json)
    with errors_as_json(as_json):
        loaded = load_suite(suite, instead=base).only(task)
        raise typer.Exit(commands.variant(loaded, options, base=base, candidate=candidate))


@app.command()
def diagnose(
    suite: SuiteArgument,
    iteration: Annotated[
        int | None, typer.Option(help="The N of results/.../iteration-N. Default: the latest.")
    ] = None,
    task: TaskOption = None,
    as_json: JsonOption = False,
) -> None:
    """Say from a stored run whether the skill, a grader or the setup is at fault."""
    from waysd.testing.evals import diagnosis, display, results
    from waysd.testing.evals.suite import load_suite

    with errors_as_json(as_json):
        folder, side = results.read_run(load_suite(suite).only(task), iteration)
    findings = diagnosis.diagnose(side)
    if as_json:
        print_json({"results": str(folder), "errors": side.errors, "diagnosis": findings})
    else:
        say(f"{folder}: {display.percent(side.rate)}{'' if findings else ', nothing to diagnose'}")
        say_lines([*display.error_lines(side), *display.diagnosis_lines(findings)])


@app.command()
def init(
    skill: Annotated[str | None, typer.Option(help="Default: the folder's name.")] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace files that exist.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Start a suite for the skill or the way in the current folder."""
    from waysd.testing.evals import guidance, scaffold

    folder = Path.cwd()
    if guidance.file_in(folder) is None:
        say(("warning: ", "yellow"), f"{folder} has no SKILL.md and no way", stderr=True)
    with errors_as_json(as_json):
        written, skipped = scaffold.write(folder, skill or folder.name, force=force)
    if as_json:
        print_json({"written": written, "skipped": skipped})
        return
    say_lines([f"Wrote {name}"] for name in written)
    say_lines([f"Skipped {name}, which exists; --force replaces it"] for name in skipped)
    if written:
        say("Fill in each TODO, then: ways eval evals/eval.yaml --baseline")


@app.command()
def audit(
    folder: Annotated[
        Path, typer.Argument(metavar="DIR", exists=True, help="The folder of a skill or a way.")
    ],
    no_apm: Annotated[bool, typer.Option("--no-apm", help="Do not run `apm audit`.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Check frontmatter, scripts and hidden Unicode, with no call to Claude."""
    from waysd.testing.evals import audit, display

    folder = Path(os.path.abspath(folder if folder.is_dir() else folder.parent))
    findings = audit.audit(folder, use_apm=not no_apm)
    if as_json:
        rows = [{k: v for k, v in asdict(f).items() if v is not None} for f in findings]
        print_json({"skill_dir": str(folder), "findings": rows})
    else:
        say_lines(display.audit_lines(findings))
    raise typer.Exit(int(any(finding.level == "error" for finding in findings)))
