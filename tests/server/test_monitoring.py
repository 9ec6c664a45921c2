"""/metrics, the loopback port, `status --probe` and the service examples."""

import plistlib
import re
import shutil
import signal
import socket
import subprocess
import time

import httpx
import psutil
import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.support.home import BIN, eventually, write_file
from tests.support.resources import CHECKOUT
from tests.support.sample_ways import sample_home
from waysd.workspace.settings.reading import read_layer

IMPATIENT = (
    "from waysd.server import lifecycle, runner;"
    "runner.IDLE_SECONDS, runner._CHORE_SECONDS = 0.2, 0.05; lifecycle.serve(stay=False)"
)


def samples(response):
    assert response.headers["content-type"].startswith("text/plain; version=0.0.4")
    families = text_string_to_metric_families(response.text)
    return {(s.name, *s.labels.values()): s.value for family in families for s in family.samples}


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def configure(home, port):
    home.configure(f"bundled: false\nmonitor_port: {port}\n")


@pytest.fixture(scope="module")
def monitored(tmp_path_factory):
    """A daemon as a hook starts it, which would exit after 0.2 s of idleness but for its port."""
    home, port = sample_home(tmp_path_factory.mktemp("monitored")), free_port()
    configure(home, port)
    command = [BIN / "python", "-c", IMPATIENT]
    with (
        subprocess.Popen(command, env=home.env, stderr=subprocess.DEVNULL) as daemon,
        home,
        home.client() as api,
        httpx.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False, timeout=60) as web,
    ):
        eventually(lambda: home.status()["status"] == "ok")
        time.sleep(0.5)
        assert daemon.poll() is None
        yield home, api, web, daemon


def test_metrics_count_calls_decisions_and_time(api, session):
    before = samples(api.get("/metrics"))
    for _ in range(2):
        api.post("/v1/hook", json=session.edit_payload("a.py"))
    api.post("/v1/hook", content=b"not JSON")
    expected = {
        ("waysd_hook_calls_total", "replied"): 1,
        ("waysd_hook_calls_total", "silent"): 1,
        ("waysd_hook_calls_total", "ignored"): 1,
        ("waysd_decisions_total", "file", "fired"): 1,
        ("waysd_decisions_total", "file", "held_refire"): 1,
        ("waysd_events_total", "way_fired"): 1,
        ("waysd_hook_duration_seconds_count",): 2,
    }
    after = samples(api.get("/metrics"))
    assert {key: after[key] - before[key] for key in expected} == expected
    assert (after["waysd_status", "ok"], after["waysd_status", "degraded"]) == (1, 0)
    assert after["waysd_ways",] == 3


def test_every_series_is_there_before_the_first_of_its_kind(monitored):
    found = samples(monitored[1].get("/metrics"))
    table = (CHECKOUT / "docs/record.md").read_text().partition("| Event |")[2].partition("\n\n")[0]
    events = re.findall(r"`(\w+)`", " ".join(re.findall(r"(?m)^\|([^|]*)", table)))
    assert len(events) > 10
    assert [name for name in events if ("waysd_events_total", name) not in found] == []
    assert found["waysd_events_total", "macro_timeout"] == 0
    assert found["waysd_decisions_total", "task", "late"] == 0
    assert [found["waysd_fault", part] for part in ("model", "log", "store", "port")] == [0] * 4


def test_the_port_serves_health_and_metrics_with_no_path_or_user_text(monitored):
    home, api, web, _ = monitored
    session = home.session(home.path / "private-project")
    write_file(session.ways / "private-way/private-way.md", "---\npattern: (private\n---\nx\n")
    api.post("/v1/hook", json=session.payload("UserPromptSubmit", prompt="commit private-words"))
    assert "private-way" in api.get("/health").text

    health, metrics = web.get("/health", params={"project": session.project}), web.get("/metrics")
    assert (health.status_code, health.json()["status"]) == (200, "ok")
    assert health.json()["corpus"]["errors"] == samples(metrics)["waysd_file_problems", "error"] > 0
    for text in (health.text, metrics.text):
        assert [word for word in ("/", "private", "commits", session.id) if word in text] == []


def test_the_port_refuses_every_other_route_and_host(monitored):
    home, _, web, daemon = monitored
    session = home.session()
    for route in ("/v1/hook", "/v1/match", "/internal/stay", "/internal/reset", "/docs", "/"):
        assert web.post(route, json=session.edit_payload("a.py")).status_code == 404
        assert web.get(route).status_code == 404
    assert session.events() == []
    assert web.post("/health").status_code == 405
    for host in ("example.com", "localhost.example.com", "127.0.0.1.example.com:80", ""):
        assert web.get("/metrics", headers={"Host": host}).status_code == 403
    assert web.head("/health", headers={"Host": "localhost:1"}).status_code == 200
    sockets = psutil.Process(daemon.pid).net_connections("inet")
    assert [s.laddr for s in sockets if s.status == "LISTEN"] == [("127.0.0.1", web.base_url.port)]


def test_a_taken_port_degrades_until_it_is_free(monitored):
    home, api, web, _ = monitored
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        configure(home, port)
        (reason,) = api.get("/health").json()["reasons"]
        assert (str(port) in reason["reason"], "monitor_port" in reason["remedy"]) == (True, True)
        assert samples(api.get("/metrics"))["waysd_fault", "port"] == 1
        assert home.hookclient("status", "--probe", expect=1).startswith("degraded: the monitor")
        assert b"PYTHON" in api.post("/v1/hook", json=home.session().edit_payload("a.py")).content
        with pytest.raises(httpx.ConnectError):
            web.get("/health")
    assert api.get("/health").json()["monitor_port"] == port
    configure(home, web.base_url.port)
    assert api.get("/health").status_code == web.get("/health").status_code == 200


def test_the_port_names_a_faulty_part_and_not_its_file(monitored):
    home, api, web, _ = monitored
    log = home.state / "events.jsonl"
    log.unlink(missing_ok=True)
    log.mkdir()
    api.post("/v1/hook", json=home.session().edit_payload("a.py"))
    health = web.get("/health")
    log.rmdir()
    api.post("/v1/hook", json=home.session().edit_payload("a.py"))
    assert (health.status_code, health.json()["reasons"][0]["part"]) == (503, "log")
    assert "/" not in health.text


def test_a_project_cannot_open_a_port(tmp_path):
    layer = read_layer(str(write_file(tmp_path / "ways.yaml", "monitor_port: 9\n")), trusted=False)
    assert layer.values == {}
    assert "can be set only in" in layer.problems[0].message


def test_a_probe_tells_the_states_apart_and_starts_nothing(monitored, home):
    running, _, _, daemon = monitored
    assert running.hookclient("status", "--probe") == "ok\n"
    daemon.send_signal(signal.SIGSTOP)
    try:
        running.hookclient("status", "--probe", "--timeout", "0.1", expect=4)
    finally:
        daemon.send_signal(signal.SIGCONT)
    assert home.hookclient("status", "--probe", expect=3).startswith("stopped")
    assert not home.state.exists()


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="needs systemd")
def test_the_systemd_unit_is_valid(tmp_path):
    unit = (CHECKOUT / "contrib/waysd.service").read_text().replace("%h/.local/bin", str(BIN))
    command = ["systemd-analyze", "verify", write_file(tmp_path / "waysd.service", unit)]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, "waysd.service" in done.stderr) == (0, False), done.stderr


def test_the_launchd_agent_stops_any_daemon_and_then_serves(tmp_path):
    agent = plistlib.loads((CHECKOUT / "contrib/local.waysd.plist").read_bytes())
    home = tmp_path / "a home"
    (home / "Library/Logs").mkdir(parents=True)
    for name in ("hookclient", "waysd"):
        write_file(home / ".local/bin" / name, f'#!/bin/sh\necho {name} "$@"\n', executable=True)
    printed = subprocess.check_output(agent["ProgramArguments"], env={"HOME": str(home)}, text=True)
    assert (agent["Label"], printed) == ("local.waysd", "hookclient stop\nwaysd serve\n")
