import pytest

from tests.support.plugins import write_plugin
from tests.support.stand_in import StandIn
from waysd.cli.app import main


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
def ways(claude, plugin, out, monkeypatch, capsys):
    """Runs a command in this process, with the settings in the environment."""

    def ways(*arguments, expect=0, **variables):
        env = {"WAYS_CLAUDE": claude.path, "PLUGIN_DIR": plugin, "OUT_DIR": out, **variables}
        with monkeypatch.context() as patch:
            patch.setattr("sys.argv", ["ways", *map(str, arguments)])
            for name, value in env.items():
                patch.setenv(name, str(value or ""))
            with pytest.raises(SystemExit) as ended:
                main()
        printed = capsys.readouterr()
        assert ended.value.code == expect, printed
        return printed

    return ways
