"""A run as JSON. `suite_summary` and the first keys of each result are gsd-skill-creator's."""

from dataclasses import asdict
from functools import partial
from typing import Any

from waysd.testing.offline.explaining import faults, shown_scores
from waysd.testing.offline.run import Run
from waysd.testing.offline.search import Comparison, Point
from waysd.testing.offline.steps import Played
from waysd.workspace.grading.grader import Confusion, Result, score, totals
from waysd.workspace.grading.suite import Suite

_FORMAT_VERSION = 1


def as_json(run: Run) -> dict[str, Any]:
    counts = totals(run.results)
    passed = sum(result.passed for result in run.results)
    passed += sum(not each.fault for each in run.played)
    total = len(run.results) + len(run.played)
    report = {
        "version": _FORMAT_VERSION,
        "passed": not run.failures,
        "failures": run.failures,
        "suite_summary": {
            "total": total,
            "passed": passed,
            "failed": total - passed,
            **_rates(counts),
            "mcc": counts.mcc,
            "threshold_used": run.suite.threshold,
        },
        "counts": counts._asdict(),
        "accuracy": run.accuracy,
        "rates": {group: asdict(r) | {"rate": r.rate} for group, r in run.rates.items()},
        "negatives": {"total": run.negatives, "fired": run.noisy_negatives},
        "results": [_result(run.suite, result) for result in run.results],
        "steps": list(map(_played, run.played)),
        "skipped": [{"test_id": case.id, "reason": reason} for case, reason in run.skipped],
        "coverage_gaps": list(map(asdict, run.gaps)),
        "also_examples": list(map(asdict, run.leaks)),
        "warnings": run.suite.warnings,
    }
    if sweep := run.calibration:
        report["calibration"] = {
            "curve": list(map(_point, sweep.curve)),
            "best": _point(sweep.best),
            "current": _point(sweep.current),
            "change": sweep.change,
        }
    if run.comparison:
        report["comparison"] = _comparison(run.suite, run.comparison)
    return report


def _rates(counts: Confusion) -> dict[str, float]:
    return {"precision": counts.precision, "recall": counts.recall, "f1": counts.f1}


def _result(suite: Suite, result: Result) -> dict[str, Any]:
    case = result.case
    spelt = partial(suite.spelling, case=case)
    return {
        "test_id": case.id,
        "passed": result.passed,
        "activated": list(map(spelt, result.activated)),
        **_rates(result.counts),
        "prompt": case.frame.text,
        "expected": list(map(spelt, case.expected)),
        "missed": list(map(spelt, result.missed)),
        "forbidden": list(map(spelt, result.forbidden)),
        "faults": faults(suite, result),
        "scores": {spelt(w): score(result.scored, w) for w in shown_scores(suite, result)},
        "tags": case.tags,
        "file": case.file,
        "line": case.line,
    }


def _played(played: Played) -> dict[str, Any]:
    case = played.case
    return {
        "test_id": case.id,
        "passed": not played.fault,
        "way": case.way,
        "breach_at": case.breach_at,
        "spoke_at": played.speech.step,
        "said": played.speech.said,
        "faults": [played.fault] if played.fault else [],
        "file": case.file,
        "line": case.line,
    }


def _point(point: Point) -> dict[str, float]:
    return {"threshold": point.threshold, **_rates(point.counts)}


def _comparison(suite: Suite, comparison: Comparison) -> dict[str, Any]:
    def pairs(found: list[tuple[Result, Result]]) -> list[dict[str, Any]]:
        return [
            {"test_id": a.case.id, "before": _result(suite, a), "after": _result(suite, b)}
            for a, b in found
        ]

    return {
        "way": comparison.incumbent.id,
        "incumbent": {"file": comparison.incumbent.path, **_rates(totals(comparison.before))},
        "candidate": {"file": str(comparison.candidate), **_rates(totals(comparison.after))},
        "winner": "candidate" if comparison.candidate_wins else "incumbent",
        "flipped": pairs(comparison.flipped),
        "shifted": pairs(comparison.shifted),
    }
