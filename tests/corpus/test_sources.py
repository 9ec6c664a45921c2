"""What a source of ways can rely on."""

from types import SimpleNamespace

from tests.support.home import write_file
from waysd.corpus.roots import merge, scan_root
from waysd.corpus.sources import IMPORTED
from waysd.engine.way import Root, Way


def test_one_file_may_yield_many_ways_and_is_parsed_only_when_changed(tmp_path, monkeypatch):
    root, path, parsed = Root("lines", str(tmp_path)), str(tmp_path / "notes"), []

    def read(scan):
        def parse():
            parsed.append(text)
            return [Way(line, root, path, line, line) for line in text.split()], []

        scan.load(path, text := scan.watch.read(path), parse)

    monkeypatch.setitem(IMPORTED, "lines", SimpleNamespace(read=read))
    write_file(tmp_path / "notes", "a b")
    scan = scan_root(root, scan_root(root))
    assert ([*merge([scan]).ways], len(parsed)) == (["a", "b"], 1)

    write_file(tmp_path / "notes", "a b c")
    assert scan.watch.changed()
    assert [*merge([scan_root(root, scan)]).ways] == ["a", "b", "c"]
