"""The multilingual model as ONNX, made from its safetensors without torch.

Not every mirror of the hub has the publisher's ONNX file. The reference vectors in the manifest
come from torch and transformers, so passing them shows that this graph is the same model.
"""

import json
import shutil
import tempfile
from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper
from safetensors.numpy import load_file

from tests.support import resources
from waysd.matching.embedding import model_files

MODEL_DIR = resources.CACHE / "multilingual"
INPUTS = ("input_ids", "attention_mask", "token_type_ids")


def converted_model():
    if not MODEL_DIR.is_dir():
        from huggingface_hub import hf_hub_download

        model, _ = model_files.locate("multi")
        resources.CACHE.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=resources.CACHE) as scratch:
            config, weights, tokenizer = (
                hf_hub_download(model.repository, name, revision=model.revision, local_dir=scratch)
                for name in ("config.json", "model.safetensors", "tokenizer.json")
            )
            built = Path(scratch, "built")
            (built / "onnx").mkdir(parents=True)
            shutil.move(tokenizer, built)
            graph = _Bert(json.loads(Path(config).read_bytes()), load_file(weights)).graph()
            save(graph, built / model.weights.path)
            built.rename(MODEL_DIR)  # so that an interrupted run leaves no half
    return MODEL_DIR


def save(graph, path):
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    onnx.save(model, path)


class _Bert:
    def __init__(self, config, weights):
        self._config, self._weights = config, weights
        self._nodes, self._constants = [], []

    def graph(self):
        mask = self._op("Cast", "attention_mask", to=TensorProto.FLOAT)
        mask = self._op("Mul", self._op("Sub", np.float32(1), mask), np.float32(-1e9))
        mask = self._op("Unsqueeze", mask, np.int64([1, 2]))
        state = self._embeddings()
        for layer in range(self._config["num_hidden_layers"]):
            state = self._attention(state, mask, f"encoder.layer.{layer}.attention")
            state = self._feed_forward(state, f"encoder.layer.{layer}")
        self._nodes.append(helper.make_node("Identity", [state], ["last_hidden_state"]))
        shape = ["batch", "tokens"]
        inputs = [helper.make_tensor_value_info(name, TensorProto.INT64, shape) for name in INPUTS]
        output = helper.make_tensor_value_info(
            "last_hidden_state", TensorProto.FLOAT, [*shape, self._config["hidden_size"]]
        )
        return helper.make_graph(self._nodes, "bert", inputs, [output], self._constants)

    def _op(self, kind, *inputs, **attributes):
        names = [given if isinstance(given, str) else self._constant(given) for given in inputs]
        output = f"{kind}_{len(self._nodes)}"
        self._nodes.append(helper.make_node(kind, names, [output], **attributes))
        return output

    def _constant(self, value):
        name = f"constant_{len(self._constants)}"
        self._constants.append(numpy_helper.from_array(np.asarray(value), name))
        return name

    def _embeddings(self):
        def look_up(table, ids):
            return self._op("Gather", self._weights[f"embeddings.{table}_embeddings.weight"], ids)

        length = self._op("Gather", self._op("Shape", "input_ids"), np.int64(1))
        positions = look_up("position", self._op("Range", np.int64(0), length, np.int64(1)))
        words, types = look_up("word", "input_ids"), look_up("token_type", "token_type_ids")
        return self._add_and_norm(self._op("Add", words, types), positions, "embeddings")

    def _attention(self, state, mask, name):
        width, heads = self._config["hidden_size"], self._config["num_attention_heads"]

        def by_head(part, order):
            whole = self._dense(state, f"{name}.self.{part}")
            split = self._op("Reshape", whole, np.int64([0, 0, heads, width // heads]))
            return self._op("Transpose", split, perm=order)

        scores = self._op("MatMul", by_head("query", [0, 2, 1, 3]), by_head("key", [0, 2, 3, 1]))
        scores = self._op("Div", scores, np.float32((width // heads) ** 0.5))
        shares = self._op("Softmax", self._op("Add", scores, mask), axis=-1)
        mixed = self._op("MatMul", shares, by_head("value", [0, 2, 1, 3]))
        mixed = self._op("Transpose", mixed, perm=[0, 2, 1, 3])
        mixed = self._op("Reshape", mixed, np.int64([0, 0, width]))
        output = self._dense(mixed, f"{name}.output.dense")
        return self._add_and_norm(output, state, f"{name}.output")

    def _feed_forward(self, state, name):
        wide = self._dense(state, f"{name}.intermediate.dense")
        gate = self._op("Erf", self._op("Div", wide, np.float32(2**0.5)))
        gate = self._op("Add", gate, np.float32(1))
        gelu = self._op("Mul", self._op("Mul", wide, gate), np.float32(0.5))
        output = self._dense(gelu, f"{name}.output.dense")
        return self._add_and_norm(output, state, f"{name}.output")

    def _dense(self, state, name):
        product = self._op("MatMul", state, self._weights[f"{name}.weight"].T)
        return self._op("Add", product, self._weights[f"{name}.bias"])

    def _add_and_norm(self, first, second, name):
        scale, bias = (self._weights[f"{name}.LayerNorm.{part}"] for part in ("weight", "bias"))
        total, epsilon = self._op("Add", first, second), self._config["layer_norm_eps"]
        return self._op("LayerNormalization", total, scale, bias, epsilon=epsilon)
