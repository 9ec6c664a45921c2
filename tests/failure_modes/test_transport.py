"""An owner-only unix socket, and nothing else."""

import os
import socket
from pathlib import Path

import psutil
import pytest

from tests.support.fake_daemon import fake_daemon, reply
from tests.support.sample_ways import sample_home


def test_a_home_of_200_characters(tmp_path):
    with sample_home(tmp_path / ("h" * 200)) as home:
        assert "PYTHON-GUIDANCE" in home.session().edit("a.py")
        address = Path(home.status()["socket"])
        assert len(bytes(address)) <= 103
        assert address.parent.stat().st_mode & 0o777 == 0o700
    assert not address.parent.exists()


def test_proxy_variables_are_ignored(home):
    with socket.create_server(("127.0.0.1", 0)) as proxy:
        url = f"http://127.0.0.1:{proxy.getsockname()[1]}"
        for name in ("http_proxy", "https_proxy", "all_proxy"):
            home.env |= {name: url, name.upper(): url}
        assert home.start()["status"] == "ok"
        assert "COMMIT-GUIDANCE" in home.session().prompt("write the commit message")
        proxy.setblocking(False)
        with pytest.raises(BlockingIOError):
            proxy.accept()


@pytest.mark.parametrize("fault", ["another owner", "open to others"])
def test_a_socket_directory_that_is_not_private_gets_no_prompt(home, fault):
    if fault == "another owner" and os.geteuid() != 0:
        pytest.skip("only root can give a directory away")
    folder = Path(home.socket()).parent
    with fake_daemon(home, lambda connection, _: connection.sendall(reply(b"{}"))) as requests:
        os.chown(folder, 54321, -1) if fault == "another owner" else folder.chmod(0o777)
        assert home.session().prompt("something private") == ""
        assert str(folder) in home.run("hookclient", "status", expect=1).stderr
    assert requests == []


def test_the_daemon_opens_no_port_and_keeps_its_files_private(warm, session):
    session.edit("a.py")
    report = warm.status()
    assert psutil.Process(report["pid"]).net_connections("inet") == []
    for path in (Path(report["socket"]), warm.state, *warm.state.rglob("*")):
        assert path.stat().st_mode & 0o077 == 0, path


def test_onnxruntime_reports_to_nobody(home):
    """With telemetry on, it writes a device id and a queue of events to the cache."""
    home.env["XDG_CACHE_HOME"] = str(home.path / "cache")
    home.configure("bundled: false\nmatcher: reference\ncalibration: {a: 14.1, b: -4.58}\n")
    home.start()
    assert [path.name for path in (home.path / "cache").iterdir()] == ["waysd"]
    assert not (home.path / ".cache").exists()
