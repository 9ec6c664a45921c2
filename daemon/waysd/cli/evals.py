"""`ways eval`: scenario suites, for skills and for ways."""

import os
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer.core import TyperGroup

from waysd.base.terminal import print_json, say, say_lines
from waysd.cli.options import BudgetOption, CapOption, ClaudeOption, DryRunOption, JsonOption
from waysd.cli.sharing import sharing

if TYPE_CHECKING:
    from waysd.testing.evals.commands import EvalCommand

_BUDGET = 1.0

SuiteArgument = Annotated[
    Path,
    typer.Argument(metavar="SUITE", help="An eval.yaml, or the folder of one or of its skill."),
]
TaskOption = Annotated[str | None, typer.Option(help="Only the task with this id or name.")]


class _RunsByDefault(TyperGroup):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        names_a_command = not args or args[0] in (*self.commands, "--help")
        return super().parse_args(ctx, args if names_a_command else ["run", *args])


app = typer.Typer(
    cls=_RunsByDefault,
    help="Test how a skill or a way changes Claude's answers. `eval SUITE` is `eval run SUITE`.",
    no_args_is_help=True,
)


def _shared(
    suite: SuiteArgument,
    task: TaskOption = None,
    claude: ClaudeOption = None,
    max_budget: BudgetOption = _BUDGET,
    max_cost: CapOption = None,
    dry_run: DryRunOption = False,
    as_json: JsonOption = False,
) -> "EvalCommand":
    from waysd.testing.evals.commands import EvalCommand

    return EvalCommand(suite, task, claude, max_budget, max_cost, dry_run, as_json)


@app.command()
@sharing(_shared)
def run(
    command: "EvalCommand",
    baseline: Annotated[
        bool, typer.Option("--baseline", help="Also without the skill, and show the delta.")
    ] = False,
) -> int:
    """Run a suite through Claude Code and grade the answers. Exits 0 if every task scores 100%."""
    return command.run(baseline=baseline)


@app.command()
@sharing(_shared)
def iterate(
    command: "EvalCommand",
    most: Annotated[int, typer.Option("--max", min=1, help="Iterations to add, at most.")] = 5,
) -> int:
    """Run a suite until no new fix rule turns up, and keep the history in ledger.yaml."""
    return command.iterate(most)


@app.command()
@sharing(_shared)
def compare(
    command: "EvalCommand", models: Annotated[str, typer.Option(help="Such as sonnet,opus.")]
) -> int:
    """Run a suite once for each model."""
    return command.compare(models)


@app.command()
@sharing(_shared)
def variant(
    command: "EvalCommand",
    base: Annotated[str, typer.Option(help="A path, a skill's name or a way's id.")],
    candidate: Annotated[str, typer.Option(help="Likewise.")],
) -> int:
    """Run a suite on two versions of the guidance, and recommend one."""
    return command.variant(base, candidate)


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
