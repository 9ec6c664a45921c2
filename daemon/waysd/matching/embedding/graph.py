"""An ONNX graph as a function from token ids to one vector, however it was exported."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from waysd.matching.embedding.stock import WORD_TABLE, WordTable

Vectors = NDArray[np.float32]

POOLINGS: dict[str, Callable[[Vectors], Any]] = {
    "mean": lambda tokens: tokens.mean(axis=0),
    "cls": lambda tokens: tokens[0],
    "max": lambda tokens: tokens.max(axis=0),
    "lasttoken": lambda tokens: tokens[-1],
}
_INPUTS: dict[str, Callable[[NDArray[np.int64]], Any]] = {
    "input_ids": lambda ids: ids,
    "attention_mask": np.ones_like,
    "token_type_ids": np.zeros_like,
    "position_ids": lambda ids: np.arange(ids.size).reshape(ids.shape),
}
# Best first. BERT's `pooler_output` is left out: it was trained for something else.
_OUTPUTS = ("sentence_embedding", "last_hidden_state", "token_embeddings")


class Graph:
    def __init__(
        self, source: str | bytes, table: WordTable | None, pooling: str, threads: int
    ) -> None:
        """`source` is a path, or the graph itself. With a `table`, it has none of its own."""
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.inter_op_num_threads = threads, 1
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        # Both would keep the largest batch's memory for good.
        options.enable_cpu_mem_arena = options.enable_mem_pattern = False
        options.log_severity_level = 3
        self._session = onnxruntime.InferenceSession(
            source, options, providers=["CPUExecutionProvider"]
        )
        # It would keep the bytes for good, to load them again on another provider.
        self._session.disable_fallback()
        self._session._model_bytes = None
        self._table = table
        self._inputs = {
            given.name: np.int32 if given.type == "tensor(int32)" else np.int64
            for given in self._session.get_inputs()
            if not (table and given.name == WORD_TABLE)
        }
        if unknown := sorted(self._inputs.keys() - _INPUTS):
            raise ValueError(f"it needs the input `{unknown[0]}`, which a text does not give")
        outputs = [output.name for output in self._session.get_outputs()]
        self._output = next((name for name in _OUTPUTS if name in outputs), outputs[0])
        if self._output == "logits":
            raise ValueError("it gives logits, not embeddings")
        self._pool = POOLINGS[pooling]

    def run(self, token_ids: list[int]) -> Vectors:
        ids = np.array([token_ids], np.int64)
        inputs = {name: _INPUTS[name](ids).astype(kind) for name, kind in self._inputs.items()}
        if self._table:  # a table of just this text's rows, in order
            inputs[WORD_TABLE] = self._table.rows(token_ids)
            inputs["input_ids"] = _INPUTS["position_ids"](ids)
        output = np.asarray(self._session.run([self._output], inputs)[0][0], np.float32)
        return np.asarray(self._pool(output) if output.ndim == 2 else output)
