import pytest
from typer.testing import CliRunner

from tests.support.plugins import write_plugin
from tests.support.stand_in import StandIn
from waysd.cli.app import app


@pytest.fixture
def claude(tmp_path):
    return StandIn(tmp_path / "bin")


@pytest.fixture
def plugin(tmp_path):
    return write_plugin(tmp_path / "kit", "deploy", "s3")


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def ways(claude, plugin, out):
    """Runs a command in this process, with the settings in the environment."""

    def ways(*arguments, expect=0, **variables):
        env = {"WAYS_CLAUDE": claude.path, "PLUGIN_DIR": plugin, "OUT_DIR": out, **variables}
        env = {name: value and str(value) for name, value in env.items()}
        done = CliRunner().invoke(app, list(map(str, arguments)), env=env, catch_exceptions=False)
        assert done.exit_code == expect, done.output
        return done

    return ways
