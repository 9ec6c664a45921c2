"""Prometheus text. Imported at the first scrape, so a daemon that nobody scrapes pays nothing."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from prometheus_client import CollectorRegistry, ProcessCollector, generate_latest
from prometheus_client.core import (
    CounterMetricFamily,
    GaugeMetricFamily,
    HistogramMetricFamily,
    Metric,
)
from prometheus_client.registry import Collector

from waysd.engine.decision import Outcome
from waysd.engine.lanes import BY_KIND
from waysd.server.tally import LATENCY_BOUNDS, RESULTS, Tally

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"
_STATUSES = ("starting", "ok", "degraded")
# Each series is there from the start, at 0, or `increase()` would miss the first of its kind.
_PARTS = ("model", "log", "store", "port")
_OUTCOMES = (*(str(outcome) for outcome in Outcome if outcome is not Outcome.MATCHED), "late")
_EVENTS = """
    session_start way_fired way_redisclosed check_fired way_nearmiss way_keyword_gated
    way_suppressed injection_suppressed way_feedback way_linted
    macro_timeout macro_skipped macro_failed postcheck_timeout postcheck_skipped
    way_judged judge_call gate_fallback gate_capped
""".split()  # noqa: SIM905


def render(public_health: dict[str, Any], counts: Tally) -> bytes:
    registry = CollectorRegistry()
    ProcessCollector(registry=registry)
    registry.register(_Reading(public_health, counts))
    return generate_latest(registry)


@dataclass(frozen=True, eq=False)
class _Reading(Collector):
    health: dict[str, Any]
    counts: Tally

    def collect(self) -> Iterator[Metric]:
        yield from _state(self.health)
        yield from _work(self.counts)


def _state(health: dict[str, Any]) -> Iterator[Metric]:
    corpus = health["corpus"]
    for name, meaning, value in (
        ("uptime_seconds", "Time since the daemon started.", health["uptime_seconds"]),
        ("ways", "Ways that every project shares.", corpus["size"]),
        ("index_complete", "1 once the shared ways are embedded.", health["index"]["complete"]),
    ):
        yield GaugeMetricFamily(f"waysd_{name}", meaning, float(value))
    statuses = {status: status == health["status"] for status in _STATUSES}
    faults = dict.fromkeys(_PARTS, 0) | {reason["part"]: 1 for reason in health["reasons"]}
    problems = {"error": corpus["errors"], "warning": corpus["warnings"]}
    for name, meaning, label, values in (
        ("build_info", "The daemon's version.", "version", {health["version"]: 1}),
        ("status", "1 for the present status.", "status", statuses),
        ("fault", "1 for each part that makes the daemon degraded.", "part", faults),
        ("file_problems", "Faults in way and settings files.", "level", problems),
    ):
        gauge = GaugeMetricFamily(f"waysd_{name}", meaning, labels=[label])
        for key, value in values.items():
            gauge.add_metric([key], float(value))
        yield gauge


def _work(counts: Tally) -> Iterator[Metric]:
    calls = {(result,): counts.calls[result] for result in RESULTS}
    events = {(name,): counts.events[name] for name in (*_EVENTS, *counts.events)}
    decisions = dict.fromkeys(itertools.product(BY_KIND, _OUTCOMES), 0) | counts.decisions
    for name, meaning, labels, values in (
        ("hook_calls", "Hook calls, by what came of them.", ["result"], calls),
        ("decisions", "Decisions about ways and checks.", ["lane", "outcome"], decisions),
        ("events", "Lines given to the event log.", ["event"], events),
    ):
        counter = CounterMetricFamily(f"waysd_{name}", meaning, labels=labels)
        for key, count in sorted(values.items()):
            counter.add_metric(key, count)
        yield counter
    bounds = [*map(str, LATENCY_BOUNDS), "+Inf"]
    within = itertools.accumulate(counts.latency_buckets[place] for place in range(len(bounds)))
    yield HistogramMetricFamily(
        "waysd_hook_duration_seconds",
        "Time that a hook call spends in the daemon.",
        buckets=list(zip(bounds, within, strict=True)),
        sum_value=counts.latency_sum,
    )
