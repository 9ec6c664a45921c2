"""Vectors on disk, keyed by model and text, so that only changed text is embedded again."""

import contextlib
import hashlib
import logging
import sqlite3
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np

from hookclient import paths
from waysd.base import journal
from waysd.matching.embedding.embedder import Embedder, Vectors
from waysd.matching.embedding.model_files import Model

_log = logging.getLogger(__name__)
_FILE_NAME = "vectors-v1.sqlite3"
_MAX_VECTORS = 100_000  # about 200 MB; the oldest go first


class VectorCache:
    """For one thread. Only a cache: whatever goes wrong with it costs time and nothing else."""

    def __init__(self, model: Model) -> None:
        """`model` is an Embedder's: only a loaded model's fingerprint is complete."""
        self._model = model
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

    def _key(self, text: str) -> bytes:
        return hashlib.blake2b(
            f"{self._model.fingerprint}\n{text}".encode(), digest_size=16
        ).digest()

    def get(self, texts: Iterable[str]) -> dict[str, Vectors]:
        found = {}
        with contextlib.suppress(sqlite3.Error):
            for text in texts:
                query = self._db.execute(
                    "SELECT vector FROM vectors WHERE key = ?", [self._key(text)]
                )
                if (row := query.fetchone()) and len(row[0]) == 4 * self._model.dimensions:
                    found[text] = np.frombuffer(row[0], np.float32)
        return found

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
        rows = [(self._key(text), vector.tobytes()) for text, vector in vectors.items()]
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
