import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from waysd.record.store_file import STORE_VERSION, NewerSchemaError, open_store


@pytest.fixture
def path(tmp_path):
    return tmp_path / "store?#%.sqlite3"


def write(path, script):
    with closing(sqlite3.connect(path)) as db:
        db.executescript(script)
    return path.read_bytes()


def count(mode, path, table):
    with closing(open_store(mode, path=path)) as db:
        return db.execute(f"SELECT count(*) FROM {table}").fetchone()[0]


def test_only_writing_creates_the_store(path):
    for mode in ("read", "erase"):
        with pytest.raises(sqlite3.OperationalError):
            open_store(mode, path=path)
    assert count("preview", path, "labels") == 0
    assert not any(path.parent.iterdir())
    assert count("write", path, "labels") == 0
    assert list(path.parent.iterdir()) == [path]


def test_only_writing_migrates_the_store(path):
    before = write(path, Path(__file__).with_name("store-v1.sql").read_text())
    frames = {count(mode, path, "frames") for mode in ("read", "erase", "preview")}
    assert count("preview", path, "labels") == 0
    assert path.read_bytes() == before
    assert frames == {count("write", path, "frames")} != {0}
    assert count("read", path, "labels") == 0


@pytest.mark.parametrize("mode", ["read", "preview", "erase", "write"])
def test_a_newer_store_is_refused_and_left_alone(path, mode):
    before = write(path, f"PRAGMA user_version = {STORE_VERSION + 1}")
    with pytest.raises(NewerSchemaError):
        open_store(mode, path=path)
    assert path.read_bytes() == before
