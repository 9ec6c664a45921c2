import contextlib

import pytest

from tests.judge.mock import KEY, MockJudge
from waysd.judge import keys, presets, settings
from waysd.judge.judge import Judge
from waysd.judge.providers import Providers


@pytest.fixture
def mock():
    with MockJudge() as server:
        yield server


@pytest.fixture
def scratch(tmp_path, monkeypatch, mock):
    """This process's own folders, with every provider's default address turned to the mock."""
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    for preset in presets.PRESETS.values():
        if "base_url" in preset:
            monkeypatch.setitem(preset, "base_url", mock.url + "/default")
    (tmp_path / "config/agent-ways").mkdir(parents=True)
    return tmp_path / "config/agent-ways/agent.yaml"


@pytest.fixture(scope="session")
def providers():
    with contextlib.closing(Providers()) as shared:
        yield shared


@pytest.fixture
def judge_for(scratch, mock, providers):
    def judge_for(engine="anthropic", **options):
        keys.write_key(engine, KEY)
        return Judge(settings.parse_setup(mock.settings(engine, **options)), providers)

    return judge_for
