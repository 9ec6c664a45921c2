"""A short prompt that accepts what Claude's last reply offered."""

import json
import sqlite3
from contextlib import closing

import pytest

from tests.authoring.test_own_sections import GUIDANCE as SECTIONS
from tests.support.direct import hookclient
from tests.support.home import write_file, write_way
from tests.support.transcripts import Transcript
from waysd.engine.frame import Frame, Lane
from waysd.matching.fused.cutting import reply_end
from waysd.workspace.ranking.fresh import evidence_for
from waysd.workspace.switches import Silence

YES = "sí, hazlo"  # known without the fitted gate, so that a refit moves only the first test
OFFER = "Shall I write the commit message and commit this?"
REPLY = "I moved the helper and tidied what was round it.\n\n" * 80 + OFFER
REFUSALS = ["no thanks", "No.", "no, leave it", "don't do it", "I will do it myself", "nein danke"]
COMMITS, GUIDANCE = "delivery/commits", "COMMIT-GUIDANCE"


def answer(session, reply=REPLY, prompt=YES):
    session.indexed().send("Stop", last_assistant_message=reply)
    return session.prompt(prompt)


def past(session):
    return Transcript(session.project, session.id).prompt("tidy the helper")


@pytest.mark.parametrize(
    "prompt", ["yes", "yes, do it", "ok", "sounds good", "no problem, go ahead"]
)
def test_the_fitted_gate_knows_a_go_ahead(direct, prompt):
    assert GUIDANCE in answer(direct, prompt=prompt)


@pytest.mark.parametrize("prompt", [*REFUSALS, "hmm", "thanks", "what time is it", "sí " * 13])
def test_any_other_answer_brings_nothing(direct, prompt):
    assert answer(direct, prompt=prompt) == ""


def test_the_end_of_a_reply_is_its_offer_in_plain_words():
    reply = "```\n" + "code()\n" * 200 + "```\n| a | b |\n\n- Want me to **open** the `PR`?\n"
    assert reply_end(reply) == reply_end(reply[-600:]) == "Want me to open the PR?"


@pytest.mark.parametrize(
    "offer",
    [
        "テーブルに列を追加するマイグレーションを作成しましょうか",
        "需要我为这个新的列创建一个数据库迁移吗",
    ],
)
def test_an_offer_written_without_spaces_is_kept(offer):
    offer += "\N{FULLWIDTH QUESTION MARK}"
    assert reply_end(f"ヘルパーを別のファイルに移動しました。{offer}以上です。") == offer


@pytest.mark.parametrize(
    ("then", "fires"),
    [
        (lambda made: made, True),
        (lambda made: made.prompt(YES), True),
        (lambda made: made.prompt("<command-name>/cost</command-name>"), True),
        (lambda made: made.row("assistant", "The cat is asleep.", isSidechain=True), True),
        (lambda made: made.prompt("look at the logo").bash("ls"), False),
        (lambda made: made.prompt("look at the logo").reply("It is blue."), False),
        (lambda made: made.prompt("<command-name>/clear</command-name>"), False),
    ],
    ids=["last", "prompt written", "local command", "subagent", "cut short", "answered", "cleared"],
)
def test_without_a_stop_the_transcript_gives_the_last_reply_and_no_other(direct, then, fires):
    then(past(direct).reply(REPLY)).save(direct.home.path)
    assert (GUIDANCE in direct.indexed().prompt(YES)) == fires


def test_a_reply_does_not_outlast_its_turn(direct):
    answer(direct, prompt="no thanks")
    assert direct.prompt(YES) == ""
    direct.send("Stop", last_assistant_message=REPLY)
    direct.begin("clear")
    assert direct.prompt(YES) == ""
    past(direct).reply(REPLY).prompt("and the logo?").reply("It is blue.").save(direct.home.path)
    assert answer(direct) == "", "the hooks of the last turn were missed"


def test_a_reply_given_during_a_pause_is_never_read(direct):
    direct.indexed().prompt("tidy the helper")
    hookclient("pause", "--project", direct.project)
    past(direct).reply(REPLY).save(direct.home.path)
    direct.send("Stop", last_assistant_message=REPLY)
    hookclient("resume", "--project", direct.project)
    assert direct.prompt(YES) == ""
    with closing(sqlite3.connect(direct.stored().home.state / "store.sqlite3")) as db:
        assert not [row for row in db.iterdump() if direct.id in row and OFFER in row]
    past(direct).reply(REPLY).prompt(YES).reply(REPLY).save(direct.home.path)
    assert GUIDANCE in direct.prompt(YES), "the next reply is read again"


def test_a_teams_pattern_hears_the_offer(direct):
    write_way(direct.ways, "zork", pattern="zorkctl", pattern_strict="true")
    assert "BODY OF zork" in answer(direct, "Want me to run `zorkctl up`?")


def test_a_section_hears_the_offer(direct):
    direct.configure("imports: [claude-md]\n")
    write_file(direct.project / "CLAUDE.md", SECTIONS)
    reply = "Want me to add a new migration in db/migrations?"
    found = hookclient(
        "author", "match", YES, "--reply", reply, "--project", direct.project, "--json"
    )
    assert "claude-md/migrations" in json.loads(found)["from_reply"]


def test_the_calls_after_a_go_ahead_have_the_offers_topic(bench, tmp_path):
    def topic(prompt, reply=""):
        frame = Frame(Lane.PROMPT, prompt, context=reply)
        return evidence_for(workspace, frame, Silence()).topic["claude-md/migrations"]

    write_file(tmp_path / "CLAUDE.md", SECTIONS)
    write_file(tmp_path / ".claude/ways.yaml", "bundled: false\nimports: [claude-md]\n")
    workspace = bench.library.workspace(str(tmp_path))
    workspace.wait_for_index(600, even_if_slow=True)
    offer = "Want me to add a new migration in db/migrations?"
    assert topic(YES, offer) == topic(offer) > topic(YES)
    assert topic("no thanks", offer) == topic("no thanks")


def test_the_record_says_that_it_came_from_the_reply(direct):
    assert GUIDANCE in answer(direct)
    [fire] = direct.stored().events(event="way_fired")
    assert (bool(fire["from_reply"]), fire["matched_span"]) == (True, "commit")
    assert "go-ahead" in hookclient("why", COMMITS, "--session", direct.id)
    assert "go-ahead" in hookclient("replay", "--session", direct.id)


def test_no_part_of_the_reply_is_kept_without_store_text(direct):
    direct.configure("store_text: false\n")
    assert GUIDANCE in answer(direct, "Shall I write the commit message and commit the quokka?")
    with closing(sqlite3.connect(direct.stored().home.state / "store.sqlite3")) as db:
        assert "quokka" not in "".join(db.iterdump()) + json.dumps(direct.events())


def test_feedback_is_about_the_offer_and_never_the_go_ahead(direct, api):
    def fired(reply):
        query = {"prompt": YES, "reply": reply, "project": str(direct.project)}
        return [r["way"] for r in api.post("/v1/match", json=query).json()["ranking"] if r["fired"]]

    write_way(direct.ways, "zork", pattern="zorkctl", pattern_strict="true")
    stop, start = "Want me to stop zorkctl for the night?", "Shall I polish the brass?"
    answer(direct, stop)
    assert stop in hookclient("feedback", "wrong", "--session", direct.stored().id)
    assert (fired(stop), fired("Should I upgrade zorkctl?")) == ([], ["zork"])
    answer(direct, start)
    hookclient("feedback", "missed", "zork", "--session", direct.stored().id)
    assert (fired(start), fired("Shall I feed the cat?"), fired("")) == (["zork"], [], [])


def test_a_case_may_give_the_reply(direct):
    write_way(direct.ways, "zork", pattern="zorkctl", pattern_strict="true")
    case = {"id": "a", "description": "b", "context": YES, "reply": "Shall I run zorkctl?"}
    suite = direct.project / ".claude/tests/offers.yaml"
    write_file(suite, json.dumps([case | {"expected_skills": ["zork"]}]))
    assert "zork" in hookclient("test", "--project", direct.project, "--verbose")
