"""The store and the log under faults, and what retention takes from the store."""

import json
import os
import shutil
import sqlite3
import time
from contextlib import closing
from types import SimpleNamespace

import pytest

from hookclient.recovery import TIME_FORMAT
from waysd.engine.state import AgentState
from waysd.record import store as store_module
from waysd.record.event_log import EventLog
from waysd.record.events import Origin
from waysd.record.store import Store, StoreError

DAY = 86_400


@pytest.fixture
def path(tmp_path):
    return tmp_path / "store.sqlite3"


@pytest.fixture
def store(path):
    with closing(Store(path, patience=0.01)) as opened:
        yield opened


def stamp(days_ago):
    return time.strftime(TIME_FORMAT, time.gmtime(time.time() - days_ago * DAY))


def turn(store, name, days_ago=0, text=""):
    origin = Origin(stamp(days_ago), name, "/p", name, "main")
    store.save(origin, AgentState(position=7), "prompt", {"text": text})


def label(store, prompt, source="user", days_ago=0):
    with store.transaction() as db:
        db.execute(
            "INSERT INTO labels (ts, source, prompt, project, session, frame, file, batch, pair,"
            " way, root, verdict) VALUES (?, ?, ?, '', '', '', '', '', '', 'w', 'r', 'must')",
            (stamp(days_ago), source, prompt),
        )


def column(path, query="SELECT id FROM frames ORDER BY id"):
    with closing(sqlite3.connect(path)) as db:
        return [row[0] for row in db.execute(query)]


def on_disk(path):
    return b"".join(file.read_bytes() for file in path.parent.iterdir())


def prune(store, days):
    while store.prune(days):
        pass


@pytest.mark.parametrize(
    ("deleted", "kept"), [("*", ["b"]), ("*.sqlite3", ["b"]), ("*-*", ["a", "b"])]
)
def test_turns_go_on_being_kept_when_files_are_deleted(store, path, deleted, kept):
    turn(store, "a")
    for file in path.parent.glob(deleted):
        file.unlink()
    turn(store, "b")
    assert (column(path), store.fault) == (kept, None)


@pytest.mark.parametrize("restore", [os.replace, shutil.copyfile])
def test_a_backup_put_in_its_place_is_used(store, path, restore):
    with closing(Store(backup := path.with_name("backup"))) as other:
        turn(other, "a")
    turn(store, "replaced")
    store.scrub()
    time.sleep(0.02)  # a tick of the file system's clock
    restore(backup, path)
    turn(store, "b")
    assert (column(path), store.fault) == (["a", "b"], None)


def test_turns_wait_out_a_lock_and_reading_does_not_hide_the_fault(store, path):
    with closing(sqlite3.connect(path)) as other:
        other.execute("BEGIN IMMEDIATE")
        turn(store, "a")
        assert [store.load_state(name, "main").position for name in "ab"] == [7, 0]
        assert not store.flush()
        assert "locked" in store.fault.reason
    turn(store, "b")
    assert (column(path), store.fault) == (["a", "b"], None)


def test_turns_for_which_there_is_no_room_are_counted(store, path, monkeypatch):
    monkeypatch.setattr(store_module, "_MAX_UNSAVED_BYTES", 1)
    with closing(sqlite3.connect(path)) as other:
        other.execute("BEGIN IMMEDIATE")
        for name in "abc":
            turn(store, name)
        assert store.fault.reason.endswith("waiting in memory: 1; turns lost: 2")


@pytest.mark.parametrize(("table", "turns", "labels"), [("frames", 1, 1), ("labels", 2, 0)])
def test_what_can_be_read_of_a_damaged_store_is_saved(path, table, turns, labels):
    with closing(Store(path)) as store:
        turn(store, "a")
        label(store, "mine")
    (page,) = column(path, f"SELECT rootpage FROM sqlite_master WHERE name = '{table}'")
    with path.open("r+b") as file:
        file.seek((page - 1) * 4096)
        file.write(b"\xff" * 4096)
    with closing(Store(path)) as store:
        turn(store, "b")
        store.examine()
        store.mend()
        assert (len(column(path)), len(column(path, "SELECT id FROM labels"))) == (turns, labels)
        assert store.load_state("a", "main").position == 7
        (copy,) = path.parent.glob("*.damaged-*")
        assert str(copy) in store.fault.reason
        copy.unlink()
        assert store.fault is None


def test_what_expires_leaves_the_disk_and_a_persons_labels_stay(store, path):
    turn(store, "a", text="okapi")
    turn(store, "b", days_ago=9, text="quagga")
    for prompt, source, age in [("quagga", "judge", 9), ("new", "judge", 1), ("old", "user", 999)]:
        label(store, prompt, source, age)
    path.with_name(f"{path.name}.damaged-1000").write_text("quagga")
    prune(store, 7)
    assert column(path, "SELECT prompt FROM labels") == ["new", "old"]
    assert (b"okapi" in on_disk(path), b"quagga" in on_disk(path)) == (True, False)


def test_text_that_a_reader_keeps_on_the_disk_goes_when_it_leaves(store, path):
    turn(store, "a", days_ago=9, text="quagga")
    with closing(sqlite3.connect(path)) as reader:
        reader.execute("BEGIN")
        reader.execute("SELECT * FROM frames").fetchall()
        prune(store, 7)
        with pytest.raises(StoreError, match="still on the disk"):
            store.scrub()
    prune(store, 7)
    assert b"quagga" not in on_disk(path)


def test_what_another_process_could_not_erase_is_erased_later(store, path):
    turn(store, "a", text="quagga")
    store.mend()
    with closing(sqlite3.connect(path)) as other, other:
        other.execute("PRAGMA secure_delete = ON")
        other.execute("DELETE FROM frames")
    assert b"quagga" in on_disk(path)
    store.mend()
    assert b"quagga" not in on_disk(path)


def test_a_store_over_its_size_loses_its_oldest_rows_of_any_kind(store, path, monkeypatch):
    monkeypatch.setattr(store_module, "_MAX_BYTES", 500_000)
    with store.transaction() as db:
        rows = [(n, "x" * 1000, time.time() - 200 * DAY) for n in range(1000)]
        db.executemany("INSERT INTO agents VALUES (?, 'main', ?, ?)", rows)
    for name in "abcde":
        turn(store, name)
    prune(store, 365)
    assert column(path) == list("abcde")
    assert 100 < len(column(path, "SELECT 1 FROM agents")) < 500
    label(store, "x" * 600_000)
    prune(store, 365)
    assert column(path) == list("abcde")


@pytest.mark.parametrize(("kind", "mode"), [("nfs4", "delete"), ("ext4", "wal")])
def test_a_network_file_system_gets_no_write_ahead_log(path, monkeypatch, kind, mode):
    Store(path).close()
    mounts = [("/", "ext4"), (str(path.parent.resolve()), kind)]
    listed = [SimpleNamespace(mountpoint=at, fstype=fstype) for at, fstype in mounts]
    monkeypatch.setattr("psutil.disk_partitions", lambda **_: listed)
    with closing(Store(path)) as store:
        turn(store, "a")
        store.scrub()
    assert (column(path, "PRAGMA journal_mode"), column(path)) == ([mode], ["a"])


@pytest.mark.parametrize("obstruct", [os.mkdir, os.mkfifo])
def test_events_wait_until_the_log_can_be_written(tmp_path, obstruct):
    log = EventLog(path := tmp_path / "events.jsonl")
    obstruct(path)
    log.append([{"n": "1"}], 1 << 20)
    assert "cannot be written" in log.fault.reason
    path.rename(tmp_path / "away")
    log.append([{"n": "2"}], 1 << 20)
    assert [json.loads(line)["n"] for line in path.read_text().splitlines()] == ["1", "2"]
    assert log.fault is None


def test_a_lock_shows_before_a_turn_has_met_it(store, path):
    with closing(sqlite3.connect(path)) as other:
        other.execute("BEGIN IMMEDIATE")
        store.probe()
        assert "locked" in store.fault.reason
    store.probe()
    assert store.fault is None


@pytest.mark.parametrize("while_open", [False, True])
def test_an_emptied_store_does_not_pass_for_a_new_one(store, path, while_open):
    label(store, "mine")
    store.scrub() if while_open else store.close()
    time.sleep(0.02)  # a tick of the file system's clock
    os.truncate(path, 0)
    turn(store, "a")
    assert "damaged" in store.fault.reason
    store.mend()
    assert "labels that could not be read from it are missing" in store.fault.reason
    assert column(path) == ["a"]
