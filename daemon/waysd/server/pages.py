"""What monitors read. Any local user can reach the port, so these hold no path and no user text."""

import json
from typing import TYPE_CHECKING, Any

from waysd.server import health
from waysd.server.service import Service

if TYPE_CHECKING:
    from waysd.server.port_server import Page, Pages


def for_the_port(service: Service) -> "Pages":
    return {"/health": lambda: health_page(service), "/metrics": lambda: metrics_page(service)}


def health_page(service: Service) -> "Page":
    report = _public(health.report(service, ""))
    return health.http_status(report), "application/json", json.dumps(report).encode()


def metrics_page(service: Service) -> "Page":
    from waysd.server import metrics

    text = metrics.render(_public(health.report(service, "")), service.tally.snapshot())
    return 200, metrics.CONTENT_TYPE, text


def _public(report: dict[str, Any]) -> dict[str, Any]:
    """Field by field, so that whatever is added to the report stays private."""
    corpus = report["corpus"]
    parts = dict.fromkeys(reason["part"] for reason in report["reasons"])
    return {
        **{key: report[key] for key in ("status", "version", "uptime_seconds", "latency_ms")},
        "reasons": [
            {"part": part, "reason": f"the {part} has a fault", "remedy": "run `hookclient doctor`"}
            for part in parts
        ],
        "models": [{"loaded": model["loaded"]} for model in report["models"]],
        "corpus": {
            "size": corpus["size"],
            "checks": corpus["checks"],
            "errors": len(corpus["errors"]),
            "warnings": len(corpus["warnings"]),
        },
        "index": {key: report["index"][key] for key in ("complete", "embedded", "total")},
    }
