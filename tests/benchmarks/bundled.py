"""The bundled ways on labelled prompts, with default settings, each row as a fresh session."""

from collections import Counter, defaultdict
from pathlib import Path

from tests.benchmarks.quality import Table
from tests.support import workspaces
from tests.support.workspaces import fired
from waysd.base import data
from waysd.base.errors import UserError
from waysd.corpus.roots import merge, scan_root
from waysd.engine.way import Root
from waysd.learning.weights.labelled import read_labelled

# Of the published data, the projects that the examples' writer did not read.
HELD_OUT = {"FSM1/cipher-box", "entireio/cli", "moredip/session-share", "saross/trap-extraction"}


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
    report.heading(f"{'Way':<44}{'wrong':>7}{'missed':>7}")
    for way, _ in (wrong + missed).most_common():
        report.line(f"{way:<44}{wrong[way]:7}{missed[way]:7}")


def run(options, report):
    rows = read_labelled(options.prompts)
    held_out = HELD_OUT if options.on_published_data else options.held_out
    if absent := held_out - {row.source for row in rows}:
        raise UserError(f"--held-out: {options.prompts} has no source {min(absent)}")
    known = set(merge([scan_root(Root("extra", str(options.ways)))]).ways)
    known.update(*(row.must | row.ok for row in rows))
    if options.more_labels:
        rows = with_more_labels(rows, read_labelled(options.more_labels), known)
    with workspaces.bench() as bench:
        loaded = bench.load(data.BUNDLED_WAYS)
        bundled = set(loaded.workspace.corpus.ways)
        results = [(row, loaded.prompt(row.prompt, row.previous)) for row in rows]

    groups = {"All prompts": results}
    if held_out:
        groups["Held-out prompts"] = [pair for pair in results if pair[0].source in held_out]
    table = Table(report, f"{len(bundled)} bundled ways")
    for name, group in groups.items():
        table.add(name, group)
        covered = [(row.model_copy(update={"must": row.must & bundled}), r) for row, r in group]
        table.add("  `must` of bundled ids only", covered, published=False)
    list_faults(results, report)
    list_unknown_fires(results, known, report)
