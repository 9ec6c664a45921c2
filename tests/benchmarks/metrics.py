"""Figures of merit from (labelled row, ranking) pairs."""

from collections import Counter, defaultdict

import numpy as np

from tests.support.workspaces import fired

RESAMPLES = 2000
# Nearly every pair scores close to 0 and is irrelevant. Counting those would flatter any matcher.
CALIBRATED_FROM = 0.1


def tally(row, ranking):
    fires, order = fired(ranking), [ranked.way for ranked in ranking.rows]
    return Counter(
        rows=1,
        fires=len(fires),
        relevant=len(fires & (row.must | row.ok)),
        found=len(fires & row.must),
        must=len(row.must),
        needy=bool(row.must),
        first=not row.must.isdisjoint(order[:1]),
        in_three=len(row.must.intersection(order[:3])),
    )


def rates(total):
    def share(part, whole):
        return total[part] / total[whole] if total[whole] else 0.0

    return {
        "precision": share("relevant", "fires"),
        "recall": share("found", "must"),
        "must-only P": share("found", "fires"),
        "irrelevant/100": 100 * (share("fires", "rows") - share("relevant", "rows")),
        "top-1": share("first", "needy"),
        "recall@3": share("in_three", "must"),
    }


def calibration_error(results):
    """The mean gap between probability and the share that is relevant, over bins of 0.1."""
    bins = defaultdict(list)
    for row, ranking in results:
        for ranked in ranking.rows:
            if ranked.probability >= CALIBRATED_FROM:
                gap = ranked.probability - (ranked.way in row.must or ranked.way in row.ok)
                bins[min(int(ranked.probability * 10), 9)].append(gap)
    pairs = sum(map(len, bins.values()))
    return sum(abs(sum(gaps)) for gaps in bins.values()) / pairs if pairs else float("nan")


def resampled(sources, rates):
    """The figures of the sources' counts, and for each a 95% interval from resampling sources."""
    draws = np.random.default_rng(0).integers(len(sources), size=(RESAMPLES, len(sources)))
    drawn = [rates(sum((sources[at] for at in draw), Counter())) for draw in draws]
    figures = rates(sum(sources, Counter()))
    return figures, {name: np.percentile([r[name] for r in drawn], [2.5, 97.5]) for name in figures}


def summarise(results):
    by_source = defaultdict(Counter)
    for row, ranking in results:
        by_source[row.source].update(tally(row, ranking))
    figures, intervals = resampled(list(by_source.values()), rates)
    return figures | {"calibration": calibration_error(results)}, intervals
