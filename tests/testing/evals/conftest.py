import json
import sys
from contextlib import closing
from types import SimpleNamespace

import pytest

from tests.support.stand_in import StandIn
from waysd.cli.app import main
from waysd.testing.evals.sandbox import Sandbox


@pytest.fixture(scope="session")
def sandbox():
    with closing(Sandbox(seconds=0.2)) as opened:
        yield opened


@pytest.fixture
def claude(tmp_path):
    return StandIn(tmp_path / "bin")


@pytest.fixture
def ways_eval(claude, capsys, monkeypatch):
    """Runs the command in this process. With --json, returns what it printed, parsed."""

    def run(*arguments, expect=0):
        with monkeypatch.context() as patch:
            patch.setenv("PATH", str(claude.path.parent))
            patch.setattr(sys, "argv", ["ways", "eval", *map(str, arguments)])
            patch.setattr(sys, "excepthook", sys.excepthook)  # typer replaces it
            with pytest.raises(SystemExit) as ended:
                main()
        stdout, stderr = capsys.readouterr()
        assert ended.value.code == expect, stdout + stderr
        if "--json" in arguments:
            return json.loads(stdout)
        return SimpleNamespace(stdout=stdout, stderr=stderr)

    return run
