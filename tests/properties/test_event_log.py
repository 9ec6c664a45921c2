"""One bad line in the event log costs no other line, and stops no report."""

import contextlib
import gzip
import io
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from typer.main import get_command

from tests.properties.damage import json_lines
from tests.support.seeded import seeded
from waysd.cli.app import app
from waysd.record import log


def event(name, **fields):
    common = {"ts": "2026-01-01T00:00:00Z", "session": "s", "project": "/p", "scope": "agent"}
    return {"event": name, **common, **fields}


WAY = {"way": "a/b", "domain": "a", "trigger": "semantic", "token_position": "5", "refire_n": "1"}
EVENTS = [
    event("session_start", source="startup"),
    event("way_fired", **WAY, fire_score="0.6", tokens="9", context_window="9", frame="1", v="1"),
    event("way_nearmiss", **WAY, prob_en="0.4", tau_s="0.5", margin="0.1"),
    event("way_suppressed", **WAY, reason="refire", refire_threshold="7", agent_id="main"),
    event("check_fired", check="a/b", epoch="2", distance="1", effective_score="3"),
    event("way_judged", **WAY, p_yes="0.2", threshold="0.3", verdict="block"),
    event("way_redisclosed", **WAY, parent="a", tree_depth="1", epoch_distance="2"),
]
WAYS = get_command(app)  # once, as it takes longer than a report
REPORTS = [
    "session replay --all",
    "session replay --all --json",
    "session replay --list",
    "session dump --session s",
    "session fires --session s",
    "tune stats --global",
    "tune precision --project /p",
]


@pytest.fixture
def state(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    (tmp_path / "agent-ways").mkdir(mode=0o700)
    return tmp_path / "agent-ways"


@seeded(20)
@given(json_lines(EVENTS), st.sampled_from(REPORTS))
def test_a_damaged_log(state, content, report):
    (state / "events.jsonl").write_bytes(content)
    events = list(log.read_events())
    assert sum(original in events for original in EVENTS) >= len(EVENTS) - 2
    assert all(isinstance(value, str) for found in events for value in found.values())
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        assert not WAYS.main(report.split(), standalone_mode=False)
    assert printed.getvalue()


@seeded(30)
@given(st.integers(0, 600), st.integers(0, 600), st.binary(max_size=3))
def test_a_damaged_archive(state, start, length, junk):
    lines = "".join(json.dumps(row) + "\n" for row in EVENTS).encode()
    packed = gzip.compress(lines, mtime=0)
    (state / "events-1.jsonl.gz").write_bytes(packed[:start] + junk + packed[start + length :])
    (state / "events.jsonl").write_bytes(lines)
    assert list(log.read_events())[-len(EVENTS) :] == EVENTS
