"""What a model's folder says about it, short of running it."""

import contextlib
import hashlib
import json
import os
from dataclasses import replace
from pathlib import Path
from typing import Any

from waysd.matching.embedding.graph import POOLINGS
from waysd.matching.embedding.model_files import (
    FETCH_REMEDY,
    POOLING_PATH,
    WEIGHTS_PATHS,
    WINDOW_PATH,
    Model,
    ModelFile,
    ModelUnavailableError,
    verify,
)

_POOLING_FLAG = "pooling_mode_"
# The vectors are scaled to unit length, so a mean's divisor makes no difference.
_POOLING_NAMES = {"cls_token": "cls", "max_tokens": "max"}
_POOLING_NAMES |= {"mean_tokens": "mean", "mean_sqrt_len_tokens": "mean"}
_MIN_TOKENS = 8


def weights_in(folder: Path) -> str | None:
    return next((path for path in WEIGHTS_PATHS if os.path.isfile(folder / path)), None)


def inspect(model: Model, folder: Path) -> Model:
    """The model with all but its dimensions filled in. Raises if its files cannot be right."""
    if model.weights.sha256:
        for file in model.files:
            verify(folder, file, trust_earlier=True)  # hashing takes as long as loading
        return model

    if not model.repository and not (folder.is_absolute() and os.path.isdir(folder)):
        raise ModelUnavailableError(
            f"the model {model.name!r} is neither a hub id nor the full path of a folder",
            "name it as `owner/name`, or as a path that begins with / or ~",
        )
    weights = weights_in(folder)
    if weights is None or not os.path.isfile(folder / model.tokenizer.path):
        path = folder / (model.tokenizer.path if weights else model.weights.path)
        remedy = FETCH_REMEDY if model.repository else "export the model to ONNX in that folder"
        raise ModelUnavailableError(f"the model file {path} is missing", remedy)
    model = replace(model, weights=ModelFile(weights), stamp=stamp(model, folder))
    if not model.is_named:
        return model
    window = _options(folder / WINDOW_PATH).get("max_seq_length")
    if isinstance(window, int) and _MIN_TOKENS <= window < model.max_tokens:
        model = replace(model, max_tokens=window)
    return replace(model, pooling=_pooling(folder / POOLING_PATH))


def stamp(model: Model, folder: Path) -> str:
    """Hashing the content would add seconds to every start."""
    stamps = []
    for path in model.paths:
        with contextlib.suppress(OSError):
            status = os.stat(folder / path)
            stamps.append((path, status.st_size, status.st_ctime_ns, status.st_ino))
    return hashlib.blake2b(repr((str(folder), stamps)).encode(), digest_size=16).hexdigest()


def _options(path: Path) -> dict[str, Any]:
    if not os.path.isfile(path):
        return {}
    try:
        options = json.loads(path.read_bytes())
        if not isinstance(options, dict):
            raise ValueError("not a JSON object")
    except (OSError, ValueError, RecursionError) as error:
        raise ModelUnavailableError(
            f"{path} cannot be read ({error})", "restore it from the model's publisher"
        ) from error
    return options


def _pooling(path: Path) -> str:
    options = _options(path)
    flags = [key for key, on in options.items() if key.startswith(_POOLING_FLAG) and on]
    modes = [flag.removeprefix(_POOLING_FLAG) for flag in flags]
    mode = str(options.get("pooling_mode") or " and ".join(modes) or "mean")
    mode = _POOLING_NAMES.get(mode, mode)
    if mode not in POOLINGS:
        raise ModelUnavailableError(
            f"{path} asks for pooling by {mode}, which is not supported",
            f"name a model that pools by one of {', '.join(POOLINGS)}",
        )
    return mode
