"""Getting a model's files from the hub."""

import contextlib
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TypeVar

from waysd.matching.embedding.embedder import Embedder
from waysd.matching.embedding.inspection import weights_in
from waysd.matching.embedding.model_files import (
    WEIGHTS_PATHS,
    Model,
    ModelUnavailableError,
    folder_of,
    trail,
    verify,
)

_Answer = TypeVar("_Answer")


def fetch(model: Model, folder: Path) -> None:
    """Download whatever is missing or damaged, and check it. The daemon never calls this."""
    _complete(model, folder)
    if _is_in_hub_cache(model, folder):
        # `hf cache prune` deletes a revision with no ref, and a download by commit id leaves none.
        with contextlib.suppress(OSError):  # a shared cache may be read-only
            (refs := folder.parents[1] / "refs").mkdir(exist_ok=True)
            (refs / "waysd").write_text(model.revision)
        with contextlib.suppress(OSError):
            trail(model).parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            trail(model).unlink(missing_ok=True)
            trail(model).symlink_to(folder)


def _is_in_hub_cache(model: Model, folder: Path) -> bool:
    return not model.is_named and folder == folder_of(model, None)


def _complete(model: Model, folder: Path) -> None:
    if model.weights.sha256:
        for file in model.files:
            try:
                verify(folder, file)
            except ModelUnavailableError:
                _download(model, file.path, folder, again=(folder / file.path).exists())
                verify(folder, file)
        return

    # With no checksum, loading is the only check.
    was_there = weights_in(folder) is not None and (folder / model.tokenizer.path).exists()
    if model.repository and not was_there:
        _download_all(model, folder, again=False)
    try:
        Embedder(model, folder)
    except ModelUnavailableError:
        # What fails in a folder that the user chose may be another model, and is not ours to lose.
        if not (was_there and model.repository and folder == folder_of(model, None)):
            raise
        _download_all(model, folder, again=True)
        Embedder(model, folder)


def _download_all(model: Model, folder: Path, *, again: bool) -> None:
    wanted = _offered(model) if model.is_named else [model.tokenizer.path, model.weights.path]
    for path in wanted:
        present = weights_in(folder) if path in WEIGHTS_PATHS else (folder / path).exists()
        if again or not present:
            _download(model, path, folder, again=again)


def _offered(model: Model) -> list[str]:
    """The graph comes last, so that a folder which has it is complete."""
    from huggingface_hub import HfApi

    try:
        info = _ask(model, partial(HfApi().model_info, model.repository, revision=model.revision))
    except Exception as error:
        raise ModelUnavailableError(
            f"{model.repository} could not be looked up on the hub ({error})",
            _remedy("check the name and the network") + ", or name a folder by its full path",
        ) from error
    files = {file.rfilename for file in info.siblings or ()}
    weights = next((path for path in WEIGHTS_PATHS if path in files), None)
    if weights is None or model.tokenizer.path not in files:
        raise ModelUnavailableError(
            f"{model.repository} has no {model.tokenizer.path if weights else WEIGHTS_PATHS[0]}",
            "name a model that has one, or export this one to ONNX and name the folder",
        )
    others = [path for path in model.paths if path in files and path not in WEIGHTS_PATHS]
    return [*others, weights]


def _download(model: Model, path: str, folder: Path, *, again: bool) -> None:
    from huggingface_hub import hf_hub_download

    is_in_hub_cache = _is_in_hub_cache(model, folder)
    download = partial(
        hf_hub_download,
        model.repository,
        path,
        revision=model.revision,
        cache_dir=folder.parents[2] if is_in_hub_cache else None,
        local_dir=None if is_in_hub_cache else folder,
        force_download=again,
    )
    try:
        _ask(model, download)
    except Exception as error:  # the hub's client raises many unrelated types
        raise ModelUnavailableError(
            f"{path} could not be downloaded from {model.repository} to {folder} ({error})",
            _remedy("check the network")
            + ", or put the files in a folder and name it in the settings",
        ) from error


def _remedy(when_online: str) -> str:
    from huggingface_hub.constants import HF_HUB_OFFLINE

    offline = "offline mode is on: unset HF_HUB_OFFLINE and TRANSFORMERS_OFFLINE"
    return offline if HF_HUB_OFFLINE else when_online


def _ask(model: Model, request: Callable[..., _Answer]) -> _Answer:
    """Anonymously. The user's token goes only for a private or gated model that they named."""
    from huggingface_hub.errors import RepositoryNotFoundError

    try:
        return request(token=False)
    except (RepositoryNotFoundError, ValueError) as error:  # a forced download wraps the cause
        is_refused = any(isinstance(e, RepositoryNotFoundError) for e in (error, error.__cause__))
        if not (model.is_named and is_refused):
            raise
        return request(token=None)
