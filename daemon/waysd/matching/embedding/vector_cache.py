"""Vectors on disk, keyed by model and text, so that only changed text is embedded again."""

import contextlib
import hashlib
import logging
import sqlite3
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np

from hookclient import paths
from waysd.base import data, journal
from waysd.matching.embedding import shipped_vectors
from waysd.matching.embedding.embedder import Embedder, Vectors
from waysd.matching.embedding.model_files import Model

_log = logging.getLogger(__name__)
_FILE_NAME = "vectors-v1.sqlite3"
_MAX_VECTORS = 100_000  # about 200 MB; the oldest go first


def key_of(model: Model, text: str) -> bytes:
    return hashlib.blake2b(f"{model.fingerprint}\n{text}".encode(), digest_size=16).digest()


class VectorCache:
    """For one thread. Only a cache: whatever goes wrong with it costs time and nothing else."""

    def __init__(self, model: Model) -> None:
        """`model` is an Embedder's: only a loaded model's fingerprint is complete."""
        self._model = model
        self._has_shipped = bool(model.adapter)
        folder = Path(paths.cache_home(), "waysd")
        path = folder / _FILE_NAME
        try:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            try:
                self._db = _open(path)
            except sqlite3.OperationalError:
                raise
            except sqlite3.DatabaseError:  # damaged, as opposed to locked or unwritable
                path.unlink()
                self._db = _open(path)
        except (OSError, sqlite3.Error) as error:
            _log.warning("keeping vectors in memory, as %s cannot be used: %s", path, error)
            self._db = _open(":memory:")

    def get(self, texts: Iterable[str]) -> dict[str, Vectors]:
        """Shipped vectors come first, so that a way scores the same on every machine."""
        wanted = {key_of(self._model, text): text for text in texts}
        found = self._shipped(wanted)
        with contextlib.suppress(sqlite3.Error):
            for key, text in wanted.items():
                if text in found:
                    continue
                query = self._db.execute("SELECT vector FROM vectors WHERE key = ?", [key])
                if (row := query.fetchone()) and len(row[0]) == 4 * self._model.dimensions:
                    found[text] = np.frombuffer(row[0], np.float32)
        return found

    def _shipped(self, wanted: Mapping[bytes, str]) -> dict[str, Vectors]:
        """Read each time: that takes a millisecond, and holds no memory."""
        if self._has_shipped:
            try:
                return shipped_vectors.read(data.fitted(shipped_vectors.FILE), wanted)
            except ValueError as error:
                _log.warning("the bundled ways are embedded here, as %s", error)
                self._has_shipped = False
        return {}

    def get_or_embed(
        self, texts: Sequence[str], embedder: Embedder
    ) -> tuple[dict[str, Vectors], int]:
        """A vector for each text, and how many of them were new."""
        found = self.get(texts)
        new = [text for text in dict.fromkeys(texts) if text not in found]
        embedded = dict(zip(new, embedder.embed(new), strict=True))
        self._put(embedded)
        return found | embedded, len(new)

    def _put(self, vectors: Mapping[str, Vectors]) -> None:
        rows = [(key_of(self._model, text), it.tobytes()) for text, it in vectors.items()]
        with contextlib.suppress(sqlite3.Error), self._db:
            self._db.executemany("INSERT OR REPLACE INTO vectors VALUES (?, ?)", rows)
            self._db.execute(
                "DELETE FROM vectors WHERE rowid <= (SELECT max(rowid) FROM vectors) - ?",
                [_MAX_VECTORS],
            )

    def close(self) -> None:
        self._db.close()


def _open(path: Path | str) -> sqlite3.Connection:
    db = sqlite3.connect(path, timeout=2)
    try:
        journal.choose(db, Path(path))
        db.execute("CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, vector BLOB)")
    except sqlite3.Error:
        db.close()
        raise
    return db
