import json
from dataclasses import replace
from pathlib import Path

import pytest

from tests.learning.prompts import COMMITS, MIGRATIONS
from tests.support.home import write_file
from waysd.corpus.way import Example
from waysd.evaluation.labelled import Labelled
from waysd.learning import exporting, importing
from waysd.learning.labels import Label, Need, Source, root_key


def keep(room, *rows):
    workspace = room.loaded().workspace
    return importing.keep([Labelled(**row) for row in rows], "rows", workspace, room.labels)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("{not json", "rows.jsonl:2: each line must be one JSON object"),
        ('{"must": []}', "rows.jsonl:2: `prompt` must be text"),
        ('{"prompt": "x", "relevant": true}', "rows.jsonl:2: `must` is missing"),
        ('{"prompt": "x", "must": [3]}', "rows.jsonl:2: `must` must be a list"),
        ('{"prompt": "x", "must": ["other/way"]}', "names no way of this project"),
    ],
)
def test_a_bad_file_is_refused_whole(room, line, cause):
    file = write_file(room.folder / "rows.jsonl", '{"prompt": "hello", "must": []}\n' + line)
    assert cause in room.json("--from", file, "--project", room.project, expect=2)["error"]
    assert room.labels.read() == []


def test_no_label_is_kept_without_leave_to_store_text(room, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(room.folder))
    write_file(room.folder / "agent-ways/config.yaml", "store_text: false\n")
    assert "store_text: false" in room.learn([{"prompt": "x", "must": []}], expect=1)["error"]
    assert room.labels.read() == []


def test_rows_that_disagree_teach_nothing_and_a_mended_file_overrules_the_old(room):
    keep(room, {"prompt": "ship it", "must": [COMMITS]}, {"prompt": "ship it"})
    keep(room, {"prompt": "ship it", "must": [MIGRATIONS]})
    named = [(it.way, it.need) for it in room.labels.read() if not it.is_roster]
    assert named == [(COMMITS, Need.OK), (MIGRATIONS, Need.MUST), (COMMITS, Need.NO)]
    assert room.json("labels", "--way", "migrations")["total"] == 1


def test_export_adds_to_the_examples_that_are_there_and_changes_none(room):
    theirs = '# ours\n{"prompt": "ship it", "relevant": false}'
    file = write_file(room.ways / COMMITS / "commits.examples.jsonl", theirs)
    rows = [{"prompt": text, "must": [COMMITS]} for text in ("ship it", "save TOKEN=abc123 é")]
    keep(room, *rows, {"prompt": "alter it", "ok": [COMMITS], "must": [MIGRATIONS]})
    arguments = "export", "--way", "commits", "--project", room.project
    assert "Would add 1 example" in room.run(*arguments, "--dry-run")
    assert file.read_text() == theirs
    assert "says otherwise of 1" in room.run(*arguments)
    assert room.json(*arguments)["files"][0]["added"] == 0
    added = json.loads(file.read_text().removeprefix(theirs + "\n"))
    assert added == {"prompt": "save TOKEN=[redacted] é", "relevant": True}
    assert len(room.loaded().workspace.corpus.ways[COMMITS].examples) == 2

    room.run("export", "--project", room.project, "--out", room.folder / "out")
    assert (
        "alter it" in (room.folder / "out" / MIGRATIONS / "migrations.examples.jsonl").read_text()
    )


def test_export_keeps_the_examples_that_a_way_inherits(room):
    way = replace(room.loaded().workspace.corpus.ways[COMMITS], examples=(Example("old", True),))
    label = Label("new", COMMITS, root_key(way.root), Need.NO, Source.USER)
    (done,) = exporting.export([label], {COMMITS: way}, None, dry_run=False)
    rows = map(json.loads, Path(done.file).read_text().splitlines())
    assert [(row["prompt"], row["relevant"]) for row in rows] == [("old", True), ("new", False)]
