"""Text to unit vectors."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from waysd.base.once import begin, once_a_call
from waysd.matching.embedding import stock
from waysd.matching.embedding.adapter import Adapter
from waysd.matching.embedding.graph import Graph
from waysd.matching.embedding.graph import Vectors as Vectors
from waysd.matching.embedding.inspection import inspect
from waysd.matching.embedding.model_files import FETCH_REMEDY, Model, ModelUnavailableError

# Far more than the token window holds; it spares the tokenizer a megabyte of text.
_MAX_CHARACTERS = 4000
# A component is about 0.05, so another model misses by that much; rounding does by far less.
_REFERENCE_TOLERANCE = 0.01
_REINSTALL = "delete .venv and run `make setup`, or reinstall the package"
# A second thread takes about a third off a prompt. More would be felt by the user's own work.
_THREADS = min(os.cpu_count() or 1, 2)


class Embedder:
    """One ONNX session, safe to call from several threads."""

    def __init__(self, model: Model, folder: Path, threads: int = _THREADS) -> None:
        model, adapter = inspect(model, folder), None
        if model.adapter:
            adapter = Adapter.read(model.adapter, model.weights.sha256)
            model = replace(model, adapter_sha256=adapter.sha256)
        # Official builds report usage over the network unless this is set before the import.
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"
        try:
            import tokenizers

            self._graph = _graph(model, folder / model.weights.path, adapter, threads)
            self._tokenizer = tokenizers.Tokenizer.from_file(
                folder / model.tokenizer.path
            ).compile()
            self._truncation = tokenizers.Truncation(model.max_tokens)
            self.model = replace(model, dimensions=model.dimensions or self._measure(model))
            is_genuine = self._gives_references()
        except ModelUnavailableError:
            raise
        except Exception as error:  # a wheel that does not fit the machine fails in many ways
            is_ours = isinstance(error, ImportError) or model.weights.sha256
            raise ModelUnavailableError(
                f"the model in {folder} could not be loaded ({type(error).__name__}: {error})",
                _REINSTALL if is_ours else _replacing(model),
            ) from error
        if not is_genuine:
            raise ModelUnavailableError(
                f"the model in {folder} is not {model.name} (it misses the reference vectors)",
                _replacing(model),
            )

    def token_ids(self, text: str) -> list[int]:
        """What is embedded for a text, the two framing tokens included."""
        cut = text[:_MAX_CHARACTERS]
        return self._tokenizer.encode(cut, padding=None, truncation=self._truncation).ids

    def embed(self, texts: Sequence[str]) -> Vectors:
        """One row for each text."""
        # Padding costs as much as text, and a batch would make a vector depend on its company.
        rows = [self.embed_ids(self.token_ids(text)) for text in texts]
        return np.array(rows, np.float32).reshape(len(texts), self.model.dimensions)

    def begin(self, token_ids: list[int]) -> None:
        """Start on a text that this hook call will ask for."""
        begin(Embedder._vector, self, tuple(token_ids))

    def embed_ids(self, token_ids: list[int]) -> Vectors:
        return self._vector(tuple(token_ids))

    @once_a_call  # ways and sections are matched on the same prompt
    def _vector(self, token_ids: tuple[int, ...]) -> Vectors:
        if not token_ids:  # not every tokenizer frames a text
            return np.zeros(self.model.dimensions, np.float32)
        vector = self._graph.run(list(token_ids))
        return np.asarray(vector / (np.linalg.norm(vector) or 1), np.float32)

    def _measure(self, model: Model) -> int:
        """Both extremes of length, so that a graph which cannot take one fails now."""
        texts = ("a", "a word " * model.max_tokens)
        short, long = (self._graph.run(self.token_ids(text)) for text in texts)
        if short.shape != long.shape or short.ndim != 1 or len(short) < 2:
            raise ValueError("it does not give one vector for a text")
        if not np.isfinite([short, long]).all():
            raise ValueError("its vectors are not finite")
        return len(short)

    def _gives_references(self) -> bool:
        for reference in self.model.references:
            vector = self.embed_ids(self.token_ids(reference.text))
            if vector.shape != (self.model.dimensions,) or not np.allclose(
                vector[: len(reference.leading)], reference.leading, 0, _REFERENCE_TOLERANCE
            ):
                return False
        return True


def _graph(model: Model, path: Path, adapter: Adapter | None, threads: int) -> Graph:
    if model.weights.sha256:  # only then is its layout known
        return Graph(*stock.load(path, adapter), model.pooling, threads)
    return Graph(str(path), None, model.pooling, threads)


def _replacing(model: Model) -> str:
    if not model.is_named:
        return f"name the right folder, or remove these files and {FETCH_REMEDY}"
    other = "name a sentence-embedding model in ONNX format"
    return f"{FETCH_REMEDY}, or {other}" if model.repository else other
