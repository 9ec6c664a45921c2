"""The session measure's arithmetic, and which fitted files a source is scored with."""

import json

import pytest

from tests.benchmarks import folds
from tests.benchmarks.sessions import Tally, Turn, read_sessions
from tests.support.home import write_file
from training import runs
from waysd.base.errors import UserError


def turn(source="one", **labels):
    return Turn(prompt="p", session="s", source=source, **labels)


def shown(*ways):
    """100 characters for each."""
    return "".join(f'Guidance "{way}", from the bundled ways:\n'.ljust(99) + "\n" for way in ways)


def test_a_way_counts_as_needed_once_and_must_have_come_by_then():
    tally = Tally()
    turns, heard = zip(
        (turn(must={"a", "late"}, ok={"near"}), (shown("start"), shown("a", "near", "early"))),
        (turn(must={"a", "late", "early", "start"}), ("", shown("late"))),
        (turn(must={"b", "c", "a"}, by_context=True), ("", shown("b", "near"))),
        strict=True,
    )
    tally.add_session(turns, heard)
    tally.add_session([turn(must={"a"})], [("", "")])
    figures, _ = tally.figures()
    assert figures == {"precision": 4 / 6, "recall": 4 / 7, "by context": 1 / 2, "tokens": 700 / 8}
    assert tally.wrong == {"early": 1, "near": 1}
    assert tally.missed == {"late": 1, "c": 1, "a": 1}


def test_intervals_resample_whole_sources():
    tally = Tally()
    for _ in range(20):
        tally.add_session([turn("served", must={"a"})], [("", shown("a"))])
        tally.add_session([turn("failed", must={"a"})], [("", "")])
    figures, intervals = tally.figures()
    assert (figures["recall"], *intervals["recall"]) == (0.5, 0, 1)


def test_sessions_are_told_apart_by_source_and_played_in_order(tmp_path):
    rows = turn(turn=2), turn("two"), turn(turn=1)
    file = write_file(tmp_path / "rows.jsonl", "\n".join(row.model_dump_json() for row in rows))
    assert read_sessions(file) == [[rows[2], rows[0]], [rows[1]]]


@pytest.fixture
def made(tmp_path, monkeypatch):
    monkeypatch.setattr(folds, "FOLDS", tmp_path / "folds")
    monkeypatch.setattr(runs, "MODELS", tmp_path)
    for name in runs.FITTED:
        write_file(tmp_path / name, "shipped")
    monkeypatch.setattr(folds, "left_out", folds.left_out.__wrapped__)
    for number, sources in enumerate((["ann/api"], ["bob/cli"])):
        texts = {"left-out.json": json.dumps(sources), "made-from": runs.shipped_checksum()}
        for name in folds.FILES:
            write_file(folds.FOLDS / str(number) / name, texts.get(name, ""))
    assert folds.are_current()
    return folds.FOLDS


def test_a_source_gets_the_fold_that_left_it_out_or_none(made):
    assert [folds.without(it) for it in ("ann/api", "cli")] == [made / "0", made / "1"]
    with pytest.raises(UserError, match="leaves out eve/cli"):
        folds.without("eve/cli")


@pytest.mark.parametrize("name", ["adapter.npz", "fused.json"])
def test_folds_are_stale_once_a_shipped_file_is_fitted_again(made, name):
    (made.parent / name).write_text("trained again")
    assert not folds.are_current()


def test_a_fold_that_would_borrow_a_shipped_file_is_stale(made):
    (made / "1/bundled.npz").unlink()
    assert not folds.are_current()
