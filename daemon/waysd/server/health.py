"""The daemon's account of itself."""

import os
import time
from collections.abc import Iterable
from dataclasses import asdict
from typing import Any

from hookclient import __version__, paths
from waysd.base.errors import Problem, shortened
from waysd.judge import status as judge_status
from waysd.record.formats import timestamp
from waysd.server.service import Service
from waysd.workspace.indexer import Indexer

_MOST_LISTED = 100


def report(service: Service, project: str, *, alone: bool = False) -> dict[str, Any]:
    """Of the daemon and `project`. Outside any, and unless `alone`, of every warm one's files."""
    library = service.library
    for indexer in library.indexers:
        indexer.retry_if_model_changed()
    shared, workspace = library.workspace(""), library.workspace(project)
    lists_all = not alone and project in ("", paths.home())
    asked = [shared, workspace, *(library.warm() if lists_all else [])]
    in_use = {job.indexer for each in asked for job in each.jobs}
    library.switches()
    problems = [problem for each in asked for problem in each.problems()]
    problems += filter(None, [library.switches_problem])
    faults = [("model", fault) for each in (shared, workspace) for fault in each.faults]
    faults += service.record_faults()
    if service.monitor_port.fault:
        faults.append(("port", service.monitor_port.fault))
    counts = service.tally.snapshot()
    job, second, ways = workspace.job, workspace.multilingual_job, workspace.corpus.ways
    # Read before readiness, or an index finished in between would be built and yet "starting".
    building = any(not (j.complete or j.indexer.fault) for j in workspace.jobs + shared.jobs)
    # A later edit is indexed in a moment, and must not make a monitor's probe flap.
    service.was_ready = service.was_ready or shared.is_indexed
    return {
        "status": "degraded" if faults else "ok" if service.was_ready else "starting",
        "reasons": [asdict(fault) | {"part": part} for part, fault in dict.fromkeys(faults)],
        "version": __version__,
        "pid": os.getpid(),
        "uptime_seconds": round(time.monotonic() - service.started, 1),
        "monitor_port": service.monitor_port.open_port,
        "enabled": workspace.settings.enabled,
        "models": [
            {
                "name": indexer.model.name,
                "revision": indexer.model.revision,
                "folder": str(indexer.model_folder),
                "adapter": _adapter(indexer),
                "loaded": indexer.embedder is not None,
            }
            for indexer in library.indexers
            if indexer in in_use
        ],
        "matcher": {"name": workspace.settings.matcher, **(job.index.summary if job.index else {})},
        "multilingual": second.index.summary if second and second.index else None,
        "judge": judge_status.report(service.gate.current()),  # it fails open, so never degrades
        "corpus": {
            "size": len(ways),
            "checks": len(workspace.corpus.checks),
            "ids": list(ways),
            "roots": [
                asdict(scan.root) | {"ways": sum(way.root == scan.root for way in ways.values())}
                for scan in workspace.scans
            ],
            "errors": _listed(problem for problem in problems if not problem.is_warning),
            "warnings": _listed(problem for problem in problems if problem.is_warning),
        },
        "index": {
            "complete": workspace.is_indexed and shared.is_indexed,
            "building": building,
            "embedded": sum(each.embedded for each in workspace.jobs),
            "total": sum(each.total for each in workspace.jobs),
            "embedded_since_start": sum(indexer.texts_embedded for indexer in library.indexers),
        },
        "ignored_payloads": dict(counts.ignored),
        "unknown_callers": dict(counts.unknown_callers),
        "hosts": service.heard_earlier | {host: timestamp(at) for host, at in counts.heard.items()},
        "latency_ms": _percentiles(sorted(counts.latencies)),
    }


def http_status(report: dict[str, Any]) -> int:
    return 200 if report["status"] == "ok" else 503


def _adapter(indexer: Indexer) -> dict[str, str | None] | None:
    model = indexer.embedder.model if indexer.embedder else indexer.model
    if not model.adapter:
        return None
    return {"file": str(model.adapter), "sha256": model.adapter_sha256 or None}


def _listed(problems: Iterable[Problem]) -> list[dict[str, object]]:
    few = shortened(dict.fromkeys(problems), in_all=_MOST_LISTED)
    return [{"file": p.file, "line": p.line, "message": p.message} for p in few]


def _percentiles(seconds: list[float]) -> dict[str, float | None]:
    return {"count": len(seconds)} | {
        f"p{rank}": round(1000 * seconds[len(seconds) * rank // 100], 2) if seconds else None
        for rank in (50, 95, 99)
    }
