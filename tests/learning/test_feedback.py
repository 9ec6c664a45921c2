import json
import shutil
import sqlite3
from contextlib import closing
from dataclasses import replace

import pytest
from typer.testing import CliRunner

from tests.learning.prompts import COMMITS, MIGRATIONS, ROWS, UNSEEN
from tests.support.home import eventually, write_file, write_way
from tests.support.workspaces import Loaded, fired
from waysd.cli.app import app
from waysd.engine.evidence import Judgement
from waysd.engine.frame import Frame, Lane
from waysd.engine.settings import Settings
from waysd.history.replay.session import Session
from waysd.history.reports.selection import Selection as Events
from waysd.history.whatif.rerun import rerun
from waysd.learning import learner
from waysd.record.labels import Label, Labeller, Labels, Need, root_key
from waysd.record.purge import PurgeSelection, purge
from waysd.record.store import Store
from waysd.record.stored import Turn
from waysd.workspace.library import Library
from waysd.workspace.ranking.fresh import ranking_of
from waysd.workspace.switches import Silence
from waysd.workspace.workspace import wait_until_indexed

WRONG = "the commit hash in the footer is cut off"


def say(room, prompt, way, need):
    root = root_key(room.loaded().workspace.corpus.ways[way].root)
    room.labels.add([Label(prompt, way, root, need, Labeller.USER)], Settings())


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


@pytest.mark.parametrize(
    ("taught", "other"),
    [
        ("run the billing tests", "run the tests"),
        ("commit and push this", "commit this"),
        ("deploy to staging", "deploy to production"),
    ],
)
def test_a_correction_does_not_spread_to_other_prompts_about_that_work(room, taught, other):
    say(room, taught, MIGRATIONS, Need.MUST)
    loaded = room.loaded()
    assert [MIGRATIONS in fired(loaded.prompt(it)) for it in (taught, other)] == [True, False]


def test_the_latest_word_on_a_prompt_or_its_twin_stands(room):
    say(room, "commit this", COMMITS, Need.NO)
    say(room, "Commit this!", COMMITS, Need.MUST)
    say(room, "commit this", COMMITS, Need.NO)
    assert COMMITS not in fired(room.loaded().prompt("commit this"))


def test_a_correction_outranks_the_judge(room):
    say(room, UNSEEN, COMMITS, Need.MUST)
    evidence = room.loaded().workspace.examine(Frame(Lane.PROMPT, UNSEEN), Silence())
    judged = replace(evidence, verdicts={COMMITS: Judgement(0.0, 0.5)})
    assert fired(ranking_of(judged, Settings())) == {COMMITS}


def hookclient(*arguments, expect=0):
    done = CliRunner().invoke(app, arguments)
    assert done.exit_code == expect, done.output
    return done.stdout


def feedback(*arguments, expect=0):
    return json.loads(hookclient("feedback", *arguments, "--json", expect=expect) or "null")


def test_feedback_reaches_the_hook_at_once(direct, monkeypatch):
    def on_it(*arguments, **options):
        return feedback(*arguments, "--session", direct.id, **options)

    monkeypatch.delattr("waysd.learning.feedback.take_without_daemon")
    write_way(direct.ways, "own/gizmos", pattern="gizmo", pattern_strict="true")
    assert direct.prompt("polish the gizmo")
    assert direct.edit("a.py")
    eventually(lambda: "a.py" in hookclient("replay", "--session", direct.id))
    on_it("wrong", expect=2)
    assert "did not fire on turn 1" in on_it("wrong", "migrations", expect=1)["error"]
    assert MIGRATIONS in on_it("missed", "migration", expect=1)["error"]
    assert "only prompts" in on_it("wrong", "python")["note"]
    assert on_it("wrong", "--turn", "1")["labelled"]
    said = [(event["way"], event["verdict"]) for event in direct.events(event="way_feedback")]
    assert said == [("python", "wrong"), ("own/gizmos", "wrong")]
    direct.begin("clear")
    assert direct.prompt("Polish the gizmo.") == ""
    assert direct.events(event="way_suppressed", reason="feedback", way="own/gizmos")


def typed(text, *ways):
    events = [{"event": "way_fired", "way": way} for way in ways]
    return Turn("", "main", "prompt", {"text": text}, events)


ASKS = Turn("", "main", "bash", {"command": "cd x && hookclient feedback wrong billing"})
WORK = typed("add a discount to the invoice", "billing")


@pytest.mark.parametrize(
    "turns",
    [
        [WORK, typed("that billing guidance about invoices was wrong, tell ways", "billing")],
        [WORK, typed("none of that invoice stuff applied"), ASKS],
        [WORK, typed("no"), Turn("", "main", "bash", {"command": "ways why billing"})],
        [WORK, typed("why did you get that guidance?"), ASKS, typed("so report it"), ASKS],
        [WORK, typed("go on"), typed("the billing way misfired earlier")],
        [WORK, typed("<task-notification>done</task-notification>")],
        [typed("refund it", "billing"), typed("go on"), WORK, ASKS],
        [typed("write the guidance page"), WORK],
    ],
)
def test_a_remark_is_about_the_work_before_it(turns):
    assert Session("", "", turns).meant(lambda event: event["way"] == "billing")[0] is WORK


def test_feedback_and_why_find_the_prompt_that_was_meant(direct, monkeypatch, tmp_path):
    write_way(direct.ways, "gizmos", pattern="gizmo", pattern_strict="true")
    assert direct.prompt("polish the gizmo")
    direct.prompt("that gizmo guidance was wrong, tell ways")
    trial = direct.home.session(direct.project)
    trial.id = f"send-{trial.id}"
    trial.prompt("what time is it, gizmo")
    eventually(lambda: "what time" in hookclient("replay", "--session", trial.id))

    monkeypatch.chdir(tmp_path)
    assert "no session is recorded" in feedback("wrong", expect=1)["error"]
    monkeypatch.chdir(direct.project)
    assert json.loads(hookclient("why", "gizmos", "--json"))["cause"] == "fired"
    for said in (feedback("wrong", "gizmos"), feedback("missed", "migrations")):
        assert (said["session"], said["turn"]) == (direct.id, 1)
    assert {line.session for line in Events(str(direct.project)).events()} == {direct.id}


def test_labels_are_of_the_roots_that_fired_whatever_this_shell_has(home):
    write_way(
        roots := home.path / "team", "zoo", description="zebras", vocabulary="hay", pattern="zebra"
    )
    home.start(WAYS_ROOTS=str(roots))
    assert home.session().prompt("feed the zebra some hay")
    eventually(lambda: "feed the zebra" in home.hookclient("replay"))
    file = write_file(home.path / "rows.jsonl", '{"prompt": "stripes", "must": ["zoo"]}')
    assert "1 row" in home.run("ways", "learn", "--from", file).stdout
    home.hookclient("stop")
    home.hookclient("feedback", "wrong")
    assert "Added 2 examples" in home.run("ways", "learn", "export").stdout


def test_a_background_fit_outlives_the_daemon_and_is_replayed_until_purged(home, monkeypatch):
    home.state.mkdir(mode=0o700, parents=True)
    labels = [
        Label(row["prompt"], COMMITS, str(home.ways.resolve()), need, Labeller.JUDGE)
        for row in ROWS
        for need in [Need.MUST if COMMITS in row["must"] else Need.NO]
    ]
    with closing(Store(home.state / "store.sqlite3")) as store:
        Labels(store).add(labels, Settings())
    home.start()
    eventually(lambda: "fit 1 is adopted" in (home.state / "daemon.log").read_text(), 120)
    session = home.session()
    monkeypatch.chdir(session.project)
    assert "COMMIT-GUIDANCE" in session.prompt(UNSEEN)
    monkeypatch.setenv("HOME", str(home.path))
    eventually(lambda: "learnt: fit 1]" in hookclient("replay"))
    hookclient("stop")

    assert feedback("missed", "migrations")["way"] == MIGRATIONS
    copy = shutil.copytree(home.ways, home.path / "copy")
    with closing(Library()) as library, learner.opened() as opened:
        wait_until_indexed(workspace := library.workspace(""))
        assert fired(Loaded(workspace).prompt(UNSEEN)) == {COMMITS, MIGRATIONS}
        opened.undo()
        (turn,) = rerun(library, session.id, None, copy, None)[1].turns
        assert [e["way"] for e in turn.events if e["event"] == "way_fired"] == [COMMITS]

        purge(PurgeSelection(), dry_run=False)
        assert opened.fits.content(1) == b""
    with closing(sqlite3.connect(home.state / "store.sqlite3")) as db:
        assert db.execute("SELECT count(*) FROM label_vectors").fetchone() == (0,)
