"""A large or costly project pays for itself, and holds on to nothing once it is dropped."""

import asyncio
import gc
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.support.home import eventually, write_file, write_way
from waysd.base import limits, reading
from waysd.base.errors import Problem, shortened
from waysd.base.redaction import named, redact
from waysd.corpus import reader, way_folders
from waysd.corpus.reader import RootReader, patience, within_project_limits
from waysd.corpus.roots import merge
from waysd.corpus.scan import Scan
from waysd.engine.way import Root
from waysd.server.hook_route import THREADS, HookRoute
from waysd.session.call import Caller


def scanned(root, earlier=None):
    scan = Scan.of(root, trusted=False)
    scan.fill(way_folders.read, earlier)
    return scan


def settled(root):
    return eventually(lambda: not (scan := scanned(root)).watch.changed() and scan)


@pytest.fixture
def root(tmp_path):
    return way_folders.project_root(str(tmp_path))


@pytest.fixture
def top(root):
    return Path(root.path)


@pytest.mark.parametrize("link", [Path.symlink_to, Path.hardlink_to])
def test_a_file_that_is_linked_many_times_is_held_once(root, top, link):
    way = write_way(top, "w", "text " * 1_000, files="x")
    rows = write_file(top / "w/w.examples.jsonl", '{"prompt": "p", "relevant": true}')
    for name in "abc":
        (top / name).mkdir()
        link(top / f"{name}/{name}.md", way)
        link(top / f"{name}/{name}.examples.jsonl", rows)
    scan = scanned(root)
    assert [(w.id, Path(w.path).stem) for w in scan.ways] == [(name, name) for name in "abcw"]
    assert len({(id(w.body), id(w.examples)) for w in scan.ways}) == 1
    assert scan.watch.size == way.stat().st_size + rows.stat().st_size


@pytest.mark.parametrize(
    ("limit", "fields", "cause"),
    [
        ("PROJECT_BYTES", {"body": "x" * 400_000, "files": "x"}, "may hold 1 MiB"),
        ("PROJECT_PATTERN_COST", {"pattern": r"\w{50}"}, "regexes may cost"),
    ],
)
def test_only_a_project_is_cut_short_at_its_limits(root, top, monkeypatch, limit, fields, cause):
    monkeypatch.setattr(limits, limit, 1 << 20)
    for number in range(6):
        write_way(top, f"w{number}", **fields)
    scan = settled(root)
    assert 2 <= len(scan.ways) <= 3
    assert [(cause in p.message, p.is_warning) for p in scan.problems] == [(True, False)]
    assert scanned(root, scan).problems == scan.problems

    users, second = Root("user", root.path), Root("second", root.path, root.project)
    _, refused, own = within_project_limits([root, second, users], scanned)
    assert (refused.ways, cause in refused.problems[0].message, len(own.ways)) == ([], True, 6)

    for number in range(4):
        write_way(top, f"w{number}", files="x")
    assert len(scanned(root, scan).ways) == 6


def test_a_regex_that_is_too_large_to_compile_costs_all_the_same(root, top):
    write_way(top, "w", pattern=r"\w{900}")
    assert scanned(root).cost > limits.PROJECT_PATTERN_COST / 3


def test_an_edit_reads_that_file_alone(root, top, monkeypatch):
    for name in ("a", "a/b", "c", "d"):
        write_way(top, name, files="x")
    write_file(top / "c/c.examples.jsonl", "what")
    earlier, opened, text_of = settled(root), [], reading.FileWatch._text_of
    monkeypatch.setattr(
        reading.FileWatch, "_text_of", lambda *given: opened.append(given[1]) or text_of(*given)
    )
    edited = [write_way(top, "a/new", files="x"), write_way(top, "c", "Other.", files="x")]
    (top / "d/d.md").unlink()
    scan = scanned(root, earlier)
    assert opened == list(map(str, edited))
    fresh = scanned(root)
    assert [(w.id, w.body) for w in scan.ways] == [(w.id, w.body) for w in fresh.ways]
    assert (scan.problems, scan.cost, scan.watch.size) == (
        (fresh.problems, fresh.cost, fresh.watch.size)
    )


def test_an_edit_through_a_new_hard_link_is_seen_at_once(root, top, tmp_path):
    way = write_way(top, "w", files="x")
    watch = scanned(root, settled(root)).watch
    gc.collect()
    assert not watch.changed()
    (tmp_path / "other").hardlink_to(way)
    (tmp_path / "other").write_text("Other.")
    assert watch.changed()


@pytest.mark.skipif(sys.platform != "linux", reason="inotify")
def test_watches_go_with_the_last_scan_that_needs_them(root, top):
    way = write_way(top, "w", files="x")
    first = settled(root)
    second = scanned(root, first)
    inodes = [f" ino:{path.stat().st_ino:x} " for path in (top, way.parent, way)]
    queue = Path(f"/proc/self/fdinfo/{reading.folder_events()._queue.fileno()}")
    del first
    assert [inode in queue.read_text() for inode in inodes] == [True] * 3
    del second
    assert [inode in queue.read_text() for inode in inodes] == [False] * 3


def test_a_hook_does_not_wait_for_a_slow_project(root, top, monkeypatch):
    write_way(top, "w", files="x")
    may_end = threading.Event()
    monkeypatch.setattr(reader, "scan_root", lambda *_, **__: may_end.wait(30) and scanned(root))
    ways, token = RootReader(root, trusted=False), patience.set(time.time())
    try:
        meanwhile = ways.current()
        assert ways.current() is meanwhile
    finally:
        patience.reset(token)
        may_end.set()
    assert (meanwhile.ways, "still being read" in meanwhile.problems[0].message) == ([], True)
    assert [way.id for way in ways.current().ways] == ["w"]


def test_a_stuck_project_leaves_threads_for_the_others():
    may_end = threading.Event()

    def answer(project):
        return project == "/other" or may_end.wait(30)

    async def calls():
        asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(THREADS))
        route = HookRoute(SimpleNamespace())
        *stuck, other = (
            asyncio.create_task(route._in_turn(partial(answer, project), Caller(project)))
            for project in [*["/stuck"] * THREADS, "/other"]
        )
        await other
        were_waiting = not any(call.done() for call in stuck)
        may_end.set()
        return were_waiting and all(await asyncio.gather(*stuck))

    assert asyncio.run(calls())


def test_long_lists_of_problems_are_cut_with_a_count(root, top):
    write_way(top, "w", files="x").with_suffix(".examples.jsonl").write_text("what\n" * 100)
    *listed, last = scanned(root).problems
    assert (len(listed), last.message) == (20, "80 more problems in this file are not listed")
    many = [Problem(f"f{n}", 1, "bad", is_warning=n < 9) for n in range(10)]
    first, last = shortened(many, in_all=1)
    assert (first, last.message.startswith("9 more problems")) == (many[9], True)


@pytest.mark.parametrize("name", ["w/w.MD", "w/a.check.list.md", "logseq/logseq.md", "stray.md"])
def test_a_way_file_that_is_skipped_is_reported(root, top, name):
    write_way(top, "w", files="x")
    if (top / name).exists():
        pytest.skip("the file system ignores case")
    skipped = write_file(top / name, "---\ndescription: billing\n---\nText.")
    assert [problem.file for problem in merge([scanned(root)]).problems] == [str(skipped)]


def test_a_link_to_a_missing_folder_is_reported_until_it_comes(root, top, tmp_path):
    top.mkdir(parents=True)
    (top / "team").symlink_to(tmp_path / "team")
    scan = settled(root)
    assert [problem.message for problem in scan.problems] == ["not read: it is a link to nothing"]
    write_way(tmp_path, "team", files="x")
    assert scan.watch.changed()
    assert [way.id for way in scanned(root, scan).ways] == ["team"]


@pytest.mark.parametrize("unit", ["key=", "key:", "pass ", "a.key="])
def test_redaction_does_not_weigh_each_name_of_a_long_run(monkeypatch, unit):
    weighed, values = [], named._values
    monkeypatch.setattr(named, "_values", lambda *given: weighed.append(1) or values(*given))
    hidden = redact(f"{unit * 5_000} password=FAKEfake0000\n\n{'and so on ' * 20}the end")
    assert ("FAKE" in hidden, hidden.endswith("the end"), len(weighed) < 300) == (False, True, True)
