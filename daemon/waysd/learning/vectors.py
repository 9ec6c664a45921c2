"""The vectors and stems of labelled prompts. In the store, they go when their labels do."""

from collections.abc import Sequence

import numpy as np

from waysd.base.terminal import indexing_bar
from waysd.matching.embedding.embedder import Embedder
from waysd.matching.fused.passages import Passage, as_prompt
from waysd.record.labels import Labels

_BATCH = 64


class LabelVectors:
    def __init__(self, labels: Labels, embedder: Embedder) -> None:
        self._labels, self._embedder = labels, embedder

    def of(self, prompts: Sequence[str]) -> list[Passage]:
        model = self._embedder.model.fingerprint
        rows, owners = self._labels.vectors(model)
        found = {
            prompt: Passage(np.frombuffer(vector, np.float32), tuple(stems.split()))
            for prompt, vector, stems in rows
        }
        missing = [prompt for prompt in prompts if prompt not in found]
        with indexing_bar("Embedding labels") as progress:
            for start in range(0, len(missing), _BATCH):
                batch, kept = missing[start : start + _BATCH], []
                for prompt in batch:
                    embedded, stems = as_prompt(prompt)
                    vector = self._embedder.embed([embedded])[0]
                    found[prompt] = Passage(vector, stems)
                    kept.append((model, vector.tobytes(), " ".join(stems), owners.get(prompt)))
                self._labels.keep_vectors(kept)
                progress(start + len(batch), len(missing))
        return [found[prompt] for prompt in prompts]
