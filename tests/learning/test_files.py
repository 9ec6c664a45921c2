import json
from pathlib import Path

import pytest

from tests.learning.prompts import COMMITS, MIGRATIONS
from tests.support.home import write_file
from waysd.base.text import decode
from waysd.learning import exporting, importing
from waysd.learning.weights.labelled import Labelled
from waysd.record.labels import Label, Labeller, Need, root_key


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


def test_a_row_in_two_files_lasts_until_both_are_forgotten(room):
    for name in "ab":
        rows = [Labelled(prompt="ship it", must=[COMMITS])]
        importing.keep(rows, str(room.folder / name), room.loaded().workspace, room.labels)
    room.run("forget", "--from", room.folder / "a")
    assert [(Path(it.file).name, it.need) for it in room.labels.read()] == [
        ("b", Need.MUST),
        ("b", Need.NO),
    ]


def exported(room, prompt):
    way = room.loaded().workspace.corpus.ways[COMMITS]
    label = Label(prompt, COMMITS, root_key(way.root), Need.MUST, Labeller.USER)
    return exporting.export([label], {COMMITS: way}, None, dry_run=False)[0]


CAFE = '{"prompt": "café", "relevant": true}\r\n'


@pytest.mark.parametrize(
    "old",
    [*map(CAFE.encode, ["utf-8-sig", "utf-16", "cp1252"]), CAFE.encode() + b"# na\xefve\n"],
)
def test_export_keeps_the_bytes_that_are_there(room, old):
    (file := room.ways / COMMITS / "commits.examples.jsonl").write_bytes(old)
    exported(room, "保存 TOKEN=abc123")
    assert file.read_bytes().startswith(old)
    assert (
        json.loads(decode(file.read_bytes()).splitlines()[-1])["prompt"] == "保存 TOKEN=[redacted]"
    )


def test_a_new_export_follows_the_umask_and_no_link(room):
    usual = write_file(room.folder / "elsewhere", "")
    file = Path(exported(room, "ship it").file)
    assert file.stat().st_mode == usual.stat().st_mode
    file.unlink()
    file.symlink_to(usual)
    assert "is a link" in exported(room, "ship it").skipped
    assert usual.read_text() == ""
