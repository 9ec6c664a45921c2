"""The vectors of labelled prompts. They are in the store, and so go when their labels do."""

from collections.abc import Sequence

import numpy as np

from hookclient.progress import indexing_bar
from waysd.embedding.embedder import Embedder, Vectors
from waysd.matching.fused.passages import as_prompt
from waysd.record.store import Store

_BATCH = 64
_KEEP = "INSERT OR REPLACE INTO label_vectors SELECT id, ?, ? FROM labels WHERE id = ?"


class LabelVectors:
    def __init__(self, store: Store, embedder: Embedder) -> None:
        self._store, self._embedder = store, embedder

    def of(self, prompts: Sequence[str]) -> list[Vectors]:
        model = self._embedder.model.fingerprint
        with self._store.transaction() as db:
            rows = db.execute(
                "SELECT prompt, vector FROM label_vectors JOIN labels ON id = label"
                " WHERE model = ?",
                [model],
            )
            found = {prompt: np.frombuffer(vector, np.float32) for prompt, vector in rows}
            owners = dict(db.execute("SELECT prompt, id FROM labels").fetchall())
        missing = [prompt for prompt in prompts if prompt not in found]
        with indexing_bar("Embedding labels") as progress:
            for start in range(0, len(missing), _BATCH):
                batch = missing[start : start + _BATCH]
                vectors = self._embedder.embed([as_prompt(prompt)[0] for prompt in batch])
                found |= zip(batch, vectors, strict=True)
                with self._store.transaction() as db:
                    db.executemany(
                        _KEEP,
                        [(model, found[prompt].tobytes(), owners.get(prompt)) for prompt in batch],
                    )
                progress(start + len(batch), len(missing))
        return [found[prompt] for prompt in prompts]
