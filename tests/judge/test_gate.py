"""The gate between the real hook and the real daemon."""

import json
import sqlite3
import threading
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from tests.judge.mock import KEY, MockJudge
from tests.support.home import eventually, guidance, write_file, write_way
from tests.support.sample_ways import sample_home

COMMITS, MIGRATIONS = "delivery/commits", "data/migrations"
ASK = "write the commit message for this"
BOTH = "commit the schema migration that alters the table"


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    with MockJudge() as server, sample_home(tmp_path_factory.mktemp("judged")) as home:
        home.mock = server
        write_file(home.ways.parent / "keys/anthropic", KEY).chmod(0o600)
        home.start()
        yield home


@pytest.fixture
def mock(running):
    running.mock.requests, running.mock.script, running.mock.p_yes = [], [], {}
    return running.mock


@pytest.fixture
def configure(running, mock):
    def configure(**options):
        # Another model is another judge, with an empty cache and a closed breaker.
        text = mock.settings(model=f"claude-haiku-4-5-{uuid.uuid4().hex}", **options)
        return write_file(running.ways.parent / "agent.yaml", text)

    configure()
    return configure


@pytest.fixture
def session(running, configure):
    yield running.session()
    with closing(sqlite3.connect(running.state / "store.sqlite3")) as db, db:
        db.execute("DELETE FROM labels")  # or one test would teach the matcher of the next


def labels(session):
    with closing(sqlite3.connect(session.home.state / "store.sqlite3")) as db:
        query = "SELECT way, verdict FROM labels WHERE session = ? AND source = 'judge'"
        return dict(db.execute(query, [session.id]))


def health(home):
    with home.client() as client:
        return client.get("/health").json()


def test_a_blocked_way_is_withheld_logged_and_free_to_fire_next_time(session, mock):
    mock.p_yes = {MIGRATIONS: 0.1}
    said = session.prompt(BOTH)
    assert ("COMMIT-GUIDANCE" in said, "MIGRATION-GUIDANCE" in said) == (True, False)
    verdicts = {e["way"]: (e["verdict"], e["p_yes"]) for e in session.events(event="way_judged")}
    assert verdicts == {COMMITS: ("pass", "0.9000"), MIGRATIONS: ("block", "0.1000")}
    assert [event["way"] for event in session.events(event="way_fired")] == [COMMITS]
    (call,) = session.events(event="judge_call", outcome="judged", hook="UserPromptSubmit")
    assert (call["candidates"], call["input_tokens"], call["cost_usd"]) == ("2", "1000", "0.00152")
    eventually(lambda: labels(session) == {COMMITS: "must", MIGRATIONS: "no"})

    assert session.prompt(BOTH) == ""
    assert session.events(event="way_judged", cached="true")[0]["way"] == MIGRATIONS
    mock.p_yes = {}
    assert "MIGRATION-GUIDANCE" in session.prompt(BOTH + " now")
    assert mock.asked[1:] == [[MIGRATIONS]]  # the other is cooling down


def test_a_session_is_decided_again_from_its_verdicts_with_no_call(session, mock):
    mock.p_yes = {MIGRATIONS: 0.1}
    session.prompt(BOTH + " again")
    eventually(lambda: labels(session))  # they follow the stored frame
    assert session.events(event="way_judged", verdict="block")
    mock.p_yes, home = {}, session.home
    again = home.hookclient("replay", "--session", session.id, "--against", home.ways, "--json")
    assert (json.loads(again)["identical"], len(mock.requests)) == (True, 1)


def test_the_users_word_outranks_the_judges(session, mock):
    write_way(session.ways, "zoo", description="feeding zebras", vocabulary="hay", pattern="zebra")
    mock.p_yes = {"zoo": 0}
    assert session.prompt("feed the zebra some hay") == ""
    eventually(lambda: labels(session))
    session.home.hookclient("feedback", "missed", "zoo", "--session", session.id)
    assert "BODY OF zoo" in session.prompt("feed the zebra some hay")
    assert len(session.events(event="way_judged")) == 1


def test_only_prompts_are_judged_and_never_a_strict_or_standing_way(session, mock):
    write_way(session.ways, "strict", description="d", pattern="zebra", pattern_strict="true")
    write_way(session.ways, "standing", description="d", trigger="session-start")
    said = session.prompt("zebra")
    assert ("BODY OF strict" in said, "BODY OF standing" in said) == (True, True)
    assert "COMMIT-GUIDANCE" in session.bash("git commit")
    assert mock.requests == []


def test_a_project_cannot_switch_a_judge_on(session, mock, configure):
    configure().unlink()
    session.configure(mock.settings())
    write_file(session.project / ".claude/agent.yaml", mock.settings())
    assert "COMMIT-GUIDANCE" in session.prompt(ASK)
    assert (mock.requests, health(session.home)["judge"]["state"]) == ([], "off")


def test_a_failing_judge_blocks_nothing_and_degrades_nothing(running, mock, configure):
    mock.script = [{"status": 401, "body": {"error": {"message": f"bad key {KEY}"}}}] * 3
    reasons = []
    for _ in range(4):
        session = running.session()
        assert "COMMIT-GUIDANCE" in session.prompt(ASK)
        reasons += [e["reason"].partition(":")[0] for e in session.events(event="gate_fallback")]
    assert reasons == [*["provider_401"] * 3, "breaker"]
    report = health(running)
    assert (report["status"], report["judge"]["breaker"]["state"]) == ("ok", "open")
    kept = [path.read_bytes() for path in running.state.iterdir() if path.is_file()]
    assert not any(KEY.encode() in content for content in [*kept, json.dumps(report).encode()])


def test_broken_settings_fail_open_and_are_named(session, mock, configure):
    configure(threshold="high")
    assert "COMMIT-GUIDANCE" in session.prompt(ASK)
    assert session.events(event="gate_fallback", reason="config")
    assert "agent.yaml:3" in health(session.home)["judge"]["reason"]


def test_a_slow_judge_is_given_up_on(session, mock, configure):
    configure(timeout_ms=200)
    mock.script, mock.p_yes = [{"until": (release := threading.Event())}], {COMMITS: 0}
    assert "COMMIT-GUIDANCE" in session.prompt(ASK)
    release.set()
    assert session.events(event="gate_fallback", reason="deadline")
    assert "cost_usd" not in session.events(event="judge_call", cost_source="unknown")[0]


def test_the_hook_outwaits_its_own_deadline_while_other_calls_go_on(session, mock):
    mock.script = [{"until": (release := threading.Event())}]
    payload = session.payload("UserPromptSubmit", prompt=ASK)
    with ThreadPoolExecutor(1) as pool:
        waiting = pool.submit(session.home.hook, payload, deadline=1.5)
        eventually(lambda: mock.requests)
        assert "PYTHON-GUIDANCE" in session.edit("a.py")
        time.sleep(1.5)
        release.set()
    assert "COMMIT-GUIDANCE" in guidance(waiting.result())
    assert session.events(event="way_judged", verdict="pass")


def test_a_macro_runs_only_if_passed_and_costs_no_second_call(session, mock):
    for name in ("kept", "vetoed"):
        way = write_way(session.ways, name, description="d", pattern="zebra", macro="append")
        write_file(way.with_name("macro.sh"), f"touch {name}.ran; echo MACRO")
    session.trust()
    mock.p_yes = {"vetoed": 0}
    assert "MACRO" in session.prompt("zebra")
    assert [path.name for path in session.project.glob("*.ran")] == ["kept.ran"]
    (call,) = session.events(event="judge_call")
    assert call["frame"] == session.events(event="way_fired")[0]["frame"]
    assert len(mock.requests) == 1


def test_candidates_over_the_limit_go_unjudged(session, mock, configure):
    configure(max_candidates=1)
    mock.p_yes = {COMMITS: 0, MIGRATIONS: 0}
    assert session.prompt(BOTH).count("-GUIDANCE") == 1
    (capped,) = session.events(event="gate_capped", judged="1", unjudged="1")
    assert capped["ways"] == session.events(event="way_fired")[0]["way"]


def test_shadow_mode_replies_before_the_judge_does(session, mock, configure):
    configure(mode="shadow")
    mock.script, mock.p_yes = [{"until": (release := threading.Event())}], {COMMITS: 0.2}
    assert "COMMIT-GUIDANCE" in session.prompt(ASK)
    assert session.events(event="judge_call") == []
    release.set()
    (verdict,) = eventually(lambda: session.events(event="way_judged"))
    assert (verdict["verdict"], verdict["mode"]) == ("would_block", "shadow")
    assert verdict["frame"] == session.events(event="way_fired")[0]["frame"]


def test_a_judge_on_trial_teaches_nothing_and_takes_no_sample(session, mock, configure):
    configure(mode="shadow", gate="sample: 1")
    session.prompt("what is the weather like on the coast")
    session.prompt(ASK)
    session.prompt(BOTH)  # its verdict comes after all that the others led to
    eventually(lambda: session.events(event="way_judged", way=MIGRATIONS))
    assert (labels(session), session.events(purpose="learning")) == ({}, [])


def test_a_silent_prompt_is_sampled_for_labels_alone(session, mock, configure):
    configure(gate="sample: 1")
    mock.p_yes = {COMMITS: 0.95, MIGRATIONS: 0.4}  # the second is too unsure to learn from
    assert session.prompt("what is the weather like on the coast") == ""
    assert eventually(lambda: labels(session)) == {COMMITS: "must"}
    assert sorted(*mock.asked) == [MIGRATIONS, COMMITS]
    assert [(e["event"], e["purpose"]) for e in session.events()] == [("judge_call", "learning")]


def test_with_no_text_stored_the_gate_works_and_learns_nothing(session, mock, configure):
    configure(gate="sample: 1")
    session.home.configure("bundled: false\nstore_text: false\n")
    try:
        session.prompt("what is the weather like in Quuxville")
        session.prompt(ASK + " Quuxville")
        eventually(lambda: session.events(event="way_judged"))
    finally:
        session.home.configure("bundled: false\n")
    assert (mock.asked, labels(session)) == ([[COMMITS]], {})
    files = (path for path in session.home.state.iterdir() if path.is_file())
    assert not any(b"quuxville" in path.read_bytes().lower() for path in files)


def test_a_go_ahead_is_judged_and_labelled_by_its_offer(session, mock):
    offer = "Shall I write the commit message and commit this?"
    session.send("Stop", last_assistant_message=f"The quokka is fed.\n\n{offer}")
    assert "COMMIT-GUIDANCE" in session.prompt("sí, hazlo")
    assert f"Assistant: {offer}" in str(mock.requests)
    assert "quokka" not in str(mock.requests)
    eventually(lambda: labels(session) == {COMMITS: "must"})
    with closing(sqlite3.connect(session.home.state / "store.sqlite3")) as db:
        assert db.execute("SELECT prompt FROM labels").fetchall() == [(offer,)]
