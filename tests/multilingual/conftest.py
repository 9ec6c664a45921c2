from contextlib import closing

import pytest

from tests.multilingual import conversion, peers
from tests.support import resources
from waysd.embedding import model_files
from waysd.library.indexer import Indexer


@pytest.fixture(scope="session")
def multilingual_model_dir():
    return conversion.converted_model()


@pytest.fixture(scope="session")
def multilingual_indexer(multilingual_model_dir):
    with closing(Indexer(*model_files.locate("multi", folder=multilingual_model_dir))) as indexer:
        yield indexer


@pytest.fixture(scope="session")
def translated_peer_ways():
    if not (resources.PEER_WAYS.is_dir() and resources.PEER_LOCALES.is_dir()):
        pytest.skip(resources.NO_DATA)
    return peers.translated_peer_ways()
