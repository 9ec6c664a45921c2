"""The stock model in torch, read from its ONNX file, with a low-rank change to its matrices."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnx
import torch
from torch import Tensor
from torch.nn import functional

from waysd.matching.embedding.model_files import Model

_LAYERS, _HEADS = 6, 12
_FIRST_ADAPTED = 1  # what the layers below give is worked out once for each text
_RANK = 16
_SCALE = 2.0
_DROPOUT = 0.1
_ADAPTED = (
    "attention.self.query",
    "attention.self.value",
    "attention.output.dense",
    "intermediate.dense",
    "output.dense",
)


class Encoder:
    def __init__(self, model: Model, folder: Path) -> None:
        self._model, self._file = model, (folder / model.weights.path).read_bytes()
        graph = onnx.load_from_string(self._file).graph
        self._stock = {
            it.name: torch.tensor(onnx.numpy_helper.to_array(it)) for it in graph.initializer
        }
        # The exporter left the matrices without names, but not the nodes that use them.
        self._matrices = {
            node.name.removesuffix("/MatMul").strip("/").replace("/", "."): node.input[1]
            for node in graph.node
            if node.op_type == "MatMul" and node.input[1] in self._stock
        }
        self._changes: dict[str, tuple[Tensor, Tensor]] = {}
        for layer in range(_FIRST_ADAPTED, _LAYERS):
            for name in (f"encoder.layer.{layer}.{part}" for part in _ADAPTED):
                inputs, outputs = self._stock[self._matrices[name]].shape
                down = torch.randn(inputs, _RANK) / (3 * inputs) ** 0.5
                up = torch.zeros(_RANK, outputs)
                self._changes[name] = down.requires_grad_(), up.requires_grad_()

    def parameters(self) -> list[Tensor]:
        return [half for change in self._changes.values() for half in change]

    def begin(self, texts: Sequence[Sequence[int]]) -> list[Tensor]:
        """Each text's tokens as they leave the layers that stay as they are."""
        lengths = [len(ids) for ids in texts]
        words, places, kinds = (
            self._stock[f"embeddings.{name}_embeddings.weight"]
            for name in ("word", "position", "token_type")
        )
        tokens = torch.cat([words[list(ids)] + places[: len(ids)] + kinds[0] for ids in texts])
        tokens = self._norm(tokens, "embeddings")
        return list(self._through(tokens, lengths, range(_FIRST_ADAPTED), 0).split(lengths))

    def finish(self, begun: Sequence[Tensor], *, is_training: bool = False) -> Tensor:
        """A unit vector for each text."""
        lengths, layers = [len(it) for it in begun], range(_FIRST_ADAPTED, _LAYERS)
        tokens = self._through(torch.cat(list(begun)), lengths, layers, _DROPOUT * is_training)
        owners = torch.arange(len(begun)).repeat_interleave(torch.tensor(lengths))
        sums = torch.zeros(len(begun), tokens.shape[1]).index_add(0, owners, tokens)
        return functional.normalize(sums, dim=1)

    def write(self, path: Path) -> None:
        names = [self._matrices[name] for name in self._changes]
        offsets = [self._file.index(self._stock[name].numpy().tobytes()) for name in names]
        halves = {}
        for at, (down, up) in enumerate(self._changes.values()):
            halves[f"down{at}"] = down.detach().half().numpy()
            halves[f"up{at}"] = (_SCALE * up).detach().half().numpy()
        checksum = self._model.weights.sha256
        np.savez_compressed(path, version=1, model=checksum, names=names, offsets=offsets, **halves)

    def _through(self, tokens: Tensor, lengths: list[int], layers: range, dropout: float) -> Tensor:
        """Texts lie end to end, as padding would cost more than they do."""
        for layer in (f"encoder.layer.{number}" for number in layers):
            parts = (f"{layer}.attention.self.{part}" for part in ("query", "key", "value"))
            split = (self._linear(tokens, part).split(lengths) for part in parts)
            mixed = torch.cat([_attend(*text) for text in zip(*split, strict=True)])
            mixed = self._linear(mixed, f"{layer}.attention.output.dense")
            tokens = tokens + functional.dropout(mixed, dropout)
            tokens = self._norm(tokens, f"{layer}.attention.output")
            wide = functional.gelu(self._linear(tokens, f"{layer}.intermediate.dense"))
            narrow = functional.dropout(self._linear(wide, f"{layer}.output.dense"), dropout)
            tokens = self._norm(tokens + narrow, f"{layer}.output")
        return tokens

    def _linear(self, tokens: Tensor, name: str) -> Tensor:
        result = torch.addmm(self._stock[f"{name}.bias"], tokens, self._stock[self._matrices[name]])
        if change := self._changes.get(name):
            return result.addmm_(tokens @ change[0], change[1], alpha=_SCALE)
        return result

    def _norm(self, tokens: Tensor, name: str) -> Tensor:
        weight, bias = (self._stock[f"{name}.LayerNorm.{part}"] for part in ("weight", "bias"))
        return functional.layer_norm(tokens, weight.shape, weight, bias, eps=1e-12)


def _attend(*parts: Tensor) -> Tensor:
    query, key, value = (part.view(len(part), _HEADS, -1).transpose(0, 1) for part in parts)
    shares = torch.bmm(query * query.shape[2] ** -0.5, key.transpose(1, 2)).softmax(dim=2)
    return torch.bmm(shares, value).transpose(0, 1).flatten(1)
