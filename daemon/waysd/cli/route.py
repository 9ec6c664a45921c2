"""`route`, `pair` and `premerge`: does Claude get the right guidance, and does that help?"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from waysd.base.errors import MisuseError
from waysd.cli.options import (
    BudgetOption,
    CapOption,
    ClaudeOption,
    DryRunOption,
    JsonOption,
    above_zero,
    project_or_current,
)
from waysd.cli.sharing import sharing
from waysd.testing.live import DEFAULT_OUT_DIR

if TYPE_CHECKING:
    from waysd.testing.live.commands import LiveCommand
    from waysd.testing.live.subject import Subject

_BUDGET, _TIMEOUT, _BATCH = 0.30, 300.0, 5

Matrices = Annotated[
    list[Path] | None,
    Argument(
        metavar="[MATRIX]...",
        help="prompts.tsv files; PROMPTS overrides them. Default: those in the usual places.",
    ),
]
Batch = Annotated[int, Option(envvar="BATCH", min=1, help="Calls at a time.")]


def _folder(text: str, variable: str | None = None) -> Any:
    return Option(envvar=variable, exists=True, file_okay=False, help=text)


def _shared(
    plugin_dir: Annotated[Path | None, _folder("Test this plugin's skills.", "PLUGIN_DIR")] = None,
    plugin_name: Annotated[
        str | None, Option(envvar="PLUGIN_NAME", help="Default: its manifest's.")
    ] = None,
    ways: Annotated[Path | None, _folder("Test the ways of this folder alone.")] = None,
    project: Annotated[Path | None, _folder("Test the ways in force there. Default: here.")] = None,
    out_dir: Annotated[
        Path, Option(envvar="OUT_DIR", help="Where results and streams go.")
    ] = DEFAULT_OUT_DIR,
    max_budget: BudgetOption = _BUDGET,
    max_cost: CapOption = None,
    model: Annotated[str | None, Option(help="Default: Claude Code's.")] = None,
    timeout: Annotated[
        float, Option(callback=above_zero, help="Seconds for each call.")
    ] = _TIMEOUT,
    claude: ClaudeOption = None,
    as_json: JsonOption = False,
) -> "LiveCommand":
    from waysd.hosts.claude.call import ClaudeCall
    from waysd.testing.live.commands import LiveCommand
    from waysd.testing.live.plugin import Plugin
    from waysd.testing.live.run import Setup

    subject: Subject
    # --ways and --project are typed, so they outrank a PLUGIN_DIR left in the environment.
    if ways and project:
        raise MisuseError("give --ways or --project, not both")
    if ways or project or not (plugin_dir or plugin_name):
        from waysd.testing.live.ways import Ways  # a run of skills is spared these imports

        subject = Ways(None, ways) if ways else Ways(project_or_current(project))
    elif plugin_dir:
        subject = Plugin(plugin_dir, plugin_name)
    else:
        raise MisuseError("a plugin's name needs its folder too: set PLUGIN_DIR or --plugin-dir")
    limits = ClaudeCall("", budget=max_budget, timeout=timeout, model=model)
    return LiveCommand(Setup(subject, limits, out_dir), claude, max_cost, as_json)


@sharing(_shared)
def route(
    command: "LiveCommand",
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
    dry_run: DryRunOption = False,
    batch: Batch = _BATCH,
) -> int:
    """Ask the real Claude Code each prompt of a matrix, and check which skill or way it gets."""
    return command.in_batches(batch).route(
        matrices or [], ids=ids or [], only_failed=failed, lone=row, record=record, dry_run=dry_run
    )


@sharing(_shared)
def pair(
    command: "LiveCommand",
    prompt: Annotated[str, Argument(help="What a user would ask.")],
    only: Annotated[
        str | None,
        Option("--way", "--skill", help="A way to give whatever the prompt; a skill to require."),
    ] = None,
    judge: Annotated[bool, Option("--judge", help="Add a verdict, for two more calls.")] = False,
) -> int:
    """Answer one prompt with and without the guidance, and show the answers side by side."""
    return command.pair(prompt, only, judged=judge)


@sharing(_shared)
def premerge(
    command: "LiveCommand",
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
    batch: Batch = _BATCH,
) -> int:
    """Check a branch that adds a skill or way, or changes a description. Exits 1 to block it."""
    return command.in_batches(batch).premerge(
        matrices or [], base=base, named=changed or [], recorded=results, prompt=prompt
    )
