"""A run as JSON. `suite_summary` and the first keys of each result are gsd-skill-creator's."""

from dataclasses import asdict
from typing import Any

from waysd.testing.offline.explaining import faults, shown_scores
from waysd.testing.offline.run import Run
from waysd.testing.offline.search import Comparison, Point, ThresholdSweep
from waysd.workspace.grading.grader import Confusion, Grader, Result, totals

_FORMAT_VERSION = 1


def as_json(run: Run) -> dict[str, Any]:
    counts = totals(run.results)
    passed = sum(result.passed for result in run.results)
    report = {
        "version": _FORMAT_VERSION,
        "passed": not run.failures,
        "failures": run.failures,
        "suite_summary": {
            "total": len(run.results),
            "passed": passed,
            "failed": len(run.results) - passed,
            **_rates(counts),
            "mcc": counts.mcc,
            "threshold_used": run.suite.threshold,
        },
        "counts": counts._asdict(),
        "accuracy": run.accuracy,
        "rates": {group: asdict(r) | {"rate": r.rate} for group, r in run.rates.items()},
        "negatives": {"total": run.negatives, "fired": run.noisy_negatives},
        "results": [_result(run.grader, result) for result in run.results],
        "skipped": [{"test_id": case.id, "reason": reason} for case, reason in run.skipped],
        "coverage_gaps": list(map(asdict, run.gaps)),
        "also_examples": list(map(asdict, run.leaks)),
        "warnings": run.suite.warnings,
    }
    if run.calibration:
        report["calibration"] = _calibration(run.calibration)
    if run.comparison:
        report["comparison"] = _comparison(run.grader, run.comparison)
    return report


def _rates(counts: Confusion) -> dict[str, float]:
    return {"precision": counts.precision, "recall": counts.recall, "f1": counts.f1}


def _result(grader: Grader, result: Result) -> dict[str, Any]:
    case = result.case

    def spelt(way: str) -> str:
        return grader.suite.spelling(way, case)

    return {
        "test_id": case.id,
        "passed": result.passed,
        "activated": list(map(spelt, result.activated)),
        **_rates(result.counts),
        "prompt": case.frame.text,
        "expected": list(map(spelt, case.expected)),
        "missed": list(map(spelt, result.missed)),
        "forbidden": list(map(spelt, result.forbidden)),
        "faults": faults(grader, result),
        "scores": {spelt(w): grader.score(result.scored, w) for w in shown_scores(grader, result)},
        "tags": case.tags,
        "file": case.file,
        "line": case.line,
    }


def _calibration(calibration: ThresholdSweep) -> dict[str, Any]:
    def point(found: Point) -> dict[str, float]:
        return {"threshold": found.threshold, **_rates(found.counts)}

    return {
        "curve": list(map(point, calibration.curve)),
        "best": point(calibration.best),
        "current": point(calibration.current),
        "change": calibration.change,
    }


def _comparison(grader: Grader, comparison: Comparison) -> dict[str, Any]:
    def pairs(found: list[tuple[Result, Result]]) -> list[dict[str, Any]]:
        return [
            {"test_id": a.case.id, "before": _result(grader, a), "after": _result(grader, b)}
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
