"""Retention and `purge`."""

import gzip
import json
import os
import sqlite3
import threading
from contextlib import closing

import pytest

from tests.support.direct import DirectSession, hookclient
from tests.support.home import write_file
from waysd.base.errors import UserError
from waysd.engine.settings import Settings
from waysd.engine.state import AgentState
from waysd.record import purge
from waysd.record.event_log import EventLog
from waysd.record.events import Origin
from waysd.record.labels import Label, Labeller, Labels, Need
from waysd.record.log import drop_lines
from waysd.record.store import Store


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
            write_file(home.state / "sessions" / session.id / "note", word)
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
        gone._api = kept._api
        gone.stored()
    assert b"zebra" not in on_disk(home), "the daemon remembered the last reply"
    assert len(home.daemons_started()) == 1, "other sessions would feel a restart"
    home.hookclient("stop")
    hookclient("purge", "--yes")
    assert b"okapi" not in on_disk(home)
    assert list((home.state / "sessions").iterdir()) == []


@pytest.fixture
def state(home, monkeypatch):
    monkeypatch.setenv("HOME", str(home.path))
    home.state.mkdir(parents=True)
    with closing(Store(home.state / "store.sqlite3")) as store:
        origin = Origin("2020-01-01T00:00:00Z", "1", "/p", "s1", "main")
        store.save(origin, AgentState(), "prompt", {"text": "quagga"})
    return home.state


def test_purge_fails_while_a_reader_keeps_the_text_on_the_disk(home, state, monkeypatch):
    monkeypatch.setattr(purge, "_PATIENCE_SECONDS", 0.05)
    with closing(sqlite3.connect(state / "store.sqlite3")) as reader:
        reader.execute("BEGIN")
        reader.execute("SELECT * FROM frames").fetchall()
        with pytest.raises(UserError, match="another program is reading"):
            hookclient("purge", "--yes")
        reader.rollback()
        hookclient("purge", "--yes")
        assert b"quagga" not in on_disk(home)


def test_a_session_that_has_only_labels_left_can_be_purged(home, state):
    with closing(Store(state / "store.sqlite3")) as store:
        said = Label("okapi", "way", "bundled", Need.NO, Labeller.USER, session="expired")
        Labels(store).add([said], Settings())
    assert "1 label" in hookclient("purge", "--session", "exp", "--yes")
    assert b"okapi" not in on_disk(home)


@pytest.mark.parametrize("name", ["store.sqlite3.damaged-1", "events-1.jsonl.gz"])
def test_a_narrow_purge_says_what_it_cannot_reach(state, name):
    (state / name).write_text("s1 quagga")
    with pytest.raises(UserError, match=name):
        hookclient("purge", "--session", "s1", "--yes")
    hookclient("purge", "--yes")
    assert not (state / name).exists()


@pytest.mark.parametrize(
    ("option", "left"),
    [(("--session", "s1"), ["s10"]), (("--older-than", 1), ["s1.txt", "seen-s1"])],
)
def test_scripts_files_go_with_their_session_or_age(state, tmp_path, option, left):
    for name in ("s1.txt", "s10"):
        write_file(state / "sessions" / name, "note")
    os.utime(state / "sessions/s10", (0, 0))
    outside = write_file(tmp_path / "outside/s1", "not ours")
    (state / "sessions/seen-s1").symlink_to(outside.parent)
    hookclient("purge", *option, "--yes")
    assert sorted(os.listdir(state / "sessions")) == left
    assert outside.exists()


def test_an_archive_expires_by_its_events_dates_and_not_its_own(tmp_path):
    def archive(number, year, written):
        path = tmp_path / f"events-20200101T00000000000{number}Z.jsonl.gz"
        event = {"ts": f"{year}-01-01T00:00:00Z", "event": "way_fired", "v": "1"}
        path.write_bytes(gzip.compress(json.dumps(event).encode() + b"\n"))
        os.utime(path, (written, written))
        return path

    restored, touched = archive(1, 2999, written=0), archive(2, 2020, written=1 << 32)
    EventLog(tmp_path / "events.jsonl").prune(1 << 20, retention_days=30)
    assert (restored.exists(), touched.exists()) == (True, False)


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
    log.prune(1 << 20, retention_days=30)
    assert list(map(json.loads, path.read_text().splitlines())) == [upstreams, recent]
    assert path.stat().st_mode & 0o777 == 0o600


def test_a_partly_damaged_archive_is_kept_whole_until_all_of_it_is_to_go(state):
    line = b'{"ts":"2020-01-01T00:00:00Z","event":"way_fired","session":"s1","v":"1"}\n'
    content = gzip.compress(line) + b"damage" + gzip.compress(line.replace(b"s1", b"s2"))
    recent, old = (state / f"events-{y}0101T000000000000Z.jsonl.gz" for y in (2999, 2020))
    for archive in (recent, old):
        archive.write_bytes(content)
    with pytest.raises(UserError, match=recent.name):
        hookclient("purge", "--session", "s1", "--yes")
    assert old.read_bytes() == content
    EventLog(state / "events.jsonl").prune(1 << 20, 7)
    assert (recent.read_bytes(), old.exists()) == (content, False)
