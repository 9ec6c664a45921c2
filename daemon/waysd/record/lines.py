"""The log in batches of small records. A dictionary for each of a million lines is too slow."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import msgspec

from waysd.record import log
from waysd.record.log import KNOWN_EVENTS, Skipped

# Small enough to stay in the processor's cache, and for one bad line to slow few others.
_BATCH_BYTES = 32 * 1024


class LogLine(msgspec.Struct, gc=False):
    """The fields of an event that the reports read."""

    ts: str
    event: str
    session: str = ""
    project: str = ""
    agent_id: str = "main"
    frame: str = ""
    way: str = ""
    check: str = ""
    trigger: str = "unknown"
    scope: str = "unknown"
    model: str = "(unstamped)"
    tokens: str = ""
    kind: str = "way"
    reason: str = ""
    verdict: str = ""
    distance: str = ""
    anchored: str = ""
    margin: str = ""
    matched_span: str = ""
    discarded: Any = None


_DECODER = msgspec.json.Decoder(LogLine)
_UNUSUAL = (msgspec.DecodeError, UnicodeDecodeError, RecursionError)


def batches(skipped: Skipped) -> Iterator[list[LogLine]]:
    """Oldest first."""
    for block in _read_ahead(b for path in log.files() for b in log.blocks(path, skipped)):
        end = 0
        while (start := end) < len(block):
            end = block.find(b"\n", start + _BATCH_BYTES) + 1 or len(block)
            lines = _decoded(memoryview(block)[start:end], skipped)
            known = [line for line in lines if line.event in KNOWN_EVENTS]
            skipped.unknown_events += len(lines) - len(known)
            yield known


def _read_ahead(blocks: Iterator[bytes]) -> Iterator[bytes]:
    """Decompression frees the interpreter, so the next block is read while this one is counted."""
    with ThreadPoolExecutor(1) as reader:
        coming = reader.submit(next, blocks, None)
        while (block := coming.result()) is not None:
            coming = reader.submit(next, blocks, None)
            yield block


def _decoded(text: memoryview, skipped: Skipped) -> list[LogLine]:
    try:
        return _DECODER.decode_lines(text)
    except _UNUSUAL:
        lines = [_one(line) for line in bytes(text).split(b"\n") if line.strip()]
        whole = [line for line in lines if line is not None]
        skipped.torn_lines += len(lines) - len(whole)
        return whole


def _one(text: bytes) -> LogLine | None:
    try:
        return _DECODER.decode(text)
    except _UNUSUAL:  # replay's parser also takes a BOM, and values that are not strings
        event = log.parse(text)
        return None if event is None else msgspec.convert(event, LogLine)
