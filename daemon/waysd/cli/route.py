"""`route`, `pair` and `premerge`: does Claude get the right guidance, and does that help?"""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from waysd.base.errors import MisuseError
from waysd.base.terminal import print_json, say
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
from waysd.hosts.claude.call import ClaudeCall
from waysd.testing.live import pairing, report, request, results, run
from waysd.testing.live.changes import Branch
from waysd.testing.live.outcome import NOT_RUN, RowResult
from waysd.testing.live.plugin import Plugin
from waysd.testing.live.premerge import Premerge, check_files, check_live
from waysd.testing.live.run import Setup
from waysd.testing.live.subject import Subject
from waysd.testing.matrix import MatrixRow
from waysd.testing.runner import Runner, forecast, warn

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
    ] = request.DEFAULT_OUT_DIR,
    max_budget: BudgetOption = _BUDGET,
    max_cost: CapOption = None,
    model: Annotated[str | None, Option(help="Default: Claude Code's.")] = None,
    timeout: Annotated[
        float, Option(callback=above_zero, help="Seconds for each call.")
    ] = _TIMEOUT,
    claude: ClaudeOption = None,
    as_json: JsonOption = False,
) -> Setup:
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
    return Setup(subject, limits, out_dir, claude, max_cost, as_json)


@sharing(_shared)
def route(
    setup: Setup,
    matrices: Matrices = None,
    ids: Annotated[list[str] | None, Option("--id", help="Only this row; repeatable.")] = None,
    only_failed: Annotated[
        bool, Option("--failed", help="Only rows that have not passed.")
    ] = False,
    lone: Annotated[
        tuple[str, str, str] | None,
        Option("--row", metavar="ID EXPECTED PROMPT", help="One row that is in no matrix."),
    ] = None,
    record: Annotated[
        bool, Option("--record", help="Write results.tsv beside the matrix too, to commit.")
    ] = False,
    dry_run: DryRunOption = False,
    batch: Batch = _BATCH,
) -> int:
    """Ask the real Claude Code each prompt of a matrix, and check which skill or way it gets."""
    setup, saved = replace(setup, batch=batch), setup.out_dir / results.RESULTS
    if lone and (matrices or ids or only_failed or record):
        raise MisuseError("--row goes with no matrix, and without --id, --failed and --record")
    history = setup.history()
    if lone:
        rows = matrix = [request.lone_row(setup.subject, *lone)]
    else:
        matrix = request.read_rows(setup.subject, matrices or [])
        rows = request.rows_by_id(matrix, ids) if ids else matrix
    kept = history.results(None if lone else matrix)
    listed = history.unclaimed(None if lone else matrix) | kept
    if only_failed:
        if not (saved.exists() or kept):
            raise MisuseError(f"{saved} has no results of this matrix; run it whole first")
        failed = [row for row in rows if not (row.id in kept and kept[row.id].passes(row))]
        # A pass from before an edit may wait while a fix is tried, but it is never the verdict.
        unproven = [row for row in rows if row in failed or history.is_outdated(row)]
        rows = failed if failed and not record else unproven
    if dry_run:
        return _preview(setup, rows)
    with setup.runner() as runner:
        routing = run.route(runner, setup, rows, listed) if rows else run.Routing([], [])
        outdated = {
            row.id: RowResult(row.id, row.expected, NOT_RUN, "FAIL")
            for row in matrix
            if row not in rows and history.is_outdated(row)
        }
        known = kept | results.by_id(routing.outcomes) | outdated
        is_recorded = record and not runner.stopped
        recorded = results.record(matrix, known) if is_recorded else []
        if not rows:  # it may hold another project's
            results.write_results(saved, listed)
        if setup.as_json:
            print_json(report.routing_json(routing, setup) | _totals(runner))
        elif rows:
            report.print_routing(routing, setup)
        else:
            say(f"No row of {saved} has failed.")
        for path in recorded:
            say(f"Recorded in {path}", stderr=True)
        if only_failed and rows and routing.passed:
            say("A fix can break other rows: now run the whole matrix.", stderr=True)
    return runner.exit_code(int(not routing.passed))


@sharing(_shared)
def pair(
    setup: Setup,
    prompt: Annotated[str, Argument(help="What a user would ask.")],
    only: Annotated[
        str | None,
        Option("--way", "--skill", help="A way to give whatever the prompt; a skill to require."),
    ] = None,
    judge: Annotated[bool, Option("--judge", help="Add a verdict, for two more calls.")] = False,
) -> int:
    """Answer one prompt with and without the guidance, and show the answers side by side."""
    if not prompt.strip():
        raise MisuseError("the prompt is empty")
    only = only and setup.subject.resolve(only)
    with setup.runner() as runner:
        paired = pairing.pair(runner, setup, prompt, only, judged=judge)
        if setup.as_json:
            print_json(paired.as_json() | _totals(runner))
        else:
            report.print_pair(paired)
        if paired.error and not runner.stopped:
            say(("error: ", "bold red"), paired.error, stderr=True)
        elif not (paired.error or paired.guidance):
            warn("no skill was seen to be invoked, so this may say nothing about a body")
    return runner.exit_code(int(bool(paired.error)))


@sharing(_shared)
def premerge(
    setup: Setup,
    matrices: Matrices = None,
    base: Annotated[
        str | None, Option(help="The branch to merge into. Default: origin's, else main or master.")
    ] = None,
    changed: Annotated[
        list[str] | None, Option(help="Treat this skill or way as changed too; repeatable.")
    ] = None,
    recorded: Annotated[
        Path | None,
        Option("--results", help="The committed results.tsv. Default: beside each matrix."),
    ] = None,
    prompt: Annotated[
        str | None, Option(help="For the paired run of what is new. Default: its first row's.")
    ] = None,
    batch: Batch = _BATCH,
) -> int:
    """Check a branch that adds a skill or way, or changes a description. Exits 1 to block it."""
    rows = request.read_rows(setup.subject, matrices or [])
    branch = Branch(setup.subject.folder, base)
    gate = check_files(branch, setup.subject, rows, changed or [], recorded)
    if not (gate.changes and gate.passed):
        _report_gate(setup, gate, None)
        return int(not gate.passed)
    with setup.runner() as runner:
        check_live(gate, runner, replace(setup, batch=batch), rows, prompt)
        _report_gate(setup, gate, runner)
    return runner.exit_code(int(not gate.passed))


def _report_gate(setup: Setup, gate: Premerge, runner: Runner | None) -> None:
    if setup.as_json:
        print_json(report.gate_json(gate, setup) | _totals(runner))
    else:
        report.print_gate(gate, setup)


def _preview(setup: Setup, rows: Sequence[MatrixRow]) -> int:
    budget = setup.limits.budget
    if setup.as_json:
        print_json({"rows": [row.id for row in rows], "budget_usd": round(len(rows) * budget, 6)})
    else:
        say(forecast(f"Would route {setup.subject.title}", len(rows), budget, setup.cap))
    return 0


def _totals(runner: Runner | None) -> dict[str, object]:
    if runner is None:
        return {"calls": 0, "cost_usd": 0.0, "stopped": None}
    stopped = runner.stopped and runner.stopped.failure
    return {"calls": runner.calls, "cost_usd": runner.spent, "stopped": stopped}
