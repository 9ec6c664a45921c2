"""Reading events.jsonl and its archives, whether we or agent-ways wrote them."""

import gzip
import math
import zlib
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path

import orjson

from hookclient import paths

Event = dict[str, str]


def _files() -> list[Path]:
    live = Path(paths.event_log())
    archives = {
        # A file is both plain and compressed for a moment, and must count once.
        path.name.removesuffix(".gz"): path
        for pattern in ("events?*.jsonl", "events?*.jsonl.gz")
        for path in live.parent.glob(pattern)
    }
    return [*(archives[name] for name in sorted(archives)), live]


def read_events(containing: str = "") -> Iterator[Event]:
    """Oldest file first. Torn and foreign lines are skipped, as are lines without `containing`."""
    needle = orjson.dumps(containing)[1:-1]
    for path in _files():
        for line in _lines(path):
            if needle in line and (event := _parse(line)):
                yield event


def _lines(path: Path) -> Iterator[bytes]:
    try:
        with gzip.open(path) if path.suffix == ".gz" else path.open("rb") as file:
            yield from file
    except (FileNotFoundError, IsADirectoryError, EOFError, gzip.BadGzipFile, zlib.error):
        return


def _parse(line: bytes) -> Event | None:
    try:
        event = orjson.loads(line)
    except orjson.JSONDecodeError:
        return None
    if not isinstance(event, dict) or not {"ts", "event", "session"} <= event.keys():
        return None
    return {key: value if isinstance(value, str) else str(value) for key, value in event.items()}


def number(event: Event, key: str) -> float | None:
    try:
        value = float(event.get(key, ""))
    except ValueError:
        return None
    return value if math.isfinite(value) else None


def seconds(ts: str) -> float:
    try:
        return datetime.fromisoformat(ts).replace(tzinfo=UTC).timestamp()
    except ValueError:
        return 0.0
