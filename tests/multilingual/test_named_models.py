from contextlib import closing

import numpy as np
import pytest
from onnx import TensorProto

from tests.multilingual import lane, tiny_models
from waysd.engine.way import Root, Way
from waysd.matching.embedding.download import fetch
from waysd.matching.embedding.embedder import Embedder
from waysd.matching.embedding.model_files import ModelUnavailableError, locate
from waysd.matching.multilingual import MultilingualMatcher
from waysd.workspace.indexer import Indexer

ROWS = tiny_models.table()
MEAN, FIRST, MOST, LAST = ROWS[1:].mean(axis=0), ROWS[1], ROWS[1:].max(axis=0), ROWS[3]


def load(named):
    return Embedder(*locate("multi", str(named)))


@pytest.mark.parametrize(
    ("shape", "expected"),
    [
        ({}, MEAN),
        ({"path": "model.onnx"}, MEAN),
        ({"inputs": ["input_ids"], "kind": TensorProto.INT32}, MEAN),
        ({"inputs": ["input_ids", "token_type_ids", "position_ids"]}, MEAN),
        ({"outputs": ["pooler_output", "last_hidden_state"]}, MEAN),
        ({"outputs": ["token_embeddings", "sentence_embedding"]}, MOST),
        ({"outputs": ["embedding"]}, MOST),
        ({"pooling": {"pooling_mode_cls_token": True, "pooling_mode_mean_tokens": False}}, FIRST),
        ({"pooling": {"pooling_mode": "lasttoken"}}, LAST),
    ],
)
def test_every_shape_of_export_gives_its_own_vector(tmp_path, shape, expected):
    embedder = load(tiny_models.write(tmp_path / "mis modelos é", ROWS, **shape))
    assert embedder.model.dimensions == 6
    vector, empty = embedder.embed(["red green blue", ""])
    np.testing.assert_allclose(vector, expected / np.linalg.norm(expected), atol=1e-6)
    assert not empty.any()


@pytest.mark.parametrize(
    ("shape", "reason"),
    [
        ({"inputs": ["input_ids", "pixel_values"]}, "pixel_values"),
        ({"outputs": ["logits"]}, "logits"),
        ({"pooling": {"pooling_mode_weightedmean_tokens": True}}, "weightedmean"),
        ({"pooling": ["cls"]}, "cannot be read"),
    ],
)
def test_what_is_no_embedding_model_is_refused(tmp_path, shape, reason):
    with pytest.raises(ModelUnavailableError, match=reason):
        load(tiny_models.write(tmp_path, ROWS, **shape))


@pytest.mark.parametrize("file", ["onnx/model.onnx", "tokenizer.json"])
def test_a_damaged_or_missing_file_is_reported(tmp_path, file):
    (tiny_models.write(tmp_path, ROWS) / file).write_text("<html>")
    with pytest.raises(ModelUnavailableError, match="could not be loaded"):
        load(tmp_path)
    (tmp_path / file).unlink()
    with pytest.raises(ModelUnavailableError, match=f"{file} is missing"):
        load(tmp_path)


@pytest.mark.parametrize("name", ["/no/such", "./model", "bare", "~\0", "../..", "/" + "x" * 5000])
def test_a_bad_name_fails_only_on_loading(name):
    located = locate("en", name)
    with pytest.raises(ModelUnavailableError, match="neither a hub id nor"):
        Embedder(*located)


def test_the_fingerprint_follows_the_files(tmp_path):
    first = load(tiny_models.write(tmp_path, ROWS)).model.fingerprint
    assert load(tmp_path).model.fingerprint == first
    assert load(tiny_models.write(tmp_path, tiny_models.table(seed=1))).model.fingerprint != first


def test_a_model_that_arrives_late_is_loaded_and_a_useless_one_is_silent(tmp_path):
    ways = [Way("red", Root("user", ""), "", "1", "", "red", "green")]
    matcher = MultilingualMatcher("es", selective=True)
    with closing(Indexer(*locate("multi", str(tmp_path)))) as indexer:
        indexer.wait(indexer.job_for(matcher, ways), 30)
        assert "missing" in indexer.fault.reason
        tiny_models.write(tmp_path, ROWS, path="model.onnx")
        assert "calibration was rejected" in lane.finished(indexer, matcher, ways).fault.reason
        assert not lane.Indexed(indexer, ways, "es", selective=True).fired("red green")


def test_a_hub_id_is_fetched_and_works(embedder):
    model, folder = locate("multi", embedder.model.repository)
    fetch(model, folder)
    assert (folder / "tokenizer.json").exists()
    texts = ["write the commit message"]
    np.testing.assert_allclose(Embedder(model, folder).embed(texts), embedder.embed(texts), 0, 1e-3)
