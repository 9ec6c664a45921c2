"""A small random adapter for the English model."""

import numpy as np

from waysd.matching.embedding.model_files import english_model

# Name, offset and shape. Their offsets are not aligned, and the last is the file's last matrix.
MATRICES = [
    ("onnx::MatMul_787", 47918821, (384, 384)),
    ("onnx::MatMul_798", 50278255, (384, 1536)),
    ("onnx::MatMul_864", 88028067, (1536, 384)),
]


def write_adapter(folder, seed=0, **otherwise):
    random = np.random.default_rng(seed)
    names, offsets, shapes = zip(*MATRICES, strict=True)
    content = {"version": 1, "model": english_model().weights.sha256}
    content |= {"names": names, "offsets": offsets}
    for at, (rows, columns) in enumerate(shapes):
        content[f"down{at}"] = random.normal(0, 0.05, (rows, 2)).astype(np.float16)
        content[f"up{at}"] = random.normal(0, 0.05, (2, columns)).astype(np.float16)
    np.savez(folder / "adapter.npz", **content | otherwise)
    return folder / "adapter.npz"
