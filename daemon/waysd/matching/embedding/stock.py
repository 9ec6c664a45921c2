"""The English model's file, as a graph with the adapter merged in and the word table left on disk.

The table is half of the model, and a text needs a few rows of it. The file is known by its
checksum, so the little of protobuf that it takes is done here: `onnx` would double the start-up.
"""

import mmap
import os
import weakref
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from waysd.matching.embedding.adapter import Adapter
from waysd.matching.embedding.model_files import ModelUnavailableError

WORD_TABLE = "embeddings.word_embeddings.weight"
_ROWS_KEPT = 1024  # 1.5 MB, which spares most tokens a system call
# Field numbers of onnx.proto.
_GRAPH, _INITIALIZER, _INPUT = 7, 5, 11
_DIMENSION, _NAME, _RAW_DATA = 1, 8, 9
_FLOAT_TENSOR = b"\x12\x04\x0a\x02\x08\x01"  # a ValueInfoProto's `type`, of any shape


@dataclass(frozen=True, slots=True)
class _Field:
    number: int
    value: int  # or the length of its content
    whole: slice
    content: slice


class WordTable:
    """Each row is checked as it is read, since the file may be written to while we run."""

    def __init__(self, path: Path, offset: int, shape: tuple[int, ...]) -> None:
        self._path, self._offset, self._size = path, offset, 4 * shape[1]
        with path.open("rb", buffering=1 << 16) as file:
            file.seek(offset)
            sums = (crc32(file.read(self._size)) for _ in range(shape[0]))
            self._checksums = np.fromiter(sums, np.uint32)
            self._file = os.dup(file.fileno())  # it outlasts the file's removal
        weakref.finalize(self, os.close, self._file)
        self._row = lru_cache(_ROWS_KEPT)(self._read)

    def rows(self, token_ids: list[int]) -> NDArray[np.float32]:
        content = b"".join(map(self._row, token_ids))
        return np.frombuffer(content, np.float32).reshape(len(token_ids), -1)

    def _read(self, token: int) -> bytes:
        place = self._size, self._offset + token * self._size
        try:
            if crc32(row := os.pread(self._file, *place)) == self._checksums[token]:
                return row
            with self._path.open("rb") as mended:
                os.dup2(mended.fileno(), self._file, inheritable=False)
            if crc32(row := os.pread(self._file, *place)) == self._checksums[token]:
                return row
        except OSError as error:
            raise ModelUnavailableError(f"{self._path} cannot be read: {error.strerror}") from error
        raise ModelUnavailableError(f"the model file {self._path} is damaged (wrong checksum)")


def load(path: Path, adapter: Adapter | None) -> tuple[bytes, WordTable]:
    """The graph takes WORD_TABLE as an input."""
    # A private mapping: changes never reach the file, and all of it goes back to the system.
    with path.open("rb") as file:
        data = memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY))
    graph = next(it for it in _fields(data, slice(0, len(data))) if it.number == _GRAPH)
    offsets = {}
    for tensor in (it for it in _fields(data, graph.content) if it.number == _INITIALIZER):
        fields = list(_fields(data, tensor.content))
        shape = tuple(it.value for it in fields if it.number == _DIMENSION)
        parts = {it.number: it.content for it in fields}
        name, numbers = str(data[parts[_NAME]], "ascii"), parts[_RAW_DATA]
        if name == WORD_TABLE:
            table, gap = WordTable(path, numbers.start, shape), tensor.whole
        elif adapter and name in adapter.changes:
            offsets[name] = numbers.start
            adapter.merge(name, np.frombuffer(data[numbers], np.float32).reshape(shape))
    if adapter:
        adapter.check(offsets)
    described = _header(1, len(WORD_TABLE)) + WORD_TABLE.encode() + _FLOAT_TENSOR
    before, after = data[graph.content.start : gap.start], data[gap.stop : graph.content.stop]
    inner = before, _header(_INPUT, len(described)), described, after
    header = _header(_GRAPH, sum(map(len, inner)))
    return b"".join([data[: graph.whole.start], header, *inner, data[graph.whole.stop :]]), table


def _fields(data: memoryview, message: slice) -> Iterator[_Field]:
    """These messages hold only integers, and fields that have a length."""
    start = message.start
    while start < message.stop:
        key, at = _integer(data, start)
        value, at = _integer(data, at)
        end = at + value if key & 7 else at
        yield _Field(key >> 3, value, slice(start, end), slice(at, end))
        start = end


def _integer(data: memoryview, at: int) -> tuple[int, int]:
    """And where it ends."""
    value = shift = 0
    while data[at] & 128:
        value, shift, at = value | (data[at] & 127) << shift, shift + 7, at + 1
    return value | data[at] << shift, at + 1


def _header(number: int, length: int) -> bytes:
    written = [number << 3 | 2]
    while length > 127:
        written.append(length & 127 | 128)
        length >>= 7
    return bytes([*written, length])
