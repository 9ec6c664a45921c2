"""The event log, and reading it back."""

import gzip
import json
import subprocess

import pytest

from tests.support.direct import hookclient
from tests.support.home import BIN, write_way
from tests.support.workspaces import REFERENCE

COMMON = {"ts", "event", "project", "session", "agent_id", "frame", "v"}
ABOUT_A_WAY = COMMON | {"way", "domain", "trigger", "scope"}
REFIRE = {"refire_n", "refire_threshold", "compaction_epoch", "token_position"}


@pytest.fixture(scope="module")
def played(warm):
    session = warm.session()
    write_way(session.ways, "python/typing", files=r"\.pyi?$")
    session.configure(REFERENCE)
    session.trust()
    session.begin()
    session.reach(2_000)
    session.edit("a.py")
    session.edit("b.py")
    session.prompt("i can't commit to dinner with my parents on friday \x1b[31m[bold]")
    session.reach(40_000)
    session.edit("c.py")
    session.begin("compact")
    session.prompt("alter the orders table and backfill the new column")
    session.configure(REFERENCE + "semantic_fire_probability: 1\nnear_miss_margin: 0.5\n")
    session.prompt("squash and amend the staged git changes")
    return session


def test_events_have_upstreams_shape(played):
    events = played.events()
    assert all(isinstance(value, str) for event in events for value in event.values())
    first = {event["event"]: event for event in reversed(events)}
    assert first["session_start"].keys() == COMMON | {"source"}
    assert first["way_fired"].keys() >= ABOUT_A_WAY | REFIRE | {"model", "matched_span"}
    assert "matched_span" not in first["way_redisclosed"]
    assert first["way_redisclosed"]["refire_threshold"] == "60001"
    assert first["way_suppressed"].keys() == ABOUT_A_WAY | REFIRE | {"kind", "reason"}
    assert first["way_keyword_gated"]["floor"] == "0.1500"
    assert first["way_nearmiss"].keys() >= {"prob_en", "prob_multi", "tau_s", "margin"}
    assert played.events(way="python/typing")[0]["parent"] == "python"
    (semantic,) = played.events(event="way_fired", way="data/migrations")
    assert semantic["surface"] == "alter the orders table and backfill the new column"
    assert (float(semantic["fire_score"]) > 0.5, semantic["compaction_epoch"]) == (True, "1")


def test_the_timeline(warm, played):
    text = warm.hookclient("replay", cwd=played.project)
    expected = [
        f"Session {played.id}",
        "session started",
        "2k  edit   a.py",
        """fired     python  the file's path matched (".py"); """,
        "held      python  cooling down, for 30k tokens",
        "friday \ufffd[31m[bold]",
        'vetoed    delivery/commits  keyword "commit"',
        "refreshed python",
        "session compacted",
        "fired     data/migrations  it scored ",
        "near miss delivery/commits",
    ]
    places = [text.index(part) for part in expected]
    assert places == sorted(places)


def test_json_is_upstreams_object(warm, played):
    found = json.loads(warm.hookclient("replay", "--session", played.id[:13], "--json"))
    assert list(found)[:6] == [
        "session",
        "project",
        "context_window_k",
        "summary",
        "frames",
        "near_misses",
    ]
    assert (found["session"], found["context_window_k"]) == (played.id, 200)
    summary = found["summary"]
    assert (summary["total_fires"], summary["redisclosures"], summary["distinct_ways"]) == (3, 2, 3)
    assert summary["trigger_breakdown"]["file"] == 2
    assert summary["gate"]["gate_ms_p50"] is None
    assert [frame["epoch"] for frame in found["frames"]].count(1) == 2
    assert [way["id"] for way in found["frames"][-1]["active_ways"]] == ["data/migrations"]
    assert found["near_misses"][0]["tau_s"] == 1.0


def test_a_log_that_upstream_wrote(home):
    def line(second, event, **fields):
        about = {"ts": f"2026-10-03T03:52:{second:02}Z", "session": "old", "project": "/p"}
        return json.dumps({"event": event, **about, **fields})

    lines = [
        line(0, "session_start"),
        line(2, "way_fired", way="a", trigger="keyword", token_position="1999"),
        "[torn",
        line(9, "way_fired", way="b", trigger="file", token_position="5000"),
        line(9, "way_fired", way="off", discarded={"filter": "toggle"}),
        line(10, "from_the_future"),
    ]
    home.state.mkdir(parents=True)
    (home.state / "events.jsonl").write_text("\n".join(lines))
    frames = json.loads(home.hookclient("replay", "--json"))["frames"]
    assert [(f["elapsed_secs"], f["token_position_k"]) for f in frames] == [(0, 1), (9, 5)]
    assert [(w["id"], w["is_new"]) for w in frames[1]["active_ways"]] == [("a", False), ("b", True)]
    assert "2 fires of 2 ways" in home.hookclient("replay")


def test_nothing_to_replay(home):
    assert "no session is recorded yet" in home.run("hookclient", "replay", expect=1).stderr
    answer = home.hookclient("replay", "--session", "nope", "--json", expect=1)
    assert json.loads(answer) == {"error": "no recorded session starts with nope"}
    assert not home.state.exists()


def test_send_prints_what_claude_would_get(warm):
    assert "COMMIT-GUIDANCE" in warm.hookclient("send", "write the commit message")
    assert "Nothing fired" in warm.hookclient("send", "what is the capital of Peru")


def test_one_way_with_its_cost_and_every_call(direct):
    direct.indexed().edit("a.py")
    for name in "abcd":
        direct.bash(f"ls {name}")
    direct.prompt("write the commit message")
    asked = "replay", "--session", direct.stored().id
    assert "(4 tool calls that brought nothing)" in hookclient(*asked)
    assert "ls c" in hookclient(*asked, "--matched")
    narrowed = json.loads(hookclient(*asked, "--way", "pyth", "--json"))
    ((line,),) = (turn["lines"] for turn in narrowed["turns"])
    assert (line["verb"], line["way"], line["cooldown"]) == ("fired", "python", 30_000)
    assert line["tokens"] == int(direct.events(way="python")[0]["tokens"]) > 10
    assert narrowed["summary"]["total_fires"] == 1

    (listed,) = json.loads(hookclient("replay", "--list", "--project", direct.project, "--json"))[
        "sessions"
    ]
    assert (listed["turns"], listed["fires"], listed["live"]) == (6, 2, True)
    assert listed["first_prompt"] == "write the commit message"


def test_follow_shows_each_turn_once_and_moves_to_a_new_session(warm, direct):
    direct.edit("a.py")
    command = [BIN / "hookclient", "replay", "--follow", "--json", "--project", direct.project]
    with subprocess.Popen(command, env=warm.env, stdout=subprocess.PIPE) as following:
        try:
            turns = map(json.loads, following.stdout)
            assert next(turns)["text"] == "a.py"
            direct.edit("b.py")
            assert next(turns)["lines"][0]["verb"] == "held"
            direct.id += "-next"
            direct.edit("c.py")
            assert next(turns)["session"] == direct.id
        finally:
            following.terminate()


def test_damage_is_skipped_and_counted(home, monkeypatch):
    def line(event="way_fired", **fields):
        about = {"ts": "2026-10-03T03:52:00Z", "event": event, "session": "old", "project": "/p"}
        return json.dumps(about | fields).encode() + b"\r\n"

    monkeypatch.setenv("HOME", str(home.path))
    home.state.mkdir(parents=True)
    archive = gzip.compress(b"\xef\xbb\xbf" + line(way="a")) + gzip.compress(line(way="b") * 9)[:20]
    (home.state / "events-2026-10-03.jsonl.gz").write_bytes(archive)
    live = [
        line("way_judged", way="c", verdict="block", p_yes=0.1, threshold="0.3"),
        line("from_the_future"),
        b"\xff\x00 torn\n",
        line(way="d", token_position=None, fire_score="nan"),
        line(way="e")[:-9],
    ]
    (home.state / "events.jsonl").write_bytes(b"".join(live))
    for _ in ("from the files", "from the catalog of archives"):
        text = hookclient("replay")
        assert "2 fires of 2 ways" in text
        assert "blocked   c  the judge gave 0.10, needed 0.30" in text
        assert "skipped: 2 torn lines, 1 unknown event, 1 damaged file" in text
    (frame,) = json.loads(hookclient("replay", "--json", "--matched"))["frames"]
    assert [way["outcome"] for way in frame["active_ways"]] == ["injected", "injected", "blocked"]
