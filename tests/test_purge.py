"""Retention and `purge`."""

import gzip
import json
import threading

import pytest

from hookclient.erasing.lines import drop_lines
from hookclient.errors import UserError
from tests.support.direct import DirectSession, hookclient
from waysd.record.event_log import EventLog


def on_disk(home):
    files = [path for path in home.state.rglob("*") if path.is_file()]
    return b"".join(
        gzip.decompress(p.read_bytes()) if p.suffix == ".gz" else p.read_bytes() for p in files
    )


def test_purge_leaves_no_trace_of_what_was_chosen_and_all_of_the_rest(home, monkeypatch):
    monkeypatch.setenv("HOME", str(home.path))
    home.start()
    with home.client() as api:
        gone, kept = DirectSession(home, api), DirectSession(home, api)
        for session, word in ((gone, "zebra"), (kept, "okapi")):
            session.prompt(f"alter the {word} table and backfill the new column")
            session.send("Stop", last_assistant_message=f"{word} is done")
            session.stored()
    log = home.state / "events.jsonl"
    (home.state / "events-1.jsonl.gz").write_bytes(gzip.compress(log.read_bytes()))

    assert "--yes" in home.run("hookclient", "purge", expect=2).stderr
    counts = json.loads(hookclient("purge", "--older-than", 1, "--dry-run", "--json"))
    assert counts == {"dry_run": True, "events": 0, "turns": 0, "labels": 0}
    assert b"zebra" in on_disk(home)

    assert "Erased 2 events" in home.hookclient("purge", "--project", gone.project, "--yes")
    assert [word in on_disk(home) for word in (b"zebra", gone.id.encode(), b"okapi")] == [
        False,
        False,
        True,
    ]
    with home.client() as kept._api:
        assert kept.prompt("alter the okapi table and backfill the new column") == ""
    home.hookclient("stop")
    hookclient("purge", "--yes")
    assert b"okapi" not in on_disk(home)


def test_damage_spares_nothing_else(home, monkeypatch):
    monkeypatch.setenv("HOME", str(home.path))
    home.state.mkdir(parents=True)
    (home.state / "store.sqlite3").write_text("not a database, " * 100)
    (home.state / "events.jsonl").write_text('{"ts": "2026", "event": "x", "surface": "zebra"}\n')
    (home.state / "events-1.jsonl.gz").write_bytes(b"?" + gzip.compress(b"zebra\n"))
    with pytest.raises(UserError, match="cannot be purged"):
        hookclient("purge", "--yes")
    assert [path.read_text() for path in home.state.glob("events*")] == [""]


def test_lines_written_during_a_rewrite_are_kept(tmp_path):
    log = EventLog(path := tmp_path / "events.jsonl")
    log.append([{"n": "old"}] * 50_000, 1 << 30)
    writer = threading.Thread(
        target=lambda: [log.append([{"n": str(n)}], 1 << 30) for n in range(500)]
    )
    writer.start()
    assert drop_lines(path, lambda line: b"old" in line) == 50_000
    writer.join()
    assert sorted(int(json.loads(line)["n"]) for line in path.read_text().splitlines()) == list(
        range(500)
    )


def test_retention_reaches_a_log_that_never_fills(tmp_path):
    log = EventLog(path := tmp_path / "events.jsonl")
    upstreams = {"ts": "2020-01-01T00:00:00Z", "event": "way_fired"}
    recent = upstreams | {"ts": "2999-01-01T00:00:00Z", "v": "1"}
    log.append([upstreams, upstreams | {"v": "1"}, recent], 1 << 20)
    log.tidy(1 << 20, retention_days=30)
    assert list(map(json.loads, path.read_text().splitlines())) == [upstreams, recent]
    assert path.stat().st_mode & 0o777 == 0o600
