"""Transcripts of one JSON object a line: read whole, from the end, or from a known place."""

import contextlib
import json
import os
import stat
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import orjson

from waysd.base.redaction import encodable
from waysd.hosts.host import PayloadError
from waysd.record.log import Skipped

Row = dict[str, Any]

_FIRST_READ = 32 * 1024
_FIRST_ROWS = 4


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
                yield json_object(line)
            except PayloadError:
                skipped.torn_lines += 1


def last_rows(path: str, reach: int, cues: tuple[bytes, ...]) -> Iterator[list[Row]]:
    """Ever more of the file's end, each time in order, for a reader that cannot go backwards."""
    found: list[Row] = []
    wanted = _FIRST_ROWS
    for row in rows_from_end(path, reach, cues):
        found.append(row)
        if len(found) == wanted:
            yield found[::-1]
            wanted *= 4
    yield found[::-1]


def row_at(source: Row, *keys: str) -> Row:
    for key in keys:
        source = value if isinstance(value := source.get(key), dict) else {}
    return source


def rows_at(source: Row, key: str) -> list[Row]:
    listed = source.get(key)
    return [each for each in listed if isinstance(each, dict)] if isinstance(listed, list) else []


def string_at(source: Row, key: str) -> str:
    return encodable(value) if isinstance(value := source.get(key), str) else ""


def prose_at(source: Row, key: str) -> str:
    """Which is one string, or a list of parts."""
    parts = (string_at(part, "text") for part in rows_at(source, key) if not part.get("thought"))
    return string_at(source, key) or "\n".join(filter(None, parts))


def new_rows(path: str, offsets: dict[str, int]) -> Iterator[Row]:
    for line in new_lines(path, offsets):
        with contextlib.suppress(PayloadError):
            yield json_object(line)
