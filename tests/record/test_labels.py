import sqlite3
from contextlib import closing
from pathlib import Path

import orjson
import pytest

from waysd.engine.settings import Settings
from waysd.engine.way import Root, Way
from waysd.record.events import Origin
from waysd.record.labels import Label, Labeller, Labels, Need
from waysd.record.store import Store, StoreError
from waysd.record.store_file import _MIGRATIONS

ORIGIN = Origin("2026-01-05T10:00:00Z", "0647a1b2c3d4e5", "/project", "s1", "main")
WAY = Way("delivery/commits", Root("project", "/project/.claude/ways"), "", "", "")


@pytest.fixture
def store(tmp_path):
    with closing(Store(tmp_path / "store.sqlite3")) as opened:
        yield opened


def test_a_store_of_version_1_opens_whole_and_takes_labels(tmp_path):
    path = tmp_path / "store.sqlite3"

    def content():
        with closing(sqlite3.connect(path)) as db:
            return [db.execute(f"SELECT * FROM {t}").fetchall() for t in ("agents", "frames")]

    with closing(sqlite3.connect(path)) as db:
        db.executescript(Path(__file__).with_name("store-v1.sql").read_text())
    before = content()
    with closing(Store(path)) as store:
        assert store.load_state("s1", "main").marks["delivery/commits"].position == 1200
        assert Labels(store).record_verdicts(ORIGIN, "commit", [(WAY, 0.9)], 0.5, Settings()) == 1
        assert store.fault is None
    assert all(before)
    assert content() == before


def test_verdicts_are_kept_redacted_and_once(store):
    labels = Labels(store)
    added = [
        labels.record_verdicts(ORIGIN, "commit PASSWORD=hunter2", [(WAY, p_yes)], 0.5, Settings())
        for p_yes in (0.9, 0.8, 0.1)
    ]
    assert added == [1, 0, 1]
    assert [(it.prompt, it.root, it.need, it.p_yes) for it in labels.read(Labeller.JUDGE)] == [
        ("commit PASSWORD=[redacted]", "/project/.claude/ways", Need.MUST, 0.9),
        ("commit PASSWORD=[redacted]", "/project/.claude/ways", Need.NO, 0.1),
    ]


def test_an_upgrade_sets_aside_what_a_judge_on_trial_taught(tmp_path):
    path = tmp_path / "store.sqlite3"
    fired = {"decisions": [{"way": WAY.id, "outcome": "fired"}]}
    turns = {
        "shadowed": ("trial", fired),
        "sampled on trial": ("trial", {}),
        "enforced": ("real", fired | {"inputs": {"facts": {"verdicts": {WAY.id: [0.9, 0.3]}}}}),
        "sampled": ("real", {}),
    }
    with closing(sqlite3.connect(path)) as db, db:
        db.executescript("".join(_MIGRATIONS[:2]) + "PRAGMA user_version = 2")
        for name, (session, detail) in turns.items():
            frame = name, session, orjson.dumps(detail).decode()
            db.execute("INSERT INTO frames VALUES (?, '', ?, '', '', 'prompt', ?)", frame)
            db.execute(
                "INSERT INTO labels VALUES"
                " (NULL, '', 'judge', '', ?2, ?1, '', '', ?1, ?1, ?3, '', 'must', 0.9, 0)",
                (name, session, WAY.id),
            )
        db.execute("INSERT INTO heads VALUES (1, '[1, 3]', ''), (2, '[3, 4]', '')")
    with closing(Store(path)) as store:
        aside = {label.prompt: bool(label.aside) for label in Labels(store).read()}
        assert aside == {name: session == "trial" for name, (session, _) in turns.items()}
        with store.transaction() as db:
            assert db.execute("SELECT id FROM heads").fetchall() == [(2,)]


def test_a_label_that_cannot_be_written_is_an_error(tmp_path):
    labels = Labels(Store(tmp_path / "no such folder/store.sqlite3"))
    with pytest.raises(StoreError, match="no such folder"):
        labels.add([Label("commit", WAY.id, "bundled", Need.NO, Labeller.USER)], Settings())
