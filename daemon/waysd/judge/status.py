"""The gate's account of itself, for health and `ways judge status`. It holds no key and no text."""

import math
from typing import Any

from waysd.base.errors import Problem
from waysd.base.rows import located
from waysd.judge import cost, keys, spending
from waysd.judge.judge import Judge
from waysd.judge.question import JudgeError, Question


def report(judge: Judge | Problem | None) -> dict[str, Any]:
    """`state` is off, ready, broken (the user must act), capped, or resting (the breaker)."""
    if judge is None:
        return {"mode": "off", "state": "off", "reason": None}
    if isinstance(judge, Problem):
        return {"mode": "off", "state": "broken", "reason": located(judge)}
    gate, profile, breaker = judge.setup.gate, judge.setup.profile, judge.breaker
    state, cause, spent = "ready", judge.last_failure, None
    try:
        spent = spending.spent_today()
        keys.read_key(judge.setup)
    except JudgeError as failure:
        state, cause = "broken", str(failure)
    else:
        if refusal := spent.refusal(gate, cost.estimate(Question("", [""]), profile)):
            state, cause = "capped", refusal
        elif breaker.seconds_left:
            state = "resting"
    return {
        "mode": gate.mode,
        "state": state,
        "reason": cause or None,
        "engine": gate.engine,
        "provider": profile.provider,
        "model": profile.model,
        "destination": profile.destination,
        "threshold": profile.threshold,
        "breaker": {
            "state": breaker.state,
            "failures": breaker.failures,
            "retry_in_seconds": math.ceil(breaker.seconds_left),
        },
        "cap": {
            "usd": gate.daily_cap_usd,
            "calls": gate.daily_cap_calls,
            "usd_today": spent and round(spent.usd, 6),
            "calls_today": spent and spent.calls,
        },
    }
