"""The commands that run many labelled prompts."""

import sys
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from waysd.base.errors import MisuseError, UserError
from waysd.base.tables import Column, print_table
from waysd.base.terminal import JsonOption, print_json, say, say_lines
from waysd.cli.author.options import (
    MatcherOption,
    ProjectOption,
    WaysOption,
    roots_for,
    target_for,
    warn_of_problems,
)

if TYPE_CHECKING:
    from waysd.authoring.golden_rows import Probe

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
    from waysd.authoring.golden_rows import COLUMNS, golden_probes

    if joined and not probes:
        raise MisuseError("--joined goes with --probes")
    rows = _sample(project, ways, joined) if probes else golden_probes(roots_for(project, ways))
    keys = COLUMNS if probes else COLUMNS[:3]
    if as_json:
        print_json({"rows": [{key: getattr(row, key) for key in keys} for row in rows]})
    elif tsv or probes:
        _print_tsv(keys, (row.cells[: len(keys)] for row in rows))
    else:
        print_table([Column("expected_way"), Column("kind"), Column("prompt")], map(asdict, rows))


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
    from waysd.authoring.golden_rows import golden_probes, read_probes
    from waysd.workspace.ranking.client import Scorer

    if file:
        probes = read_probes(str(file))
    elif unrelated:
        every_root = (row for root in roots_for(project, ways) for row in golden_probes([root]))
        probes = [row for row in every_root if not row.expected_way]
    else:
        probes = _sample(project, ways, joined=False)
    if not unrelated and (aimless := sum(not row.expected_way for row in probes)):
        say(f"Rows that expect no way are left out ({aimless}); see --unrelated.", stderr=True)
        probes = [row for row in probes if row.expected_way]
    if not probes:
        what = "prompts" if unrelated else "prompts with an expected way"
        raise MisuseError(f"there are no {what} in {file or 'the golden sidecars'}")
    target = target_for(project, ways, matcher=matcher)
    with Scorer() as scorer:
        warn_of_problems(catalog := scorer.catalog(target))
        results = scorer.rank(target, [row.frame for row in probes], explain=True)
    pairs = list(zip(probes, results, strict=True))
    if unrelated:
        rows = [probe.judge_unrelated(*pair) for pair in pairs]
        keys, summary = tuple(rows[0]), {"fired": sum(bool(row["fired"]) for row in rows)}
    else:
        rows = [probe.judge(*pair, catalog) for pair in pairs]
        keys, summary = probe.TSV_COLUMNS, probe.summarise(rows)
    if as_json:
        print_json({"rows": rows, **summary})
    elif tsv:
        _print_tsv(keys, ([probe.cell(row[key]) for key in keys] for row in rows))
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
    from waysd.workspace.ranking.client import Scorer

    target = target_for(project, ways)
    with Scorer() as scorer:
        warn_of_problems(catalog := scorer.catalog(target))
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


def _sample(project: Path | None, ways: list[Path] | None, joined: bool) -> "list[Probe]":
    from waysd.authoring.golden_rows import golden_probes, sample
    from waysd.lint.places import tree_at

    roots = roots_for(project, ways)
    return sample(golden_probes(roots), tree_at(None, roots)[0].ways, joined=joined)


def _print_tsv(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    from waysd.authoring.golden_rows import tsv_line

    say_lines([tsv_line(row)] for row in (header, *rows))
