import shutil
from pathlib import Path

import huggingface_hub
import numpy as np
import pytest

from tests.multilingual import tiny_models
from tests.support import resources
from waysd.matching.embedding.download import fetch
from waysd.matching.embedding.embedder import Embedder
from waysd.matching.embedding.model_files import ModelUnavailableError, locate


@pytest.fixture
def hub(monkeypatch, tmp_path, multilingual_model_dir):
    """Serves the converted model as the publisher's, and lists what was asked for."""
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "hub"))
    model, snapshot = locate("multi")
    asked = []

    def download(repository, path, *, revision, local_dir, **options):
        assert (repository, revision) == (model.repository, model.revision)
        asked.append(path)
        target = Path(local_dir or snapshot, path)
        target.parent.mkdir(parents=True, exist_ok=True)
        target.unlink(missing_ok=True)
        target.symlink_to(multilingual_model_dir / path)

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)
    return asked


def test_the_converted_model_gives_the_reference_vectors(multilingual_model_dir):
    embedder = Embedder(*locate("multi", folder=multilingual_model_dir))
    assert len(embedder.model.references) >= 3
    for reference in embedder.model.references:
        (vector,) = embedder.embed([reference.text])
        np.testing.assert_allclose(vector[: len(reference.leading)], reference.leading, 0, 2e-4)


def test_another_model_is_refused(tmp_path):
    # The English model has the same number of dimensions.
    for folder in (resources.MODEL_DIR, tiny_models.write(tmp_path, tiny_models.table())):
        with pytest.raises(ModelUnavailableError, match="misses the reference vectors"):
            Embedder(*locate("multi", folder=folder))


def test_the_right_weights_with_another_tokenizer_are_refused(tmp_path, multilingual_model_dir):
    (tmp_path / "onnx").symlink_to(multilingual_model_dir / "onnx")
    shutil.copy(resources.MODEL_DIR / "tokenizer.json", tmp_path)
    with pytest.raises(ModelUnavailableError, match="misses the reference vectors"):
        Embedder(*locate("multi", folder=tmp_path))


def test_fetching_fills_the_hub_cache_and_repairs_it(hub):
    model, folder = locate("multi")
    fetch(model, folder)
    assert (folder / "tokenizer.json").exists()
    assert sorted(hub) == ["onnx/model.onnx", "tokenizer.json"]
    (folder / "onnx/model.onnx").unlink()
    (folder / "onnx/model.onnx").write_text("cut short")
    fetch(model, folder)
    assert (folder / "onnx/model.onnx").is_symlink()


def test_fetching_never_overwrites_the_users_own_folder(hub, tmp_path):
    folder = tiny_models.write(tmp_path / "mine", tiny_models.table())
    with pytest.raises(ModelUnavailableError, match="name the right folder"):
        fetch(*locate("multi", folder=folder))
    assert not hub
