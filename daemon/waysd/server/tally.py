"""Running counts of the daemon's work. Every label is one of our own words, never the user's."""

import bisect
import copy
import threading
from collections import Counter, deque
from collections.abc import Iterable
from dataclasses import dataclass, field

from waysd.session.call import Answer

# In seconds. The last two are the deadlines for tools and for prompts.
LATENCY_BOUNDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 3.0)
RESULTS = ("replied", "silent", "late", "ignored")
_LATENCY_SAMPLES = 1000


@dataclass
class Tally:
    calls: Counter[str] = field(default_factory=Counter)  # by result
    ignored: Counter[str] = field(default_factory=Counter)  # by cause
    unknown_callers: Counter[str] = field(default_factory=Counter)  # some of those
    heard: dict[str, float] = field(default_factory=dict)  # when each host last called
    decisions: Counter[tuple[str, str]] = field(default_factory=Counter)  # by lane and outcome
    events: Counter[str] = field(default_factory=Counter)
    latency_buckets: Counter[int] = field(default_factory=Counter)  # by place among the bounds
    latency_sum: float = 0.0
    latencies: deque[float] = field(default_factory=lambda: deque(maxlen=_LATENCY_SAMPLES))
    _lock: threading.Lock = field(default_factory=threading.Lock)

    def timed(self, seconds: float) -> None:
        with self._lock:
            self.latencies.append(seconds)
            self.latency_buckets[bisect.bisect_left(LATENCY_BOUNDS, seconds)] += 1
            self.latency_sum += seconds

    def ignore(self, cause: str, *, is_stranger: bool = False) -> None:
        with self._lock:
            self.calls["ignored"] += 1
            self.ignored[cause] += 1
            self.unknown_callers.update([cause] * is_stranger)

    def settled(self, answer: Answer, *, delivered: bool) -> None:
        result = "late" if not delivered else "replied" if answer.body else "silent"
        decisions = [
            (reserved.kind, "late" if decision.shown and not delivered else str(decision.outcome))
            for reserved in answer.reservations
            if reserved.verdict
            for decision in reserved.verdict.decisions
        ]
        with self._lock:
            self.calls[result] += 1
            self.decisions.update(decisions)

    def logged(self, names: Iterable[str]) -> None:
        with self._lock:
            self.events.update(names)

    def snapshot(self) -> "Tally":
        with self._lock:
            return Tally(**{k: copy.copy(v) for k, v in vars(self).items() if k != "_lock"})
