"""Reading events.jsonl and its archives, ours or those of agent-ways, and dropping lines."""

import gzip
import io
import math
import time
import zlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

import orjson

from hookclient import paths
from waysd.base.files import write_atomically

Event = dict[str, str]

_BLOCK_BYTES = 2 * 1024 * 1024  # larger ones leave the cache, and cost page faults
# A writer opens the file for each append, so it holds the old one no longer than this.
_APPEND_SECONDS = 0.05
_GZIP = 16 + zlib.MAX_WBITS
KNOWN_EVENTS = frozenset(
    """session_start way_fired way_redisclosed way_suppressed way_nearmiss way_keyword_gated
    check_fired injection_suppressed way_judged judge_call gate_fallback gate_capped
    judge_detach_skipped macro_timeout macro_skipped macro_failed postcheck_timeout
    postcheck_skipped way_pulled event_log_dropped way_feedback way_linted""".split()  # noqa: SIM905
)


@dataclass
class Skipped:
    """What a reader passed over."""

    torn_lines: int = 0
    unknown_events: int = 0
    damaged_files: int = 0

    def __str__(self) -> str:
        """Empty if there was nothing."""
        counts = ((count, name[:-1].replace("_", " ")) for name, count in vars(self).items())
        return ", ".join(f"{count} {noun}{'s' * (count != 1)}" for count, noun in counts if count)


def files() -> list[Path]:
    """Oldest first; the live one, which may not exist, is last."""
    live = Path(paths.event_log())
    archives = {
        # A file is both plain and compressed for a moment, and must count once.
        path.name.removesuffix(".gz"): path
        for pattern in ("events?*.jsonl", "events?*.jsonl.gz")
        for path in live.parent.glob(pattern)
    }
    return [*(archives[name] for name in sorted(archives)), live]


def read_events(
    containing: str = "", skipped: Skipped | None = None, among: Iterable[Path] | None = None
) -> Iterator[Event]:
    """Oldest file first. Only lines with `containing` in them are parsed."""
    needle, skipped = orjson.dumps(containing)[1:-1], skipped or Skipped()
    for path in files() if among is None else among:
        for block in blocks(path, skipped):
            for line in _lines_with(needle, block, skipped) if needle else io.BytesIO(block):
                if (event := parse(line)) is None:
                    skipped.torn_lines += not line.isspace()
                elif event["event"] in KNOWN_EVENTS:
                    yield event
                else:
                    skipped.unknown_events += 1


def blocks(path: Path, skipped: Skipped) -> Iterator[bytes]:
    """A file in large pieces, each of whole lines. What comes before any damage is kept."""
    rest = b""
    try:
        with path.open("rb") as file:
            if path.suffix != ".gz":
                while block := _whole_lines(file):
                    yield block if block.endswith(b"\n") else block + b"\n"
                return
            for piece in _inflated(file.read()):
                if end := piece.rfind(b"\n") + 1:
                    yield rest + memoryview(piece)[:end]  # one copy
                    rest = b""
                rest += piece[end:]
    except FileNotFoundError:
        return
    except (OSError, EOFError, zlib.error):
        skipped.damaged_files += 1
    if rest:
        yield rest + b"\n"


def _whole_lines(file: io.BufferedReader) -> bytes:
    """The end is found first, as joining a block to the rest of its last line would copy it."""
    start = file.tell()
    file.seek(start + _BLOCK_BYTES)
    size = _BLOCK_BYTES + len(file.readline())
    file.seek(start)
    block = file.read(size)
    return block if block.endswith(b"\n") else block + file.readline()  # it may have grown


def is_damaged(path: Path) -> bool:
    skipped = Skipped()
    for _ in blocks(path, skipped):
        pass
    return bool(skipped.damaged_files)


def _inflated(packed: bytes) -> Iterator[bytes]:
    """Not `gzip.open`, which is slower and gives up the whole of a read that meets damage."""
    while packed:
        member = zlib.decompressobj(_GZIP)
        while not member.eof:
            piece, packed = member.decompress(packed, _BLOCK_BYTES), member.unconsumed_tail
            if not (piece or member.eof):
                raise EOFError
            yield piece
        packed = member.unused_data


def line_around(block: bytes, at: int) -> tuple[int, int]:
    return block.rfind(b"\n", 0, at) + 1, block.index(b"\n", at) + 1


def _lines_with(needle: bytes, block: bytes, skipped: Skipped) -> Iterator[bytes]:
    end, unclosed = 0, 0
    while (at := block.find(needle, end)) >= 0:
        start, end = line_around(block, at)
        unclosed += not block.endswith((b"}\n", b"}\r\n"), start, end)
        yield block[start:end]
    # A torn line may have lost the needle, so those nearby count too. This finds them unparsed.
    if end and (others := block.count(b"\n") - block.count(b"}\n") - unclosed):
        skipped.torn_lines += max(others - block.count(b"}\r\n") - block.count(b"\n\n"), 0)


def parse(line: bytes) -> Event | None:
    try:
        event = orjson.loads(line)
    except orjson.JSONDecodeError:
        return parse(line[3:]) if line.startswith(b"\xef\xbb\xbf") else None
    if type(event) is not dict or "ts" not in event or "event" not in event:
        return None
    event.setdefault("session", "")
    try:
        "".join(event.values())  # the quickest test that all are strings, as they nearly always are
    except TypeError:
        return {key: _as_text(value) for key, value in event.items() if value is not None} | {
            key: _as_text(event[key] or "") for key in ("ts", "event", "session")
        }
    return event


def _as_text(value: object) -> str:
    return value if isinstance(value, str) else orjson.dumps(value).decode()


def number(event: Event, key: str) -> float | None:
    return figure(event.get(key, ""))


def figure(text: str) -> float | None:
    try:
        value = float(text) if text else math.nan  # most are empty, and raising is slow
    except ValueError:
        return None
    return value if math.isfinite(value) else None


def seconds(ts: str) -> float:
    try:
        moment = datetime.fromisoformat(ts)
        return max(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp(), 0.0)
    except ValueError:
        return 0.0


def local_time(ts: str) -> datetime:
    return datetime.fromtimestamp(min(seconds(ts), 2e11))


def drop_lines(path: Path, unwanted: Callable[[bytes], bool], *, dry_run: bool = False) -> int:
    """Returns how many. It takes no lock, as a hook must never wait for one.

    A damaged archive is left as it is, since rewriting it would lose all that follows the damage.
    """
    if not path.is_file():  # a pipe would never open
        return 0
    try:
        with path.open("rb") as old:
            packed, skipped = path.suffix == ".gz", Skipped()
            lines = io.BytesIO(b"".join(blocks(path, skipped)) if packed else old.read())
            kept, dropped = bytearray(), 0
            for line in lines:
                if unwanted(line):
                    dropped += 1
                else:
                    kept += line
            if dropped and not (dry_run or skipped.damaged_files):
                _replace(path, gzip.compress(kept, 6) if packed and kept else bytes(kept), old)
            return dropped
    except FileNotFoundError:
        return 0


def _replace(path: Path, content: bytes, old: io.BufferedReader) -> None:
    if path.suffix == ".gz":
        if content:
            write_atomically(path, content)
        else:
            path.unlink()
        return
    write_atomically(path, content)
    time.sleep(_APPEND_SECONDS)
    if late := old.read():
        with path.open("ab") as new:
            new.write(late)
