"""Transcripts of one JSON object a line: read whole, from the end, or from a known place."""

import json
import os
import stat
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import orjson

from waysd.hosts.host import PayloadError
from waysd.record.log import Skipped

Row = dict[str, Any]

_FIRST_READ = 32 * 1024


def json_object(content: bytes) -> Row:
    try:
        value = orjson.loads(content)
    except orjson.JSONDecodeError:
        try:  # orjson refuses a byte-order mark, and the half surrogate pairs of JavaScript
            value = json.loads(content.decode("utf-8-sig", "replace"))
        except (ValueError, RecursionError):
            raise PayloadError("the payload is not valid JSON") from None
    if not isinstance(value, dict):
        raise PayloadError("the payload is not a JSON object")
    return value


def count_at(source: object, key: str) -> int:
    value = source.get(key) if isinstance(source, dict) else None
    return value if type(value) is int and 0 < value < 1 << 40 else 0


def rows_from_end(path: str, reach: int, cues: tuple[bytes, ...]) -> Iterator[Row]:
    """Only lines that hold a cue are parsed."""
    for line in _lines_from_end(path, reach):
        if any(cue in line for cue in cues):
            try:
                yield json_object(line)
            except PayloadError:
                continue


def _lines_from_end(path: str, reach: int) -> Iterator[bytes]:
    try:
        descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
    except OSError:
        return
    try:
        status = os.fstat(descriptor)
        end = status.st_size if stat.S_ISREG(status.st_mode) else 0
        limit, step, partial = max(end - reach, 0), _FIRST_READ, b""
        while end > limit:
            start = max(end - step, limit)
            partial, *lines = (os.pread(descriptor, end - start, start) + partial).split(b"\n")
            yield from reversed(lines)
            end, step = start, step * 2
        yield partial
    except OSError:
        return
    finally:
        os.close(descriptor)


def new_lines(path: str, offsets: dict[str, int]) -> Iterator[bytes]:
    if not os.path.isfile(path) or (size := os.path.getsize(path)) == offsets.get(path):
        return
    if offsets.setdefault(path, 0) > size:  # it has been written anew
        offsets[path] = 0
    with open(path, "rb") as file:
        file.seek(offsets[path])
        for line in file:
            yield line
            if not line.endswith(b"\n"):  # the rest is yet to come
                return
            offsets[path] += len(line)


def rows(path: Path, skipped: Skipped, containing: tuple[bytes, ...] = ()) -> Iterator[Row]:
    with path.open("rb") as file:
        for line in file:
            if line.isspace() or (containing and not any(cue in line for cue in containing)):
                continue
            try:
                row = json_object(line)
            except PayloadError:
                skipped.torn_lines += 1
                continue
            if isinstance(row.get("type"), str):
                yield row
            else:
                skipped.unknown_events += 1
