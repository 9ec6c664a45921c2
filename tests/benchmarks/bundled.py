"""The bundled ways on labelled prompts that come with no sessions. Nothing of it is published."""

from collections import ChainMap, Counter, defaultdict
from pathlib import Path

from tests.benchmarks import folds
from tests.benchmarks.quality import Table
from tests.support import workspaces
from tests.support.workspaces import fired
from waysd.base import data
from waysd.base.errors import UserError
from waysd.corpus.roots import merge, scan_root
from waysd.engine.way import Root
from waysd.learning.weights.labelled import read_labelled


def add_options(parser):
    parser.add_argument(
        "--held-out",
        type=lambda names: set(names.split(",")),
        default=set(),
        metavar="SOURCE,...",
        help="bundled: the sources that the examples' writer never read",
    )
    parser.add_argument(
        "--more-labels",
        type=Path,
        help="bundled: rows of prompt, must, ok, for ids that are not among --ways",
    )


def with_more_labels(rows, more, known):
    """The second labels may speak only of ids that the first could not, so they overrule none."""
    must, ok = defaultdict(set), defaultdict(set)
    for row in more:
        if overruled := (row.must | row.ok) & known:
            raise UserError(f"--more-labels: {min(overruled)} is already labelled")
        must[row.prompt] |= row.must
        ok[row.prompt] |= row.ok
    return [
        row.model_copy(update={"must": row.must | must[row.prompt], "ok": row.ok | ok[row.prompt]})
        for row in rows
    ]


def list_unknown_fires(results, known, report):
    report.heading("Fires of ids that the labels do not know: wrong, unless --more-labels says so")
    for row, ranking in results:
        for way in sorted(fired(ranking) - known):
            verdict = "right" if way in row.must | row.ok else "wrong"
            report.line(f"{verdict}  {way}  {row.source}  {row.prompt[:100]!r}")


def list_faults(results, report):
    wrong = Counter(way for row, ranking in results for way in fired(ranking) - row.must - row.ok)
    missed = Counter(way for row, ranking in results for way in row.must - fired(ranking))
    report.faults("Way", wrong, missed)


def scored(options, sources):
    with workspaces.bench() as bench:
        loaded = bench.load(data.BUNDLED_WAYS)
        rows = (row for row in read_labelled(options.prompts) if row.source in sources)
        return {
            (it.source, it.prompt, it.previous): loaded.prompt(it.prompt, it.previous)
            for it in rows
        }


def run(options, report):
    rows, held_out = read_labelled(options.prompts), options.held_out
    sources = {row.source for row in rows}
    if absent := held_out - sources:
        raise UserError(f"--held-out: {options.prompts} has no source {min(absent)}")
    known = set(merge([scan_root(Root("extra", str(options.ways)))]).ways)
    known.update(*(row.must | row.ok for row in rows))
    if options.more_labels:
        rows = with_more_labels(rows, read_labelled(options.more_labels), known)
    bundled = set(merge([scan_root(Root("extra", str(data.BUNDLED_WAYS)))]).ways)
    rankings = ChainMap(*folds.across(scored, options, sources))
    results = [(row, rankings[row.source, row.prompt, row.previous]) for row in rows]

    groups = {"All prompts": results}
    if held_out:
        groups["Held-out prompts"] = [pair for pair in results if pair[0].source in held_out]
    table = Table(report, f"{len(bundled)} bundled ways")
    for name, group in groups.items():
        table.add(name, group, published=False)
        covered = [(row.model_copy(update={"must": row.must & bundled}), r) for row, r in group]
        table.add("  `must` of bundled ids only", covered, published=False)
    list_faults(results, report)
    list_unknown_fires(results, known, report)
