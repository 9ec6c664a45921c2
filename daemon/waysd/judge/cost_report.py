"""The `judge_call` lines of the event log, added up."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

from waysd.record.log import number

TOKENS = ("input_tokens", "output_tokens", "cache_read_tokens", "cache_write_tokens")
_PREFIXES = {"day": len("2026-01-31"), "month": len("2026-01")}


def summarise(events: Iterable[Mapping[str, str]], by: str, since: str = "") -> dict[str, Any]:
    """`by` is day, month, session or project; `since` is the start of a UTC timestamp."""
    calls = [dict(e) for e in events if e["event"] == "judge_call" and e["ts"] >= since]
    groups = defaultdict(list)
    for call in calls:
        groups[call["ts"][: _PREFIXES[by]] if by in _PREFIXES else call.get(by, "")].append(call)
    rows = [{by: name, **_total(groups[name])} for name in sorted(groups)]
    if by not in _PREFIXES:
        rows.sort(key=lambda row: -row["cost_usd"])
    return {"by": by, "since": since or None, "rows": rows, "total": _total(calls)}


def _total(calls: list[dict[str, str]]) -> dict[str, Any]:
    costs = [number(call, "cost_usd") for call in calls]
    # A cost of 0 is never written, so a source with no figure means that the call was free.
    unknown = (call.get("cost_source", "unknown") == "unknown" for call in calls)
    return {
        "calls": len(calls),
        "failed": sum(call.get("outcome") == "fallback" for call in calls),
        "for_learning": sum(call.get("purpose") == "learning" for call in calls),
        **{name: round(sum(number(call, name) or 0 for call in calls)) for name in TOKENS},
        "cost_usd": round(sum(cost or 0.0 for cost in costs), 8),
        "unknown_cost_calls": sum(c is None and u for c, u in zip(costs, unknown, strict=True)),
    }
