"""The English model as it is loaded: adapter merged in, word table left in the file."""

import shutil
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from tests.support import workspaces
from tests.support.adapters import MATRICES, write_adapter
from tests.support.resources import MODEL_DIR
from tests.support.workspaces import fired
from waysd.base import data
from waysd.matching.embedding.embedder import Embedder
from waysd.matching.embedding.model_files import ModelUnavailableError, english_model, locate
from waysd.matching.fused.matcher import FusedMatcher
from waysd.matching.fused.weights import shipped_weights
from waysd.workspace.indexer import Indexer

TEXTS = ["commit this", "", "the the the naïve 数据库 migration", "a word " * 200]
WEIGHTS = "onnx/model.onnx"


@pytest.fixture
def fitted(tmp_path, monkeypatch):
    monkeypatch.setenv("WAYS_FITTED_DIR", str(tmp_path))
    return tmp_path


@pytest.fixture
def copy(tmp_path):
    folder = tmp_path / "model"
    (folder / "onnx").mkdir(parents=True)
    for name in (WEIGHTS, "tokenizer.json"):
        shutil.copy(MODEL_DIR / name, folder / name)
    yield folder
    shutil.rmtree(folder)


def test_it_embeds_as_a_file_with_the_changes_written_in(fitted, copy, embedder):
    with np.load(write_adapter(fitted)) as saved:
        for at, (_, offset, shape) in enumerate(MATRICES):
            matrix = np.memmap(copy / WEIGHTS, np.float32, "r+", offset, shape)
            matrix += saved[f"down{at}"].astype(np.float32) @ saved[f"up{at}"].astype(np.float32)
            matrix.flush()
    adapted, patched = Embedder(*locate("en", folder=MODEL_DIR)), Embedder(*locate("en", str(copy)))
    np.testing.assert_allclose(adapted.embed(TEXTS), patched.embed(TEXTS), 0, 1e-6)
    assert np.abs(adapted.embed(TEXTS) - embedder.embed(TEXTS)).max() > 1e-3
    assert (patched.model.adapter, locate("multi")[0].adapter) == (None, None)

    write_adapter(fitted, seed=1)
    other = Embedder(*locate("en", folder=MODEL_DIR))
    assert len({each.model.fingerprint for each in (embedder, adapted, other)}) == 3


@pytest.mark.parametrize(
    ("otherwise", "why"),
    [
        ({"version": 2}, "version is 2"),
        ({"model": "0" * 64}, "another model"),
        ({"offsets": [0, 1, 2]}, "at byte 0"),
        ({"names": ["a", "b", "c"]}, "has no a"),
        ({"up0": np.ones((2, 1), np.float16)}, "do not fit"),
        ({"up0": np.ones((3, 384), np.float16)}, "do not fit"),
        ({"up0": np.full((2, 384), np.nan, np.float16)}, "do not fit"),
    ],
)
def test_one_that_does_not_fit_is_refused(tmp_path, otherwise, why):
    model = replace(english_model(), adapter=write_adapter(tmp_path, **otherwise))
    with pytest.raises(ModelUnavailableError, match=f"adapter.npz cannot be used .*{why}"):
        Embedder(model, MODEL_DIR)


def test_a_damaged_one_is_a_fault_until_it_is_mended(fitted, bench, sample_ways):
    path, known = write_adapter(fitted), bench.load(sample_ways).workspace.job
    path.write_bytes(path.read_bytes()[:-100])
    with closing(Indexer(*locate("en", folder=MODEL_DIR))) as indexer:
        job = indexer.job_for(known.matcher, [])
        indexer.wait(job, 60)
        assert f"the trained file {path} cannot be used" in indexer.fault.reason
        write_adapter(fitted)
        indexer.wait(job, 60)
        assert (indexer.fault, job.complete) == (None, True)


@pytest.mark.parametrize(
    ("name", "spoil", "why"),
    [
        ("adapter.npz", Path.unlink, "it is missing"),
        ("adapter.npz", lambda path: write_adapter(path.parent), "not trained with"),
        ("bundled.npz", Path.unlink, "it is missing"),
        ("bundled.npz", lambda path: path.write_bytes(path.read_bytes()[:-100]), "cannot be used"),
    ],
)
def test_the_shipped_files_are_used_together_or_not_at_all(tmp_path, monkeypatch, name, spoil, why):
    shipped, matcher = data.MODELS, FusedMatcher(shipped_weights())
    monkeypatch.setattr(data, "MODELS", shutil.copytree(shipped, tmp_path / "models"))
    spoil(data.MODELS / name)
    with closing(Indexer(*locate("en", folder=MODEL_DIR))) as indexer:
        job = indexer.job_for(matcher, [])
        indexer.wait(job, 60)
        assert indexer.embedder is None
        assert why in indexer.fault.reason
        assert str(data.MODELS / name) in indexer.fault.reason
        shutil.copy(shipped / name, data.MODELS)
        indexer.wait(job, 60)
        assert (indexer.fault, job.complete) == (None, True)


def test_a_project_with_the_reference_matcher_gets_no_adapter(fitted, bench, sample_ways):
    def scores(bench):
        loaded = bench.load(sample_ways, "matcher: reference\n")
        return [row.probability for row in loaded.prompt("add a column to the table").rows]

    write_adapter(fitted)
    with workspaces.bench() as adapted:
        assert [indexer.model.adapter for indexer in adapted.library.indexers] == [
            fitted / "adapter.npz"
        ]
        assert scores(adapted) == scores(bench)
        assert adapted.library.indexers[1].embedder.model == english_model()


def test_a_file_spoilt_while_in_use_is_a_fault_until_it_is_mended(copy, sample_ways, monkeypatch):
    monkeypatch.setenv("WAYS_MODEL_DIR", str(copy))
    prompt = "add a column to the table and backfill it"
    with workspaces.bench() as bench:
        loaded, indexer = bench.load(sample_ways), bench.library.indexer
        (copy / WEIGHTS).write_bytes(b"")
        assert fired(loaded.prompt(prompt + " for zebras")) == set()
        assert "damaged" in indexer.fault.reason

        (copy / WEIGHTS).unlink()
        (copy / WEIGHTS).symlink_to(MODEL_DIR / WEIGHTS)
        indexer.retry_if_model_changed()
        assert fired(loaded.prompt(prompt + " for zebras")) == {"data/migrations"}
        (copy / WEIGHTS).unlink()
        assert fired(loaded.prompt(prompt + " for giraffes")) == {"data/migrations"}
        assert indexer.fault is None
