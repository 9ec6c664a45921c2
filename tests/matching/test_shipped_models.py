"""What models/ holds for the bundled ways: small, current, and true to the real model."""

import os
import shutil
from contextlib import closing

import numpy as np
import pytest

from tests.support.home import Home, eventually
from tests.support.resources import MODEL_DIR
from training import vectors
from waysd.base import data
from waysd.matching.embedding import shipped_vectors
from waysd.matching.embedding.embedder import Embedder
from waysd.matching.embedding.model_files import locate
from waysd.matching.embedding.vector_cache import VectorCache, key_of
from waysd.matching.fused import trained

SHIPPED = data.MODELS / shipped_vectors.FILE
CLOSEST = 0.9998  # the cosine between a vector and its rounded self


@pytest.fixture(scope="module")
def adapted():
    return Embedder(*locate("en", folder=MODEL_DIR))


@pytest.fixture
def no_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


def test_the_folder_stays_under_five_megabytes():
    assert sum(file.stat().st_size for file in data.MODELS.rglob("*")) < 5_000_000


def test_every_bundled_way_that_is_matched_by_meaning_has_a_head(adapted):
    ways = vectors.bundled_ways()
    heads = trained.trained_with(adapted.model).keys
    assert len(ways) > 50
    assert [way.id for way in ways if trained.key_of(way) not in heads] == [], "run `make adapter`"


def test_the_vectors_are_current_and_agree_with_the_model(adapted):
    wanted = {key_of(adapted.model, text): text for text in vectors.texts()}
    found = shipped_vectors.read(SHIPPED, wanted)
    with np.load(SHIPPED) as saved:
        assert len(found) == len(wanted) == len(saved["keys"]), "run `make vectors`"
    sample = list(wanted.values())[::40]
    cosines = (adapted.embed(sample) * [found[text] for text in sample]).sum(axis=1)
    assert CLOSEST < cosines.min() <= cosines.max() < 1.00001


def test_an_edited_text_and_another_model_are_embedded(adapted, embedder, no_cache):
    text = vectors.texts()[0]
    for each, expected in ((adapted, 1), (embedder, 2)):
        with closing(VectorCache(each.model)) as cache:
            assert cache.get_or_embed([text, text + " too"], each)[1] == expected


def flipped(content):
    middle = len(content) // 2
    return content[:middle] + bytes([content[middle] ^ 1]) + content[middle + 1 :]


@pytest.mark.parametrize("spoil", [lambda _: b"", lambda content: content[:-100], flipped])
def test_a_damaged_file_costs_only_time(adapted, no_cache, tmp_path, monkeypatch, caplog, spoil):
    (tmp_path / SHIPPED.name).write_bytes(spoil(SHIPPED.read_bytes()))
    monkeypatch.setenv("WAYS_FITTED_DIR", str(tmp_path))
    text = vectors.texts()[0]
    with closing(VectorCache(adapted.model)) as cache:
        found, new = cache.get_or_embed([text], adapted)
        assert (new, cache.get_or_embed([text], adapted)[1]) == (1, 0)
    np.testing.assert_array_equal(found[text], adapted.embed([text])[0])
    assert caplog.text.count(SHIPPED.name) == 1


def test_a_running_daemon_takes_up_a_model_unasked_and_embeds_nothing(tmp_path):
    model, cache = tmp_path / "model", tmp_path / "cache"
    with Home(tmp_path / "home", WAYS_MODEL_DIR=model, XDG_CACHE_HOME=cache) as home:
        assert home.start(expect=1)["status"] == "degraded"
        shutil.copytree(MODEL_DIR, model, copy_function=os.symlink)
        eventually(lambda: "] loaded " in (home.state / "daemon.log").read_text())
        index = home.start()["index"]
        assert (index["complete"], index["embedded_since_start"]) == (True, 0)
        assert index["total"] > 3000
