"""Text to unit vectors."""

import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from waysd.embedding.model_files import Model, ModelUnavailableError, verify

Vectors = NDArray[np.float32]

# Far more than the token window holds; it spares the tokenizer a megabyte of text.
_MAX_CHARACTERS = 4000


class Embedder:
    """One ONNX session, safe to call from several threads."""

    def __init__(self, model: Model, folder: Path) -> None:
        weights, tokenizer = (verify(folder, file) for file in model.files)
        # Official builds report usage over the network unless this is set before the import.
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"
        try:
            import onnxruntime
            import tokenizers

            options = onnxruntime.SessionOptions()
            # Each call then runs on its caller's thread, and nothing spins while idle.
            options.intra_op_num_threads = options.inter_op_num_threads = 1
            # Both would keep the largest batch's memory for good.
            options.enable_cpu_mem_arena = options.enable_mem_pattern = False
            options.log_severity_level = 3
            self._session = onnxruntime.InferenceSession(
                str(weights), options, providers=["CPUExecutionProvider"]
            )
            self._tokenizer = tokenizers.Tokenizer.from_file(tokenizer).compile()
            self._truncation = tokenizers.Truncation(model.max_tokens)
        except Exception as error:  # a wheel that does not fit the machine fails in many ways
            raise ModelUnavailableError(
                f"onnxruntime could not load the model ({type(error).__name__}: {error})",
                "delete .venv and run `make setup`, or reinstall the package",
            ) from error
        self.model = model

    def token_ids(self, text: str) -> list[int]:
        """What is embedded for a text, the two framing tokens included."""
        cut = text[:_MAX_CHARACTERS]
        return self._tokenizer.encode(cut, padding=None, truncation=self._truncation).ids

    def embed(self, texts: Sequence[str]) -> Vectors:
        """One row for each text."""
        # Padding costs as much as text, and a batch would make a vector depend on its company.
        rows = [self.embed_ids(self.token_ids(text)) for text in texts]
        return np.array(rows, np.float32).reshape(len(texts), self.model.dimensions)

    def embed_ids(self, token_ids: list[int]) -> Vectors:
        ids = np.array([token_ids], np.int64)
        inputs = {
            "input_ids": ids,
            "attention_mask": np.ones_like(ids),
            "token_type_ids": np.zeros_like(ids),
        }
        mean: Vectors = self._session.run(None, inputs)[0][0].mean(axis=0)
        mean /= np.linalg.norm(mean)
        return mean
