from contextlib import closing

import pytest

from tests.multilingual import conversion, peers
from tests.support import resources
from waysd.corpus.roots import merge, scan_root
from waysd.engine.way import Root
from waysd.matching.embedding import model_files
from waysd.workspace.indexer import Indexer


@pytest.fixture(scope="session")
def multilingual_model_dir():
    return conversion.converted_model()


@pytest.fixture(scope="session")
def multilingual_indexer(multilingual_model_dir):
    with closing(Indexer(*model_files.locate("multi", folder=multilingual_model_dir))) as indexer:
        yield indexer


@pytest.fixture(scope="session")
def translated_peer_folder(tmp_path_factory):
    if not (resources.PEER_WAYS.is_dir() and resources.PEER_LOCALES.is_dir()):
        pytest.skip(resources.NO_DATA)
    return peers.copy_translated_peer_ways(tmp_path_factory.mktemp("peers"))


@pytest.fixture(scope="session")
def translated_peer_ways(translated_peer_folder):
    corpus = merge([scan_root(Root("extra", str(translated_peer_folder)))])
    return [way for way in corpus.ways.values() if way.alias]
