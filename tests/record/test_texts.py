"""Guidance as it was sent: stored once, and gone with the last turn that it was sent in."""

import sqlite3
import time
from contextlib import closing
from pathlib import Path

import pytest

from tests.released import snapshot
from waysd.engine.state import AgentState
from waysd.record import store_file, stored
from waysd.record.events import Origin
from waysd.record.formats import timestamp
from waysd.record.purge import PurgeSelection, purge
from waysd.record.store import Store


@pytest.fixture
def path(home, monkeypatch):
    monkeypatch.setenv("HOME", str(home.path))
    home.state.mkdir(parents=True, exist_ok=True)
    return home.state / "store.sqlite3"


def send(path, session, *texts, days_ago=0, **detail):
    origin = Origin(timestamp(time.time() - days_ago * 86_400), session, "/p", session, "main")
    with closing(Store(path)) as store:
        store.save(
            origin, AgentState(), "file", {"decisions": [{"text": t} for t in texts]} | detail
        )


def copies(path, text):
    return sum(file.read_bytes().count(text.encode()) for file in path.parent.glob("store.*"))


def test_a_text_is_stored_once_and_purged_with_its_last_turn(path):
    send(path, "one", "SHARED", "OWN")
    send(path, "two", "SHARED")
    assert (copies(path, "SHARED"), copies(path, "OWN")) == (1, 1)
    purge(PurgeSelection(session="one"), dry_run=False)
    assert list(stored.texts("two").values()) == ["SHARED"]
    assert copies(path, "OWN") == 0
    purge(PurgeSelection(), dry_run=False)
    assert copies(path, "SHARED") == 0


def test_a_text_expires_with_its_last_turn(path):
    send(path, "old", "SHARED", "EXPIRED", days_ago=9)
    send(path, "new", "SHARED")
    with closing(Store(path)) as store:
        while store.prune(5):
            pass
    assert (copies(path, "SHARED"), copies(path, "EXPIRED")) == (1, 0)


@pytest.mark.parametrize("detail", [{"no_text": True}, {"delivered": False}])
def test_what_may_not_be_kept_or_never_arrived_is_not_written(path, detail):
    send(path, "one", "PRIVATE", **detail)
    assert stored.frames("one")[0]
    assert copies(path, "PRIVATE") == 0


def test_salvage_keeps_only_the_texts_of_turns_that_are_left(path, tmp_path):
    send(path, "kept", "KEPT")
    send(path, "lost", "LOST")
    with closing(sqlite3.connect(path)) as db:
        db.executescript("DROP TRIGGER forget_sent; DELETE FROM frames WHERE id = 'lost'")
    with closing(store_file.open_store("write", path=tmp_path / "new")) as db:
        store_file.salvage(Path(path), db)
        assert db.execute("SELECT content FROM texts").fetchall() == [("KEPT",)]


def test_the_released_store_takes_texts_and_loses_nothing(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    snapshot.restore("0.2.0", tmp_path)
    before = stored.frames("recent")
    assert before[0]
    assert stored.texts("recent") == {}
    send(tmp_path / ".local/state/agent-ways/store.sqlite3", "new", "TEXT")
    assert stored.frames("recent") == before
    assert list(stored.texts("new").values()) == ["TEXT"]
