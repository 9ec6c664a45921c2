"""Which model is used, where its files are, and fetching them."""

import hashlib
import json
import os
from dataclasses import dataclass
from pathlib import Path

from hookclient import paths
from hookclient.errors import UserError
from waysd import data
from waysd.settings.layers import read_user_settings

FETCH_REMEDY = "run `waysd models`"


class ModelUnavailableError(UserError):
    def __init__(self, reason: str, remedy: str = FETCH_REMEDY) -> None:
        super().__init__(f"{reason}; {remedy}")
        self.reason, self.remedy = reason, remedy


@dataclass(frozen=True)
class ModelFile:
    path: str
    sha256: str


@dataclass(frozen=True)
class Model:
    name: str
    repository: str
    revision: str
    licence: str
    dimensions: int
    max_tokens: int
    pooling: str
    weights: ModelFile
    tokenizer: ModelFile

    @property
    def files(self) -> tuple[ModelFile, ModelFile]:
        return self.weights, self.tokenizer

    @property
    def fingerprint(self) -> str:
        """Changes with anything that would change a vector."""
        return f"{self.weights.sha256}:{self.tokenizer.sha256}:{self.max_tokens}:{self.pooling}"


def english_model() -> Model:
    entry = json.loads((data.MODELS / "manifest.json").read_bytes())["models"]["en"]
    return Model(**entry | {key: ModelFile(**entry[key]) for key in ("weights", "tokenizer")})


def hub_cache() -> Path:
    home = paths.variable("HF_HOME") or paths.cache_home() + "/huggingface"
    return Path(paths.variable("HF_HUB_CACHE") or home + "/hub").expanduser()


def named_folder() -> Path | None:
    """Where the user keeps the model, if not in the hub's cache."""
    name = paths.variable("WAYS_MODEL_DIR") or read_user_settings().model_dir
    return Path(os.path.expanduser(name)) if name else None


def folder_of(model: Model, named: Path | None) -> Path:
    repository = "models--" + model.repository.replace("/", "--")
    return named or hub_cache() / repository / "snapshots" / model.revision


def verify(folder: Path, file: ModelFile) -> Path:
    path = folder / file.path
    try:
        with path.open("rb") as content:
            checksum = hashlib.file_digest(content, "sha256").hexdigest()
    except FileNotFoundError as error:
        raise ModelUnavailableError(f"the model file {path} is missing") from error
    except OSError as error:
        raise ModelUnavailableError(f"{path} cannot be read: {error.strerror}") from error
    if checksum != file.sha256:
        raise ModelUnavailableError(f"the model file {path} is damaged (wrong checksum)")
    return path


def fetch(model: Model, named: Path | None) -> Path:
    """Download whatever is missing or damaged. The daemon never calls this."""
    folder = folder_of(model, named)
    for file in model.files:
        try:
            verify(folder, file)
        except ModelUnavailableError:
            _download(model, file, named, again=(folder / file.path).exists())
            verify(folder, file)
    return folder


def _download(model: Model, file: ModelFile, named: Path | None, *, again: bool) -> None:
    from huggingface_hub import hf_hub_download

    try:
        hf_hub_download(
            model.repository,
            file.path,
            revision=model.revision,
            cache_dir=hub_cache(),
            local_dir=named,
            force_download=again,
        )
    except Exception as error:  # the hub's client raises many unrelated types
        raise ModelUnavailableError(
            f"{file.path} could not be downloaded from {model.repository} ({error})",
            "check the network, or put the files in a folder and name it as `model_dir`",
        ) from error
