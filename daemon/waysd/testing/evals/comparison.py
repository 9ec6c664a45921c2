"""Runs side by side: of two models, or of two texts."""

from typing import Any

from waysd.testing.evals.execution import EvalRun


def row(run: EvalRun) -> dict[str, Any]:
    side = run.with_skill
    return {
        "model": run.suite.model,
        "skill": run.suite.guidance.name,
        "pass": side.passed,
        "total": len(run.suite.tasks),
        "accuracy": round(side.rate, 4),
        "unclear": len(side.unclear),
        "mean_duration_ms": round(side.duration_ms),
        "errors": side.errors,
        "complete": run.is_complete,
        "results": str(run.folder),
    }


def recommend(rows: list[dict[str, Any]]) -> tuple[str | None, str]:
    """`base`, `candidate` or None, and why."""
    if len(rows) < 2 or any(row["errors"] or not row["complete"] for row in rows):
        return None, "not every trial got an answer"
    base, candidate = rows
    for key, sign, reason in (
        ("accuracy", 1, "higher accuracy"),
        ("unclear", -1, "equal accuracy, fewer unclear points"),
        ("mean_duration_ms", -1, "equal accuracy and unclear points, shorter duration"),
    ):
        if gain := sign * (candidate[key] - base[key]):
            return "candidate" if gain > 0 else "base", reason
    return "base", "no difference"
