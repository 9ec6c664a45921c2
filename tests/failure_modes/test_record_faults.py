"""Secrets stay off the disk, the log stays bounded, and a bad disk costs no guidance."""

import json
import os
import resource
import sqlite3
import sys
from contextlib import closing, suppress

import pytest

from tests.support.direct import DirectSession
from tests.support.home import eventually, write_way
from waysd.record.store import Store

SECRETS = {
    "hunter2hunter2": "PASSWORD=hunter2hunter2",
    "abc123def456ghi": 'curl -H "Authorization: Bearer abc123def456ghi"',
    "s3cr3tlogin": "postgres://admin:s3cr3tlogin@db.example.com/app",
    "MIIEmadeup": "-----BEGIN RSA PRIVATE KEY-----\nMIIEmadeup\n-----END RSA PRIVATE KEY-----",
}


def test_no_secret_reaches_the_disk(home):
    session = home.session()
    write_way(session.ways, "greedy", pattern="(?s).+", commands="(?s).+", refire=0)
    home.start()
    for text in SECRETS.values():
        session.begin("clear")
        session.bash(text, text)
        session.send("Stop", last_assistant_message=text)
        session.begin("compact")
        session.prompt(f"write the commit message, {text}")
        home.hook(json.dumps(session.payload("UserPromptSubmit", prompt=text)).encode()[:-1])
    home.hookclient("stop")
    written = b"".join(p.read_bytes() for p in home.state.rglob("*") if p.is_file()).lower()
    assert b"password=[redacted]" in written
    assert [secret for secret in SECRETS if secret.lower().encode() in written] == []


def test_the_log_rotates_and_replay_spans_the_archives(home):
    home.configure("bundled: false\nevent_log_max_mb: 0.004\n")
    session = home.session()
    for _ in range(20):
        session.begin("compact")
        session.edit("a.py")
    log = home.state / "events.jsonl"
    eventually(lambda: not list(home.state.glob("events-*.jsonl")))
    assert len(list(home.state.glob("events-*.jsonl.gz"))) >= 3
    assert log.stat().st_size <= 0.004 * 1024 * 1024

    with log.open("a") as file:
        file.write('{"ts": "2030-01-01T00:0')
    assert "MIGRATION-GUIDANCE" in session.edit("migrations/1.sql")
    assert json.loads(home.hookclient("replay", "--json"))["summary"]["total_fires"] == 21


def test_the_total_size_holds_through_a_torn_line_and_an_unwritable_log(home):
    live_cap = 2_048
    total_cap = 5 * live_cap  # the live file and its archives
    home.configure(f"bundled: false\nrefire_backoff: 1\nevent_log_max_mb: {live_cap / 2**20}\n")
    write_way(home.ways, "noisy", commands="noise.*", refire=0)

    def size():
        with suppress(FileNotFoundError):
            return sum(path.lstat().st_size for path in home.state.glob("events*"))

    home.start()
    log, lines = home.state / "events.jsonl", 3 * total_cap // 300  # each is longer than that
    with home.client() as api:
        session = DirectSession(home, api)
        for number in range(1, 2 * lines):
            session.reach(100 * number)
            assert session.bash(f"noise {os.urandom(60).hex()}")
            # A whole line before the torn one tells whose file it is.
            if number >= lines and log.read_bytes().count(b"\n") > 1:
                break
    eventually(
        lambda: not list(home.state.glob("events-*.jsonl")) and 0 < (size() or 0) <= total_cap
    )
    assert size() > total_cap / 2

    log.write_bytes(log.read_bytes()[:-30])
    log.rename(home.state / "events-torn.jsonl")
    log.symlink_to("no/such/folder")  # not even root can write to it
    assert "PYTHON-GUIDANCE" in home.session().edit("a.py")
    assert "events.jsonl cannot be written" in home.status()["reasons"][0]["reason"]
    assert size() - log.lstat().st_size <= total_cap
    replayed = home.hookclient("replay", "--session", session.id)
    assert "refreshed noisy" in replayed
    assert "skipped: 1 torn line" in replayed


@pytest.mark.skipif(sys.platform != "linux", reason="needs prlimit")
def test_a_full_disk_loses_no_guidance_and_no_earlier_record(home):
    pid, session = home.start()["pid"], home.session()
    session.edit("a.py")
    log = home.state / "events.jsonl"
    earlier = log.read_bytes()

    unlimited = resource.prlimit(pid, resource.RLIMIT_FSIZE)
    resource.prlimit(pid, resource.RLIMIT_FSIZE, (len(earlier) + 20, unlimited[1]))
    assert "COMMIT-GUIDANCE" in session.bash("git commit")
    assert "COMMIT-GUIDANCE" not in session.bash("git commit")
    reasons = " ".join(entry["reason"] for entry in home.status()["reasons"])
    assert "events.jsonl cannot be written" in reasons
    assert "store.sqlite3 cannot be used" in reasons
    with home.client() as api:
        assert "store.sqlite3 cannot be used" in api.get("/health").text

    resource.prlimit(pid, resource.RLIMIT_FSIZE, unlimited)
    assert home.session().edit("a.py")
    assert log.read_bytes().startswith(earlier)
    assert json.loads(log.read_text().splitlines()[-1])["event"] == "way_fired"
    assert home.status()["status"] == "ok"
    replayed = home.hookclient("replay", "--session", session.id)
    assert "fired     python" in replayed
    assert "cooling down" in replayed
    with closing(sqlite3.connect(home.state / "store.sqlite3")) as db:
        query = "SELECT count(*) FROM frames WHERE instr(detail, 'git commit')"
        assert db.execute(query).fetchone() == (2,), "the turns that waited for room"


def test_a_damaged_store_is_set_aside(home):
    home.state.mkdir(mode=0o700, parents=True)
    (home.state / "store.sqlite3").write_bytes(b"not a database" * 100)
    assert home.start(expect=None)["status"] == "degraded"
    (kept,) = home.state.glob("store.sqlite3.damaged-*")
    assert kept.read_bytes() == b"not a database" * 100
    assert kept.name in home.hookclient("doctor", expect=1)
    kept.unlink()
    assert home.status()["status"] == "ok"


def test_a_slip_in_the_settings_prunes_nothing_and_a_failing_chore_stops_no_other(home):
    home.configure("bundled: false\nevent_retention_days: [3650\n")
    home.state.mkdir(mode=0o700, parents=True)
    log = home.state / "events.jsonl"
    log.write_text('{"ts": "2020-01-01T00:00:00Z", "event": "way_fired", "v": "1"}\n')
    with closing(Store(home.state / "store.sqlite3")) as store, store.transaction() as db:
        db.execute("INSERT INTO fits VALUES (1, '', 'adopted', 'x')")
        db.execute("INSERT INTO frames VALUES ('1', '2020-01-01T00:00:00Z', '', '', '', '', '{}')")

    def kept():
        with closing(sqlite3.connect(home.state / "store.sqlite3")) as db:
            return len(home.events()), db.execute("SELECT count(*) FROM frames").fetchone()[0]

    home.start(expect=None)
    with home.client() as api:
        eventually(lambda: "reading what was learnt failed" in api.get("/health").text)
    assert kept() == (1, 1)
    home.configure("bundled: false\n")
    eventually(lambda: kept() == (0, 0))
    os.unlink(home.socket())
    eventually(lambda: "socket was removed" in (home.state / "daemon.log").read_text())


def test_a_store_from_a_newer_version_is_not_touched(home):
    home.state.mkdir(mode=0o700, parents=True)
    store = home.state / "store.sqlite3"
    with closing(sqlite3.connect(store)) as db:
        db.execute("PRAGMA user_version = 999")
    before, session = store.read_bytes(), home.session()
    assert [bool(session.edit("a.py")) for _ in range(2)] == [True, False]
    assert "newer version" in home.status()["reasons"][0]["reason"]
    assert store.read_bytes() == before
