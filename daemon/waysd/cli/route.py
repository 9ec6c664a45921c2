"""`route`, `pair` and `premerge`: does Claude get the right guidance, and does that help?"""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from waysd.base.terminal import JsonOption, errors_as_json
from waysd.cli.live_options import BudgetOption, CapOption, ClaudeOption, above_zero
from waysd.testing.live import DEFAULT_OUT_DIR

if TYPE_CHECKING:
    from waysd.testing.live.commands import LiveCommand

_BUDGET, _TIMEOUT, _BATCH = 0.30, 300.0, 5

Matrices = Annotated[
    list[Path] | None,
    Argument(
        metavar="[MATRIX]...",
        help="prompts.tsv files; PROMPTS overrides them. Default: those in the usual places.",
    ),
]
PluginDir = Annotated[
    Path | None,
    Option(envvar="PLUGIN_DIR", exists=True, file_okay=False, help="Test this plugin's skills."),
]
PluginName = Annotated[str | None, Option(envvar="PLUGIN_NAME", help="Default: its manifest's.")]
WaysDir = Annotated[
    Path | None, Option(exists=True, file_okay=False, help="Test the ways of this folder alone.")
]
Project = Annotated[
    Path | None,
    Option(exists=True, file_okay=False, help="Test the ways in force there. Default: here."),
]
OutDir = Annotated[Path, Option(envvar="OUT_DIR", help="Where results and streams go.")]
Batch = Annotated[int, Option(envvar="BATCH", min=1, help="Calls at a time.")]
Model = Annotated[str | None, Option(help="Default: Claude Code's.")]
Timeout = Annotated[float, Option(callback=above_zero, help="Seconds for each call.")]


@contextlib.contextmanager
def _command(context: typer.Context) -> Iterator["LiveCommand"]:
    """Reads the options that the three commands share."""
    from waysd.hosts.claude.call import ClaudeCall
    from waysd.testing.live.commands import LiveCommand
    from waysd.testing.live.request import choose_subject
    from waysd.testing.live.run import Setup

    given = context.params
    plugin, ways, project = (given[k] and Path(given[k]) for k in ("plugin_dir", "ways", "project"))
    limits = ClaudeCall(
        "", budget=given["max_budget"], timeout=given["timeout"], model=given["model"]
    )
    with errors_as_json(given["as_json"]):
        subject = choose_subject(plugin, given["plugin_name"], ways, project)
        setup = Setup(subject, limits, Path(given["out_dir"]), given.get("batch", 1))
        yield LiveCommand(setup, given["claude"], given["max_cost"], given["as_json"])


def route(
    context: typer.Context,
    matrices: Matrices = None,
    ids: Annotated[list[str] | None, Option("--id", help="Only this row; repeatable.")] = None,
    failed: Annotated[bool, Option("--failed", help="Only rows that have not passed.")] = False,
    row: Annotated[
        tuple[str, str, str] | None,
        Option(metavar="ID EXPECTED PROMPT", help="One row that is in no matrix."),
    ] = None,
    record: Annotated[
        bool, Option("--record", help="Write results.tsv beside the matrix too, to commit.")
    ] = False,
    dry_run: Annotated[bool, Option("--dry-run", help="Only say what it would spend.")] = False,
    plugin_dir: PluginDir = None,
    plugin_name: PluginName = None,
    ways: WaysDir = None,
    project: Project = None,
    out_dir: OutDir = DEFAULT_OUT_DIR,
    batch: Batch = _BATCH,
    max_budget: BudgetOption = _BUDGET,
    max_cost: CapOption = None,
    model: Model = None,
    timeout: Timeout = _TIMEOUT,
    claude: ClaudeOption = None,
    as_json: JsonOption = False,
) -> None:
    """Ask the real Claude Code each prompt of a matrix, and check which skill or way it gets."""
    with _command(context) as command:
        status = command.route(
            matrices or [],
            ids=ids or [],
            only_failed=failed,
            lone=row,
            record=record,
            dry_run=dry_run,
        )
    raise typer.Exit(status)


def pair(
    context: typer.Context,
    prompt: Annotated[str, Argument(help="What a user would ask.")],
    only: Annotated[
        str | None,
        Option("--way", "--skill", help="A way to give whatever the prompt; a skill to require."),
    ] = None,
    judge: Annotated[bool, Option("--judge", help="Add a verdict, for two more calls.")] = False,
    plugin_dir: PluginDir = None,
    plugin_name: PluginName = None,
    ways: WaysDir = None,
    project: Project = None,
    out_dir: OutDir = DEFAULT_OUT_DIR,
    max_budget: BudgetOption = _BUDGET,
    max_cost: CapOption = None,
    model: Model = None,
    timeout: Timeout = _TIMEOUT,
    claude: ClaudeOption = None,
    as_json: JsonOption = False,
) -> None:
    """Answer one prompt with and without the guidance, and show the answers side by side."""
    with _command(context) as command:
        raise typer.Exit(command.pair(prompt, only, judged=judge))


def premerge(
    context: typer.Context,
    matrices: Matrices = None,
    base: Annotated[
        str | None, Option(help="The branch to merge into. Default: origin's, else main or master.")
    ] = None,
    changed: Annotated[
        list[str] | None, Option(help="Treat this skill or way as changed too; repeatable.")
    ] = None,
    results: Annotated[
        Path | None, Option(help="The committed results.tsv. Default: beside each matrix.")
    ] = None,
    prompt: Annotated[
        str | None, Option(help="For the paired run of what is new. Default: its first row's.")
    ] = None,
    plugin_dir: PluginDir = None,
    plugin_name: PluginName = None,
    ways: WaysDir = None,
    project: Project = None,
    out_dir: OutDir = DEFAULT_OUT_DIR,
    batch: Batch = _BATCH,
    max_budget: BudgetOption = _BUDGET,
    max_cost: CapOption = None,
    model: Model = None,
    timeout: Timeout = _TIMEOUT,
    claude: ClaudeOption = None,
    as_json: JsonOption = False,
) -> None:
    """Check a branch that adds a skill or way, or changes a description. Exits 1 to block it."""
    with _command(context) as command:
        status = command.premerge(
            matrices or [], base=base, named=changed or [], recorded=results, prompt=prompt
        )
    raise typer.Exit(status)
