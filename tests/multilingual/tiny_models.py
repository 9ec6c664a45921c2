"""Models of a few bytes, one for each way that exporters shape a graph."""

import json

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from tests.multilingual.conversion import save

WORDS = ("[UNK]", "red", "green", "blue")


def table(dimensions=6, seed=0):
    return np.random.default_rng(seed).normal(size=(len(WORDS), dimensions)).astype(np.float32)


def write(
    folder,
    rows,
    *,
    path="onnx/model.onnx",
    inputs=("input_ids", "attention_mask"),
    kind=TensorProto.INT64,
    outputs=("last_hidden_state",),
    pooling=None,
):
    """Each token's vector is its row. An output that is not by token is their maximum."""
    nodes = [helper.make_node("Gather", ["rows", "input_ids"], ["tokens"])]
    for name in outputs:
        if name in ("last_hidden_state", "token_embeddings"):
            nodes.append(helper.make_node("Identity", ["tokens"], [name]))
        else:
            nodes.append(helper.make_node("ReduceMax", ["tokens"], [name], axes=[1], keepdims=0))
    graph = helper.make_graph(
        nodes,
        "tiny",
        [helper.make_tensor_value_info(name, kind, ["batch", "length"]) for name in inputs],
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in outputs],
        [numpy_helper.from_array(rows, "rows")],
    )
    (folder / path).parent.mkdir(parents=True, exist_ok=True)
    save(graph, folder / path)
    vocabulary = {word: at for at, word in enumerate(WORDS)}
    tokenizer = {
        "version": "1.0",
        "added_tokens": [],
        "pre_tokenizer": {"type": "Whitespace"},
        "model": {"type": "WordLevel", "vocab": vocabulary, "unk_token": WORDS[0]},
    }
    (folder / "tokenizer.json").write_text(json.dumps(tokenizer))
    if pooling:
        (folder / "1_Pooling").mkdir(exist_ok=True)
        (folder / "1_Pooling/config.json").write_text(json.dumps(pooling))
    return folder
