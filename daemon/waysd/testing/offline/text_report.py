"""A run as people read it: what went wrong first, the figures last."""

from collections import Counter
from collections.abc import Iterator, Sequence

from waysd.base.rows import shortened
from waysd.base.terminal import Parts
from waysd.base.wording import one_line, some
from waysd.testing.offline.explaining import activation, faults, shown_scores
from waysd.testing.offline.run import Run
from waysd.testing.offline.search import Comparison, ThresholdSweep
from waysd.workspace.grading.grader import Confusion, Result, score, totals
from waysd.workspace.grading.suite import Suite

_LISTED = 8  # of gaps, leaks and warnings, without --verbose
_PROMPT_WIDTH = 160
_BAR_WIDTH = 30


def as_lines(run: Run, *, verbose: bool) -> Iterator[Parts]:
    if verbose or not run.is_search:
        yield from _cases(run, verbose)
        yield from _played(run, verbose)
    yield from _notes(run, verbose)
    if run.results:
        yield from _summary(run)
    if run.played:
        passed = sum(not each.fault for each in run.played)
        yield [(f"{passed:,} of {some(len(run.played), 'case')} of steps passed", "bold")]
    if run.calibration:
        yield from _calibration(run.calibration)
    if run.comparison:
        yield from _comparison(run.suite, run.comparison)
    if run.failures:
        yield [("Failed: ", "bold red"), "; ".join(run.failures), "."]
    elif not run.is_search:
        yield [("Passed.", "bold green")]


def _cases(run: Run, verbose: bool) -> Iterator[Parts]:
    for result in run.results:
        if run.is_failed_by(result):
            label = "FAIL ", "bold red"
        elif not result.passed:
            label = "miss ", "yellow"
        elif result.is_noisy:
            label = "noisy", "yellow"
        elif verbose:
            label = "edge " if result.case.is_edge else "pass ", "green"
        else:
            continue
        yield from _case(run.suite, result, label, verbose)
        yield []


def _case(suite: Suite, result: Result, label: tuple[str, str], verbose: bool) -> Iterator[Parts]:
    case = result.case
    yield [label, f" {case.id}  ", (f"{shortened(case.file)}:{case.line}", "dim")]
    details = [case.description] * (verbose and bool(case.description))
    details += [
        f'"{case.frame.text if verbose else one_line(case.frame.text, _PROMPT_WIDTH)}"',
        *faults(suite, result),
    ]
    if others := [way for way in result.extra if way not in result.forbidden]:
        details.append("fired too: " + ", ".join(activation(suite, result, w) for w in others))
    if verbose:
        scores = (
            f"{suite.spelling(way, case)} {score(result.scored, way):.2f}"
            + " (fired)" * (way in result.activated)
            for way in shown_scores(suite, result)
        )
        details.append(f"scores: {', '.join(scores) or 'none'}")
        details += [_rates(result.counts)] if case.expected else []
    yield from _indented(6, "\n".join(details).split("\n"))


def _played(run: Run, verbose: bool) -> Iterator[Parts]:
    for each in run.played:
        if each.fault or verbose:
            case, label = each.case, ("FAIL ", "bold red") if each.fault else ("pass ", "green")
            yield [label, f" {case.id}  ", (f"{shortened(case.file)}:{case.line}", "dim")]
            details = "\n".join(filter(None, [case.why, each.fault, each.speech.said]))
            yield from _indented(6, details.splitlines())
            yield []


def _indented(width: int, lines: Sequence[str]) -> list[Parts]:
    return [[" " * width + line] for line in lines]


def _notes(run: Run, verbose: bool) -> Iterator[Parts]:
    def section(title: str, lines: Sequence[str]) -> Iterator[Parts]:
        if lines:
            yield [(title, "bold yellow")]
            yield from _indented(2, lines if verbose else lines[:_LISTED])
            if not verbose and len(lines) > _LISTED:
                yield [(f"  and {len(lines) - _LISTED} more; --verbose lists them", "dim")]
            yield []

    left_out = Counter(reason for _, reason in run.skipped)
    leaks = [
        f"{shortened(leak.file)}:{leak.line}: an example of {leak.way}: "
        f'"{one_line(leak.prompt, _PROMPT_WIDTH)}"'
        for leak in run.leaks
    ]
    yield from section("Warnings", list(map(shortened, run.suite.warnings)))
    yield from section("Rows left out", [f"{count}: {why}" for why, count in left_out.items()])
    yield from section("Coverage gaps", [gap.message for gap in run.gaps])
    yield from section("Test prompts that are also examples", leaks)


def _rates(counts: Confusion) -> str:
    return f"precision {counts.precision:.3f}  recall {counts.recall:.3f}  F1 {counts.f1:.3f}"


def _summary(run: Run) -> Iterator[Parts]:
    counts, total = totals(run.results), len(run.results)
    passed = sum(result.passed for result in run.results)
    matcher = run.suite.catalog.settings["matcher"]
    yield [
        (f"{passed:,} of {some(total, 'case')} passed", "bold"),
        f" with the {matcher} matcher at threshold {run.suite.threshold:.2f}",
    ]
    yield [f"  {_rates(counts)}  MCC {counts.mcc:.3f}"]
    for group, rate in run.rates.items():
        figures = f"{rate.hits} of {rate.total} fired ({rate.rate:.1%}, floor {rate.floor:.0%})"
        yield [f"  {group:<12}", (figures, "none" if rate.is_met else "red")]
    if run.negatives:
        yield [f"  {'negative':<12}{run.noisy_negatives} of {run.negatives} fired"]


def _calibration(calibration: ThresholdSweep) -> Iterator[Parts]:
    yield []
    yield [("threshold  precision  recall     F1", "bold")]
    for point in calibration.curve:
        counts = point.counts
        figures = f"{point.threshold:9.2f}{counts.precision:11.3f}{counts.recall:8.3f}"
        yield [f"{figures}{counts.f1:7.3f}  ", ("█" * round(_BAR_WIDTH * counts.f1), "cyan")]
    best, current = calibration.best, calibration.current
    yield [f"Current threshold {current.threshold:.2f}: F1 {current.counts.f1:.3f}"]
    yield [
        (f"Best threshold    {best.threshold:.2f}: F1 {best.counts.f1:.3f}", "bold"),
        f" ({calibration.change:+.3f})",
    ]


def _comparison(suite: Suite, comparison: Comparison) -> Iterator[Parts]:
    yield []
    for before, after in comparison.flipped:
        label = ("fixed", "green") if after.passed else ("broke", "bold red")
        yield [label, f' {after.case.id}  "{one_line(after.case.frame.text, _PROMPT_WIDTH)}"']
        tense, failing = ("was", before) if after.passed else ("now", after)
        yield from _indented(6, [f"{tense}: {fault}" for fault in faults(suite, failing)])
    for before, after in comparison.shifted:
        moves = [
            ("+" if way in after.activated else "-") + suite.spelling(way, after.case)
            for way in sorted({*before.activated} ^ {*after.activated})
        ]
        yield [("moved", "yellow"), f" {after.case.id}  {' '.join(moves)}"]
    one, other = totals(comparison.before), totals(comparison.after)
    yield [f"incumbent  {_rates(one)}  ", (shortened(comparison.incumbent.path), "dim")]
    yield [f"candidate  {_rates(other)}  ", (shortened(comparison.candidate), "dim")]
    outcome = "The candidate wins" if comparison.candidate_wins else "The incumbent stays"
    yield [(outcome, "bold"), f" (F1 {other.f1 - one.f1:+.3f})."]
