import signal

import pytest

from tests.support import resources, workspaces
from tests.support.direct import DirectSession
from tests.support.sample_ways import sample_home, write_sample_ways
from waysd.matching.embedding.embedder import Embedder
from waysd.matching.embedding.model_files import english_model


def pytest_configure(config):
    # A shell's background job ignores it, and so would every process that a test interrupts.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    config.add_cleanup(resources.leave_real_home().cleanup)
    if not hasattr(config, "workerinput"):
        resources.fetch_model()


@pytest.fixture
def home(tmp_path):
    """With the sample ways and no daemon yet."""
    with sample_home(tmp_path / "home") as scratch:
        yield scratch


@pytest.fixture(scope="session")
def warm(tmp_path_factory):
    """With a running daemon that tests share. Change only your own session and project."""
    with sample_home(tmp_path_factory.mktemp("warm")) as scratch:
        scratch.start()
        yield scratch


@pytest.fixture
def session(warm):
    return warm.session()


@pytest.fixture(scope="session")
def api(warm):
    with warm.client() as client:
        yield client


@pytest.fixture
def in_warm(warm, monkeypatch):
    """Code run in this process finds the shared daemon's files and socket."""
    monkeypatch.setenv("HOME", str(warm.path))


@pytest.fixture
def direct(warm, api, in_warm):
    return DirectSession(warm, api)


@pytest.fixture(scope="session")
def embedder():
    return Embedder(english_model(), resources.MODEL_DIR)


@pytest.fixture(scope="session")
def bench():
    with workspaces.bench() as opened:
        yield opened


@pytest.fixture(scope="session")
def sample_ways(tmp_path_factory):
    root = tmp_path_factory.mktemp("ways")
    write_sample_ways(root)
    return root


@pytest.fixture
def peer_ways():
    if not resources.PEER_WAYS.is_dir():
        pytest.skip(resources.NO_DATA)
    return resources.PEER_WAYS
