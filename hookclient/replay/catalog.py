"""Which sessions the log holds, and in which files, found without parsing every line."""

import contextlib
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from hookclient import files, paths
from hookclient.errors import UserError
from hookclient.replay import log

_FORMAT_VERSION = 1
_SESSION = re.compile(rb'"session": ?"([^"\n]+)"')


class Trace(NamedTuple):
    """The last sign of a session. Later ones sort higher."""

    ts: str
    frame: str
    session: str
    project: str


Catalog = dict[Path, list[Trace]]


def location() -> Path:
    """What is known of the archives, which do not change. Safe to delete."""
    return Path(paths.state_dir(), "archive-sessions.json")


def read() -> Catalog:
    *archives, live = log.files()
    keys = {path: _key(path) for path in archives}
    known: dict[str, list[Trace]] = {}
    with contextlib.suppress(UserError, OSError, TypeError):
        stored = files.read_versioned(location(), _FORMAT_VERSION)
        known = {key: [Trace(*row) for row in rows] for key, rows in stored.items()}
    new = [path for path in archives if keys[path] not in known]
    with ThreadPoolExecutor(2) as pool:  # one inflates while the other searches
        *fresh, newest = pool.map(_traces, [*new, live])
    known |= {keys[path]: traces for path, traces in zip(new, fresh, strict=True)}
    if new:
        with contextlib.suppress(OSError):
            files.write_versioned(location(), _FORMAT_VERSION, {k: known[k] for k in keys.values()})
    return {path: known[keys[path]] for path in archives} | {live: newest}


def _key(path: Path) -> str:
    try:
        status = path.stat()
    except OSError:
        return path.name
    return f"{path.name} {status.st_size} {status.st_mtime_ns}"


def _traces(path: Path) -> list[Trace]:
    found: dict[str, Trace] = {}
    for block in log.blocks(path, log.Skipped()):
        for name, at in {match[1]: match.start() for match in _SESSION.finditer(block)}.items():
            if trace := _last_trace(block, name, at):
                earlier = found.get(trace.session, trace)
                found[trace.session] = max(trace, earlier)._replace(
                    project=trace.project or earlier.project
                )
    return list(found.values())


def _last_trace(block: bytes, name: bytes, at: int) -> Trace | None:
    """The last line may be torn, or name no project, or be a remark made afterwards."""
    bare = None
    while at >= 0:
        start, end = log.line_around(block, at)
        event = log.parse(block[start:end])
        if event and event["session"] and event["event"] != "way_feedback":
            project = event.get("project", "")
            trace = Trace(event["ts"], event.get("frame", ""), event["session"], project)
            if project or bare:
                return (bare or trace)._replace(project=project)
            bare = trace
        at = block.rfind(name, 0, start)
    return bare
