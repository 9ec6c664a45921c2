"""The commands that run many labelled prompts."""

import sys
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from waysd.base.errors import MisuseError, UserError
from waysd.base.tables import Column, print_table
from waysd.base.terminal import print_json, say
from waysd.cli.author.options import (
    MatcherOption,
    WaysOption,
    roots_for,
    scoring,
    target_for,
)
from waysd.cli.options import JsonOption, ProjectOption

if TYPE_CHECKING:
    from waysd.corpus.golden import GoldenRow

app = typer.Typer()

_Tsv = Annotated[bool, typer.Option("--tsv", help="Print tab-separated rows.")]
_PLOTS = ("score-distributions.png", "per-prompt-gap.png")


@app.command()
def golden(
    probes: Annotated[
        bool, typer.Option("--probes", help="A sample of the tree, as `probe` reads it.")
    ] = False,
    joined: Annotated[
        bool, typer.Option("--joined", help="With --probes: situational and direct in one prompt.")
    ] = False,
    tsv: _Tsv = False,
    project: ProjectOption = None,
    ways: WaysOption = None,
    as_json: JsonOption = False,
) -> None:
    """List the prompts of the golden sidecars."""
    from waysd.authoring.probe import golden_probes, show_tsv
    from waysd.corpus.golden import TSV_COLUMNS

    if joined and not probes:
        raise MisuseError("--joined goes with --probes")
    rows = _sample(project, ways, joined) if probes else golden_probes(roots_for(project, ways))
    keys = TSV_COLUMNS if probes else TSV_COLUMNS[:3]
    if as_json:
        print_json({"rows": [{key: row.cells[key] for key in keys} for row in rows]})
    elif tsv or probes:
        show_tsv(keys, (row.cells | {"expected_way": row.way or "none"} for row in rows))
    else:
        columns = [Column("expected_way"), Column("kind"), Column("prompt")]
        print_table(columns, (row.cells for row in rows))


@app.command()
def probe(
    file: Annotated[
        Path | None,
        typer.Argument(exists=True, dir_okay=False, help="TSV. Default: as `golden --probes`."),
    ] = None,
    unrelated: Annotated[
        bool, typer.Option("--unrelated", help="Nothing should fire. Default: golden-none.jsonl.")
    ] = False,
    tsv: _Tsv = False,
    matcher: MatcherOption = None,
    project: ProjectOption = None,
    ways: WaysOption = None,
    as_json: JsonOption = False,
) -> None:
    """Run each prompt as a fresh session, and show how far its way got."""
    from waysd.authoring import probe
    from waysd.corpus.golden import read_probes
    from waysd.workspace.grading.grader import explained

    if file:
        probes = read_probes(str(file))
    elif unrelated:
        roots = roots_for(project, ways)
        probes = [row for root in roots for row in probe.golden_probes([root]) if not row.way]
    else:
        probes = _sample(project, ways, joined=False)
    if not unrelated and (aimless := sum(not row.way for row in probes)):
        say(f"Rows that expect no way are left out ({aimless}); see --unrelated.", stderr=True)
        probes = [row for row in probes if row.way]
    if not probes:
        what = "prompts" if unrelated else "prompts with an expected way"
        raise MisuseError(f"there are no {what} in {file or 'the golden sidecars'}")
    target = target_for(project, ways, matcher=matcher)
    with scoring(target) as (scorer, catalog):
        pairs = explained(scorer, target, catalog, probes)
    if unrelated:
        rows = [probe.judge_unrelated(row, result.scored) for row, result in pairs]
        keys, summary = tuple(rows[0]), {"fired": sum(bool(row["fired"]) for row in rows)}
    else:
        rows = [probe.judge(*pair, catalog) for pair in pairs]
        keys, summary = probe.TSV_COLUMNS, probe.summarise(rows)
    if as_json:
        print_json({"rows": rows, **summary})
    elif tsv:
        probe.show_tsv(keys, rows)
    elif unrelated:
        probe.show_unrelated(rows)
    else:
        probe.show(rows, summary)


@app.command()
def signal(
    prompts: Annotated[
        Path | None,
        typer.Option(
            exists=True,
            dir_okay=False,
            help="Rows of lang, expected_way, prompt. Default: 16 about the bundled ways.",
        ),
    ] = None,
    out: Annotated[Path, typer.Option(file_okay=False, help="A folder.")] = Path("signal-analysis"),
    project: ProjectOption = None,
    ways: WaysOption = None,
    as_json: JsonOption = False,
) -> None:
    """Write every prompt's cosine with every way to scores.csv, and plot them."""
    from waysd.authoring import signal

    target = target_for(project, ways)
    with scoring(target) as (scorer, catalog):
        semantic = [way.id for way in catalog.ways.values() if way.alias]
        if not (labelled := signal.read_prompts(prompts, semantic)) or not semantic:
            raise MisuseError(f"{prompts} is empty" if semantic else "no way is matched by meaning")
        groups = signal.score_all(labelled, scorer, target, catalog)
    scores, gaps = [s for group in groups for s in group], [signal.gap_of(g) for g in groups]
    written = [out / name for name in ("scores.csv", *_PLOTS)]
    signal.write_scores(scores, written[0])
    try:
        from waysd.authoring import signal_plots
    except ModuleNotFoundError as error:
        remedy = f"install the `plots` extra: {sys.executable} -m pip install matplotlib"
        raise UserError(f"{written[0]} is written, but plots need {error.name}; {remedy}") from None
    signal_plots.distributions(scores, written[1])
    signal_plots.gaps(gaps, written[2])
    if as_json:
        print_json({"files": list(map(str, written)), "prompts": gaps})
        return
    columns = [Column("model"), Column("expected_way"), Column("expected_score", "cosine", ".3f")]
    columns += [Column("rival"), Column("rival_score", "cosine", ".3f"), Column("gap", "", "+.3f")]
    print_table([*columns, Column("prompt")], map(asdict, gaps))
    say()
    say(f"Wrote {', '.join(path.name for path in written)} in {out}.")


def _sample(project: Path | None, ways: list[Path] | None, joined: bool) -> "list[GoldenRow]":
    from waysd.authoring.probe import golden_probes, sample
    from waysd.lint.places import tree_at

    roots = roots_for(project, ways)
    return sample(golden_probes(roots), tree_at(None, roots)[0].ways, joined=joined)
