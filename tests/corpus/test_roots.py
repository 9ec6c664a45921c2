"""Finding ways, shadowing them, and noticing edits."""

import json
import shutil

import pytest

from tests.support.home import Home, eventually, write_way
from waysd.base import data, reading
from waysd.corpus.roots import merge, scan_root
from waysd.engine.way import Root


def load(*folders):
    return merge([scan_root(Root(folder.name, str(folder))) for folder in folders])


def test_only_way_files_count(tmp_path):
    way = write_way(tmp_path, "a/b", files="x")
    for name in ("core.md", "a/b/b.de.md", ".git/c/c.md", "node_modules/d.md"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(way, tmp_path / name)
    corpus = load(tmp_path)
    assert [(way.id, way.path) for way in corpus.ways.values()] == [("a/b", str(way))]
    assert corpus.problems == []

    shutil.copy(way, way.with_name("a.md"))
    assert "b.md is this folder's way" in load(tmp_path).problems[0].message


def test_symlinks_are_followed_and_each_file_counts_once(tmp_path):
    high, low, outside = (tmp_path / name for name in ("high", "low", "outside"))
    for root, way in ((high, "own"), (low, "theirs"), (outside, "far")):
        write_way(root, way, files="x")
    (high / "alias").symlink_to(high / "own")
    (high / "borrowed").symlink_to(low / "theirs")
    (high / "linked").symlink_to(outside / "far")
    (high / "own/loop").symlink_to(high)
    found = {way.id: way.root.name for way in load(high, low).ways.values()}
    assert found == {"own": "high", "linked": "high", "theirs": "low"}


EDITS = {
    "rewrite": lambda top, far: write_way(top, "a/b", "Other.", files="x"),
    "add": lambda top, far: write_way(top, "a/new", files="x"),
    "remove": lambda top, far: (top / "a/b/b.md").unlink(),
    "rename the folder": lambda top, far: (top / "a").rename(top / "z"),
    "move the root": lambda top, far: top.rename(top.with_name("moved")),
    "in a linked folder": lambda top, far: write_way(far, "folder", "Other.", files="x"),
    "a link's target": lambda top, far: write_way(far, "soft", "Other.", files="x"),
    "a hard link": lambda top, far: write_way(far, "hard", "Other.", files="x"),
}


@pytest.mark.parametrize("with_events", [True, False])
@pytest.mark.parametrize("edit", EDITS)
def test_every_kind_of_edit_is_seen_at_once(tmp_path, monkeypatch, edit, with_events):
    if not with_events:
        monkeypatch.setattr(reading, "folder_events", lambda: None)
    top, far = tmp_path / "top", tmp_path / "far"
    write_way(top, "a/b", files="x")
    (top / "folder").symlink_to(write_way(far, "folder", files="x").parent)
    (top / "a/a.md").symlink_to(write_way(far, "soft", files="x"))
    (top / "h").mkdir()
    (top / "h/h.md").hardlink_to(write_way(far, "hard", files="x"))

    def settled():
        watch = scan_root(Root("user", str(top))).watch
        return not watch.changed() and watch

    watch = eventually(settled)
    EDITS[edit](top, far)
    assert (watch.changed(), watch.changed()) == (True, True)


def test_each_root_shadows_those_beneath_it(tmp_path):
    way = "softwaredev/delivery/commits"
    with Home(tmp_path) as home:
        session = home.session()
        assert "from the bundled ways" in session.bash("git commit")
        write_way(session.ways, way, "From the project.", commands="git commit")
        assert "From the project." in session.bash("git commit")
        for root in (home.path / ".claude/hooks/ways", home.ways):
            write_way(root, way, f"From {root}.", commands="git commit")
            assert f"From {root}." in session.bash("git commit")
        session.trust()
        session.begin("compact")  # the project's way has kept its own cooldown
        assert "From the project." in session.bash("git commit")
        assert f"From {home.ways}." in home.session().bash("git commit")


def test_a_way_inherits_the_examples_of_the_bundled_way_that_it_shadows(tmp_path):
    for root, way, prompt in (
        ("user", "bare", ""),
        ("shipped", "bare", "shipped"),
        ("bundled", "bare", "bundled"),
        ("user", "taught", "own"),
        ("bundled", "taught", "bundled"),
        ("user", "twice", "Same"),
        ("bundled", "twice", "same"),
        ("user", "unbundled", ""),
        ("shipped", "unbundled", "shipped"),
    ):
        path = write_way(tmp_path / root, way, f"From {root}.", files="x")
        row = json.dumps({"prompt": prompt, "relevant": True}) if prompt else ""
        path.with_suffix(".examples.jsonl").write_text(row)
    ways = load(tmp_path / "user", tmp_path / "shipped", tmp_path / "bundled").ways.values()
    assert {way.id: [example.prompt for example in way.examples] for way in ways} == {
        "bare": ["bundled"],
        "taught": ["bundled", "own"],
        "twice": ["Same"],
        "unbundled": [],
    }
    assert {(way.root.name, way.body.strip()) for way in ways} == {("user", "From user.")}


@pytest.mark.parametrize("content", ["---\nfiles: x\nrefire: -1\n---\n", "No frontmatter.", "\0"])
def test_nothing_stands_in_for_a_way_that_fails_to_load(tmp_path, content):
    write_way(tmp_path / "bundled", "w", files="x")
    write_way(tmp_path / "bundled", "noted", files="x")
    write_way(tmp_path / "user", "w").write_text(content)
    write_way(tmp_path / "user", "noted").rename(tmp_path / "user/noted/README.md").write_text("Hi")
    corpus = load(tmp_path / "user", tmp_path / "bundled")
    assert ([*corpus.ways], [p.is_warning for p in corpus.problems]) == (["noted"], [False])


def test_a_description_alone_fires(session):
    write_way(session.ways, "billing", description="billing: refunds, invoices and payments")
    assert "BODY OF billing" in eventually(lambda: session.prompt("refund the invoice"))


def test_ways_roots_replaces_all_but_the_project(home):
    write_way(home.path / "first", "x", "First.", files="py")
    write_way(home.path / "second", "x", "Second.", files="py")
    home.env["WAYS_ROOTS"] = f"first:{home.path}/second"
    session = home.session()
    write_way(session.ways, "y", "Own.", files="py")
    lines = session.edit("a.py").splitlines()
    assert [line for line in lines if line.endswith(".")] == ["First.", "Own."]


def test_the_project_is_claude_codes_and_not_the_current_directory(warm, session):
    project = session.project / "münchen büro"
    write_way(project / ".claude/ways", "own", files="txt")
    payload = session.edit_payload("a.txt", cwd="/")
    assert warm.hook(payload) == ""
    assert "BODY OF own" in warm.hook(payload, CLAUDE_PROJECT_DIR=str(project))


def test_edits_hold_for_the_next_call_and_embed_only_what_changed(home):
    def embedded():
        return home.start()["index"]["embedded_since_start"]

    home.env["XDG_CACHE_HOME"] = str(home.path / "cache")
    home.configure("bundled: false\nmatcher: reference\ncalibration: {a: 14.1, b: -4.58}\n")
    before, session = embedded(), home.session()
    assert before == 4  # two ways, each with an alias and one section
    prompt = "how long should the sourdough proof before baking"
    assert session.prompt(prompt) == ""

    about = {"description": "baking sourdough bread", "vocabulary": "dough proof starter oven"}
    path = write_way(home.ways, "bread", "Let the dough proof overnight.", **about)
    assert "overnight" in session.prompt(prompt)
    assert embedded() == before + 2
    write_way(home.ways, "bread", "Proof the sourdough for an hour.", **about)
    assert "an hour" in session.prompt(prompt)
    assert embedded() == before + 3
    path.unlink()
    assert home.session().prompt(prompt) == ""

    home.hookclient("stop")
    assert embedded() == 0


def test_a_broken_way_is_a_warning_and_disables_only_itself(api, warm, session):
    paths = [write_way(session.ways, f"w{n}", files="txt", refire=0.1) for n in range(10)]
    write_way(session.ways, "w9", files="txt", refire="-1")
    assert session.edit("a.txt").count("BODY OF") == 9
    response = api.get("/health")
    assert (response.status_code, response.json()["status"]) == (200, "ok")
    errors = [e for e in response.json()["corpus"]["errors"] if str(session.project) in e["file"]]
    assert [(error["file"], error["line"]) for error in errors] == [(str(paths[9]), 3)]
    assert f"{paths[9]}:3: `refire`" in warm.hookclient("status")


def test_the_bundled_ways_load_cleanly():
    corpus = load(data.BUNDLED_WAYS)
    assert corpus.problems == []
    assert len(corpus.ways) >= 50
    assert all(way.alias for way in corpus.ways.values())


def test_all_peer_ways_load(peer_ways):
    corpus = merge([scan_root(Root("shipped", str(peer_ways)))])
    # Five more, and core.md, have no description.
    assert (sum(bool(way.description) for way in corpus.ways.values()), len(corpus.ways)) == (
        107,
        113,
    )
    assert len(corpus.checks) == 10
    assert sum(way.state_trigger is not None for way in corpus.ways.values()) == 7  # with core.md
    assert all(problem.is_warning for problem in corpus.problems)
