import json
from contextlib import closing

import pytest
from typer.testing import CliRunner

from tests.support.stand_in import StandIn
from waysd.cli.evals import app
from waysd.scenarios.sandbox import Sandbox


@pytest.fixture(scope="session")
def sandbox():
    with closing(Sandbox(seconds=0.2)) as opened:
        yield opened


@pytest.fixture
def claude(tmp_path):
    return StandIn(tmp_path / "bin")


@pytest.fixture
def ways_eval(claude):
    """Runs the command in this process. With --json, returns what it printed, parsed."""

    def run(*arguments, expect=0):
        env = {"WAYS_CLAUDE": str(claude.path), "PATH": str(claude.path.parent)}
        done = CliRunner().invoke(app, list(map(str, arguments)), env=env, catch_exceptions=False)
        assert done.exit_code == expect, done.output
        return json.loads(done.stdout) if "--json" in arguments else done

    return run
