"""One turn of `iterate`: what a run adds to the ledger, and whether to stop."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from enum import StrEnum
from typing import Any

from waysd.testing.evals.diagnosis import Residual, residuals
from waysd.testing.evals.fix_history import Ledger, PastIteration
from waysd.testing.evals.outcomes import Side

USUAL_ITERATIONS = 4


class Progress(StrEnum):
    CONVERGED = "CONVERGED"
    DIVERGING = "DIVERGENCE-SIGNAL"
    CAPPED = "CAPPED"


@dataclass(frozen=True, slots=True)
class Iteration:
    entry: dict[str, Any]  # as written to the ledger
    verdict: Progress | None
    residuals: list[Residual]
    counted_so_far: int


def _quiet_streak(history: Sequence[PastIteration]) -> int:
    """An iteration that does not count adds nothing, but a new rule in it still ends the streak."""
    streak = 0
    for past in history:
        streak = 0 if past.new_rules else streak + past.counts
    return streak


def verdict_on(history: Sequence[PastIteration]) -> Progress | None:
    if not history[-1].counts:
        return None
    if _quiet_streak(history) >= 2:
        return Progress.CONVERGED
    new = [past.new_rules for past in history if past.counts][-3:]
    return Progress.DIVERGING if len(new) == 3 and all(new) and new[2] >= new[0] else None


def record(ledger: Ledger, side: Side, scope: str | None = None) -> Iteration:
    """`scope` names the task, if only one was run."""
    number = ledger.next_number
    new, reseen = ledger.add_points(side.unclear, number)
    history = [*ledger.history, PastIteration(number, len(new), counts=not side.errors)]
    verdict, left = verdict_on(history), residuals(side)
    blocking = sum(residual.kind == "blocking" for residual in left)
    entry: dict[str, Any] = {
        "iter": number,
        "timestamp": datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z"),
        "overall_pass_rate": None if side.errors else round(side.rate, 4),
        "new_unclear_count": len(new),
        "reseen_count": len(reseen),
        "total_unclear": len(new) + len(reseen),
        "new_rules": new,
        "reseen_rules": reseen,
    }
    if scope:
        entry["scope"] = scope
    if left:
        entry["residuals"] = [asdict(residual) for residual in left]
    if side.errors:
        entry["runner_errors"] = side.errors
    else:
        if verdict is Progress.CONVERGED and not blocking:
            entry["status"] = "converged"
        else:
            entry["status"] = "converging" if new else "near_convergence"
        entry["rationale"] = (
            f"Iteration {number}{f' ({scope} only)' if scope else ''} has a pass rate of "
            f"{side.rate:.1%}. Iterations in a row with no new rule: {_quiet_streak(history)}. "
            f"Blocking residuals: {blocking}."
        )
    ledger.append(["iterations"], [entry])
    if not side.errors:
        ledger.set_convergence(entry["status"], entry["rationale"])
    return Iteration(entry, verdict, left, sum(past.counts for past in history))
