"""Which sessions the log holds, and in which files, found without parsing every line."""

import contextlib
import re
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import orjson

from hookclient import paths
from waysd.base import files
from waysd.base.errors import UserError
from waysd.record import log

_FORMAT_VERSION = 1
_SESSION = re.compile(rb'"session": ?"[^"]+"')
_RECENT_BYTES = 4 * 1024 * 1024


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
    live = log.files()[-1]
    return of_archives() | {live: _traces(live)}


def of_archives() -> Catalog:
    """The daemon asks for this after each rotation, so that no command has to wait."""
    keys = {path: _key(path) for path in log.files()[:-1]}
    known: dict[str, list[Trace]] = {}
    with contextlib.suppress(UserError, OSError, TypeError):
        stored = files.read_versioned(location(), _FORMAT_VERSION)
        known = {key: [Trace(*row) for row in rows] for key, rows in stored.items()}
    if new := [path for path in keys if keys[path] not in known]:
        with ThreadPoolExecutor(2) as pool:  # one inflates while the other searches
            known |= zip((keys[path] for path in new), pool.map(_traces, new), strict=True)
        with contextlib.suppress(OSError):
            files.write_versioned(location(), _FORMAT_VERSION, {k: known[k] for k in keys.values()})
    return {path: known[key] for path, key in keys.items()}


def recent() -> list[Trace]:
    """From the end of the live file."""
    try:
        with log.files()[-1].open("rb") as file:
            file.seek(max(file.seek(0, 2) - _RECENT_BYTES, 0))
            return _traces_in([file.read() + b"\n"])
    except OSError:
        return []


def starting_with(prefix: str) -> list[Trace]:
    """From the live file. Other sessions may be among them."""
    needle = orjson.dumps(prefix)[:-1]
    return _traces_in(b for b in log.blocks(log.files()[-1], log.Skipped()) if needle in b)


def _key(path: Path) -> str:
    try:
        status = path.stat()
    except OSError:
        return path.name
    return f"{path.name} {status.st_size} {status.st_mtime_ns}"


def _traces(path: Path) -> list[Trace]:
    return _traces_in(log.blocks(path, log.Skipped()))


def _traces_in(blocks: Iterable[bytes]) -> list[Trace]:
    found: dict[str, Trace] = {}
    for block in blocks:
        at = len(block)
        # By their last lines, latest first, so that one pass backwards meets them all.
        for field in dict.fromkeys(reversed(_SESSION.findall(block))):
            at = block.rfind(field, 0, at)
            if trace := _last_trace(block, field, at):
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
