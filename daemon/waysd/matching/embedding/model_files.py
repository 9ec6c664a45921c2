"""Which model is used, and where its files are."""

import contextlib
import hashlib
import json
import os
import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from hookclient import paths, process
from waysd.base import data
from waysd.base.errors import UserError
from waysd.engine.settings import Settings

FETCH_REMEDY = "run `waysd models`"
ADAPTER = "adapter.npz"
# Where exporters put a model's parts. Only the manifest's checksummed files have one fixed place.
WEIGHTS_PATHS = ("onnx/model.onnx", "model.onnx")
POOLING_PATH = "1_Pooling/config.json"
WINDOW_PATH = "sentence_bert_config.json"
_MAX_TOKENS = 128
_HUB_ID = re.compile(r"[A-Za-z0-9][\w.-]*/[A-Za-z0-9][\w.-]*", re.ASCII)


class ModelUnavailableError(UserError):
    def __init__(self, reason: str, remedy: str = FETCH_REMEDY) -> None:
        super().__init__(f"{reason}; {remedy}")
        self.reason, self.remedy = reason, remedy


@dataclass(frozen=True)
class ModelFile:
    path: str
    sha256: str = ""  # empty: any content may be right


@dataclass(frozen=True)
class Reference:
    """How the true model's unit vector for a text begins."""

    text: str
    leading: tuple[float, ...]


@dataclass(frozen=True)
class Model:
    """What only the files can tell is blank here, and filled in on an Embedder's `model`."""

    name: str
    repository: str  # empty: the user's own folder
    revision: str
    licence: str
    dimensions: int
    max_tokens: int
    pooling: str
    weights: ModelFile
    tokenizer: ModelFile
    references: tuple[Reference, ...] = ()
    is_named: bool = False  # by the user, so the manifest knows nothing of it
    stamp: str = ""  # stands in for the checksums that are not known
    adapter: Path | None = None  # merged into the weights as they load
    adapter_sha256: str = ""

    @property
    def files(self) -> tuple[ModelFile, ModelFile]:
        return self.weights, self.tokenizer

    @property
    def paths(self) -> tuple[str, ...]:
        """Every file that loading may read, present or not."""
        if self.weights.sha256:
            return self.weights.path, self.tokenizer.path
        # Weights of over 2 GB lie beside the graph.
        weights = [path + end for path in WEIGHTS_PATHS for end in ("", "_data", ".data")]
        options = [POOLING_PATH, WINDOW_PATH] if self.is_named else []
        return *weights, self.tokenizer.path, *options

    @property
    def fingerprint(self) -> str:
        """Changes with anything that would change a vector."""
        content = self.stamp or f"{self.weights.sha256}:{self.tokenizer.sha256}"
        content += f"+{self.adapter_sha256}" if self.adapter else ""
        return f"{content}:{self.max_tokens}:{self.pooling}"


def english_model() -> Model:
    """As published, with no adapter."""
    return _from_manifest("en")


def locate(
    lane: Literal["en", "multi"], named: str | None = None, folder: Path | None = None
) -> tuple[Model, Path]:
    """A lane's model and where its files belong. Whatever is wrong with them shows on loading.

    `folder` holds a copy of the manifest's model. `named` is another model and wins: a hub id
    (`owner/name`) or the full path of a folder.
    """
    if not named:
        model = _from_manifest(lane)
        if lane == "en":  # even if it is missing: the shipped weights are of no use without it
            model = replace(model, adapter=data.fitted(ADAPTER))
        return model, folder_of(model, folder)
    is_hub_id = _HUB_ID.fullmatch(named) is not None
    model = Model(
        name=named,
        repository=named if is_hub_id else "",
        revision="main" if is_hub_id else "",
        licence="",
        dimensions=0,
        max_tokens=_MAX_TOKENS,
        pooling="",
        weights=ModelFile(WEIGHTS_PATHS[0]),
        tokenizer=ModelFile("tokenizer.json"),
        is_named=True,
    )
    return model, folder_of(model, None)


def _from_manifest(lane: str) -> Model:
    entry = json.loads((data.MODELS / "manifest.json").read_bytes())["models"][lane]
    entry |= {key: ModelFile(**entry[key]) for key in ("weights", "tokenizer")}
    entry["references"] = tuple(
        Reference(text, tuple(leading)) for text, leading in entry.get("references", {}).items()
    )
    return Model(**entry)


def _snapshot(model: Model) -> Path:
    """In the hub's cache. A service lacks the shell's variables, and follows the trail instead."""
    within = Path("models--" + model.repository.replace("/", "--"), "snapshots", model.revision)
    if named := process.hub_cache():
        return named / within
    usual = Path(paths.cache_home(), "huggingface", "hub", within)
    if not os.path.isdir(usual) and os.path.islink(trail(model)) and os.path.isdir(trail(model)):
        return trail(model).readlink()
    return usual


def trail(model: Model) -> Path:
    """A link to where `ways models` last found the model."""
    return Path(paths.cache_home(), "waysd", f"snapshot-{model.revision}")


def chosen(lane: Literal["en", "multi"], settings: Settings) -> tuple[Model, Path]:
    """The model that the user's settings give a lane, and its folder."""
    named, folder = settings.multilingual_model, settings.multilingual_model_dir
    if lane == "en":
        named = settings.embedding_model
        folder = paths.variable("WAYS_MODEL_DIR") or settings.model_dir
    return locate(lane, named, Path(os.path.expanduser(folder)) if folder else None)


def folder_of(model: Model, named: Path | None) -> Path:
    if named:
        return named
    if not model.repository:
        return Path(os.path.expanduser(model.name) if model.name.isprintable() else model.name)
    if model.is_named:
        # The hub's cache files by revision, which is not known before the download.
        return Path(paths.cache_home(), "waysd", "models", model.repository.replace("/", "--"))
    return _snapshot(model)


def verify(folder: Path, file: ModelFile, *, trust_earlier: bool = False) -> None:
    """`trust_earlier`: a file that has passed and not been touched since is not read again."""
    path = folder / file.path
    try:
        with path.open("rb") as content:
            status = os.fstat(content.fileno())
            stamp = f"{status.st_dev} {status.st_ino} {status.st_size} {status.st_ctime_ns}"
            passed = Path(paths.cache_home(), "waysd", f"verified-{file.sha256[:16]}")
            with contextlib.suppress(OSError):
                if trust_earlier and passed.read_bytes() == stamp.encode():
                    return
            checksum = hashlib.file_digest(content, "sha256").hexdigest()
    except FileNotFoundError as error:
        raise ModelUnavailableError(f"the model file {path} is missing") from error
    except OSError as error:
        raise ModelUnavailableError(f"{path} cannot be read: {error.strerror}") from error
    if checksum != file.sha256:
        raise ModelUnavailableError(f"the model file {path} is damaged (wrong checksum)")
    with contextlib.suppress(OSError):
        passed.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        passed.write_text(stamp)
