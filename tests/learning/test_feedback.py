import json
import shutil
import sqlite3
from contextlib import closing
from dataclasses import replace

import pytest
from typer.testing import CliRunner

from hookclient import delegation
from hookclient.commands.app import app
from hookclient.erasing.purge import Selection, purge
from hookclient.switches import Silence
from tests.learning.prompts import COMMITS, MIGRATIONS, ROWS, UNSEEN
from tests.support.home import eventually
from tests.support.workspaces import fired
from waysd.engine.judgement import Judgement
from waysd.frame import Frame, Lane
from waysd.learning import learner
from waysd.learning.labels import Label, Labels, Need, Source, root_key
from waysd.library.library import Library
from waysd.library.ranking import ranking_of
from waysd.record.store import Store
from waysd.settings.values import Settings
from waysd.whatif.rerun import rerun

WRONG = "the commit hash in the footer is cut off"


def say(room, prompt, way, need):
    root = root_key(room.loaded().workspace.corpus.ways[way].root)
    room.labels.add([Label(prompt, way, root, need, Source.USER)], Settings())


@pytest.mark.parametrize("matcher", ["fused", "reference"])
def test_a_correction_holds_for_near_twins_even_against_a_pattern(room, matcher):
    def fires(prompt, project=None):
        loaded = room.loaded(project, settings=(("matcher", matcher),))
        return COMMITS in fired(loaded.prompt(prompt))

    way = room.ways / COMMITS / "commits.md"
    way.write_text(way.read_text().replace("pattern:", "pattern_strict: true\npattern:"))
    twins = [WRONG, WRONG.upper() + "!", "the commit hash in the page footer gets cut off"]
    assert all(map(fires, twins))
    say(room, WRONG, COMMITS, Need.NO)
    say(room, "commit this", COMMITS, Need.NO)
    assert not any(map(fires, twins))
    assert all(map(fires, ["commit the footer change", "do not commit this"]))
    assert fires("commit this", room.new_project("other"))
    say(room, WRONG, COMMITS, Need.MUST)
    assert all(map(fires, twins))


def test_a_correction_outranks_the_judge(room):
    say(room, UNSEEN, COMMITS, Need.MUST)
    evidence = room.loaded().workspace.examine(Frame(Lane.PROMPT, UNSEEN), Silence())
    judged = replace(evidence, verdicts={COMMITS: Judgement(0.0, 0.5)})
    assert fired(ranking_of(judged, Settings())) == {COMMITS}


def test_feedback_reaches_the_hook_and_needs_no_daemon(home, monkeypatch):
    def feedback(*arguments, expect=0, has_daemon=True):
        with monkeypatch.context() as patch:
            for name, value in home.env.items():
                patch.setenv(name, value)
            if has_daemon:
                patch.delattr(delegation, "ask")
            done = CliRunner().invoke(app, ["feedback", *arguments, "--json"])
        assert done.exit_code == expect, done.output
        return json.loads(done.stdout or "null")

    home.start()
    session = home.session()
    assert "COMMIT-GUIDANCE" in session.prompt("write the commit message")
    assert session.edit("a.py")
    eventually(lambda: "a.py" in home.hookclient("replay"))
    feedback("wrong", expect=2)
    assert "did not fire on turn 1" in feedback("wrong", "migrations", expect=1)["error"]
    assert MIGRATIONS in feedback("missed", "migration", expect=1)["error"]
    assert "only prompts" in feedback("wrong", "python")["note"]
    assert feedback("wrong", "--turn", "1")["labelled"]
    later = home.session()
    assert later.prompt("Write the commit message.") == ""
    assert later.events(event="way_suppressed", reason="feedback", way=COMMITS)

    home.hookclient("stop")
    missed = feedback("missed", "migrations", "--session", session.id, has_daemon=False)
    assert missed["way"] == MIGRATIONS
    said = [(event["way"], event["verdict"]) for event in session.events(event="way_feedback")]
    assert said == [("python", "wrong"), (COMMITS, "wrong"), (MIGRATIONS, "missed")]
    assert "called it wrong" in home.hookclient("why", "commits", "--session", later.id)


def test_the_daemon_refits_by_itself_and_the_fit_is_replayed_until_it_is_purged(home, monkeypatch):
    home.state.mkdir(mode=0o700, parents=True)
    labels = [
        Label(row["prompt"], COMMITS, str(home.ways.resolve()), need, Source.JUDGE)
        for row in ROWS
        for need in [Need.MUST if COMMITS in row["must"] else Need.NO]
    ]
    with closing(Store(home.state / "store.sqlite3")) as store:
        Labels(store).add(labels, Settings())
    home.start()
    eventually(lambda: "fit 1 is adopted" in (home.state / "daemon.log").read_text(), 120)
    session = home.session()
    assert "COMMIT-GUIDANCE" in session.prompt(UNSEEN)
    eventually(lambda: "[fit 1]" in home.hookclient("replay"))
    home.hookclient("stop")

    monkeypatch.setenv("HOME", str(home.path))
    copy = shutil.copytree(home.ways, home.path / "copy")
    with closing(Library()) as library, learner.opened() as opened:
        opened.undo()
        (turn,) = rerun(library, session.id, None, copy, None)[1].turns
        assert [event["way"] for event in turn.events] == [COMMITS]

        purge(Selection(), dry_run=False)
        assert opened.fits.content(1) == b""
    with closing(sqlite3.connect(home.state / "store.sqlite3")) as db:
        assert db.execute("SELECT count(*) FROM label_vectors").fetchone() == (0,)
