"""The reports, on logs in the shape that agent-ways writes, and on damaged ones."""

import csv
import gzip
import io
import json
import time

import pytest

from tests.support.commands import ways_in
from tests.support.sample_ways import sample_home
from waysd.history.reports import stats


@pytest.fixture
def home(tmp_path):
    """No daemon starts here, so none has to be stopped."""
    return sample_home(tmp_path / "home")


def line(event, session="s", second=0, **fields):
    ts = f"2026-01-01T00:{second // 60:02}:{second % 60:02}Z"
    return {"ts": ts, "event": event, "session": session, "project": "/work/app"} | fields


def fire(way, session="s", second=0, **fields):
    return line("way_fired", session, second, way=way, **{"trigger": "keyword"} | fields)


def text_of(lines):
    return "".join((row if isinstance(row, str) else json.dumps(row)) + "\n" for row in lines)


def log(home, *lines):
    home.state.mkdir(parents=True, exist_ok=True)
    (home.state / "events.jsonl").write_text(text_of(lines))


def report(home, *arguments):
    return json.loads(ways_in(home, *arguments, "--json").stdout)


def test_stats_follow_upstreams_definitions(home):
    log(
        home,
        line("session_start"),
        fire("a/one", scope="agent", model="opus"),
        fire("a/two", scope="agent", model="opus", trigger="semantic:embedding:en"),
        fire("a/two", scope="subagent", agent_id="x"),
        fire("b", second=9, scope="agent", trigger="bash"),
        fire("c", second=9, scope="agent", trigger="semantic:bash:en"),
        fire("off", discarded={"filter": "toggle", "toggle": "off", "scope": "user"}),
        line("way_suppressed", second=9, way="b", kind="way", reason="deadline"),
        line("way_redisclosed", second=20, way="b", trigger="bash", model="opus"),
        line("check_fired", check="b", distance="3", anchored="true"),
        line("check_fired", check="b", distance="6", anchored="false"),
        line("way_judged", way="c", verdict="would_block"),
    )
    found = report(home, "tune", "stats", "--global")
    assert list(found["by_way"].items()) == [("a/two", 2), ("a/one", 1), ("b", 1), ("c", 1)]
    assert (found["total_events"], found["way_fires"], found["redisclosures"]) == (12, 5, 1)
    assert found["by_scope"] == {"agent": 4, "subagent": 1}
    assert found["by_model"] == {
        "(unstamped)": {"fires": 3, "redisclosures": 0},
        "opus": {"fires": 2, "redisclosures": 1},
    }
    assert found["by_way_model"]["a/two"] == {"(unstamped)": 1, "opus": 1}
    assert found["ways_per_invocation"] == {
        "prompt": {"invocations": 2, "1": 1, "2": 1, "3": 0, "4+": 0, "max": 2},
        "bash": {"invocations": 1, "1": 0, "2": 1, "3": 0, "4+": 0, "max": 2},
    }
    assert (found["check_fires"], found["check_avg_distance"], found["check_anchored"]) == (
        2,
        4.5,
        1,
    )
    assert (found["discarded"], found["decisions"]["judge"]["would_block"]) == ({"toggle": 1}, 1)


def test_calls_are_counted_whole_while_old_ones_are_let_go(home, monkeypatch):
    monkeypatch.setattr(stats, "_OPEN_INVOCATIONS", 4)
    monkeypatch.setattr(stats, "_OPEN_KINDS", 1)
    log(home, *(fire(way, second=second) for second in range(600) for way in "abcde"))
    calls = report(home, "tune", "stats", "--global")["ways_per_invocation"]["prompt"]
    assert (calls["invocations"], calls["4+"], calls["max"]) == (600, 600, 5)


def test_a_fire_is_taken_back_wherever_it_lies_in_a_long_log(home):
    def late(n):
        about = {"frame": str(n), "way": "a", "reason": "deadline", "kind": "way"}
        return fire("a", frame=str(n)), fire("b", frame=str(n)), line("way_suppressed", **about)

    log(home, *(row for n in range(1500) for row in late(n)))
    found = report(home, "tune", "stats", "--global")
    assert (found["by_way"], found["taken_back"]) == ({"b": 1500}, 1500)


def test_a_fire_is_taken_back_however_much_lies_before_the_notice(home):
    fires = [fire("a", frame=str(n), padding="x" * 1500) for n in range(4000)]
    log(home, *fires, line("way_suppressed", frame="0", way="a", reason="deadline", kind="way"))
    found = report(home, "tune", "stats", "--global")
    assert (found["by_way"], found["taken_back"]) == ({"a": 3999}, 1)


def test_a_project_covers_those_beneath_it_and_days_are_counted_back(home):
    now = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
    old = fire("old", ts="2001-01-01T00:00:00Z")
    log(home, old, fire("under", project="/work/app/web", ts=now), fire("x", project="/work/apple"))
    within = "tune", "stats", "--project", "/work/app"
    assert list(report(home, *within)["by_way"]) == ["old", "under"]
    assert list(report(home, *within, "--days", 1)["by_way"]) == ["under"]
    assert "--global covers every project" in ways_in(home, "tune", "stats").stdout
    ways_in(home, *within, "--global", expect=2)
    ways_in(home, *within, "--json", "--csv", expect=2)


def themed(session, theme, *others):
    """Seven ways of one family, so that one of another is under 15%."""
    own = [fire(f"{theme}/{n}", session) for n in range(7)]
    return [*own, *(fire(way, session, trigger="file") for way in others)]


def test_precision_flags_ways_that_fire_outside_their_class(home):
    log(
        home,
        *(row for n in range(5) for row in themed(f"a{n}", "web", "db/x", "db/x")),
        *themed("own", "db", "db/x"),
        *(row for n in range(5) for row in themed(f"b{n}", f"theme{n}", "style")),
        *themed("rare", "web", "ops/rare"),
        fire("tie/a", "tie"),
        fire("other/b", "tie"),
        fire("never/shown", "own", discarded={"filter": "domain"}),
    )
    found = report(home, "tune", "precision")
    keys = "way", "sessions", "off_class", "spread", "top_off_trigger", "flag"
    assert [tuple(row[key] for key in keys) for row in found[:4]] == [
        ("ops/rare", 1, 1, 1, "file", "low-n"),
        ("style", 5, 5, 5, "file", "cross-cutting"),
        ("db/x", 6, 5, 1, "file", "mis-targeted"),
        ("db/0", 1, 0, 0, "", "low-n"),
    ]
    assert "never/shown" not in [row["way"] for row in found]
    (alone,) = report(home, "tune", "precision", "--way", "db/x", "--flag-threshold", 0.9)
    assert (alone["irrelevance_rate"], alone["flag"]) == (5 / 6, "ok")
    printed = ways_in(home, "tune", "precision").stdout
    assert ("db/x" in printed, "style" in printed, "web/0" in printed) == (True, True, False)


def test_feedback_outweighs_the_judge_and_both_outweigh_the_guess(home):
    def judged(way, verdict, times):
        return [line("way_judged", way=way, verdict=verdict)] * times

    log(
        home,
        *(row for n in range(5) for row in themed(f"s{n}", "web", "db/x")),
        *judged("db/x", "pass", 5),
        *judged("web/0", "would_block", 5),
        *judged("web/1", "block", 5),
        *judged("blocked", "block", 5),
        line("way_judged", way="web/2", verdict="block", reason="ancestor"),
        line("way_feedback", way="web/1", verdict="wrong", frame="f"),
        line("way_feedback", way="web/1", verdict="right", frame="f"),
        line("way_feedback", way="web/3", verdict="wrong"),
        line("way_feedback", way="web/4", verdict="missed"),
    )
    rows = {row["way"]: row for row in report(home, "tune", "precision", "--matched")}
    assert {way: row["verdict"] for way, row in rows.items() if row["verdict"]} == {
        "db/x": "confirmed",
        "web/0": "disputed",
        "web/1": "confirmed",
        "web/3": "disputed",
        "blocked": "disputed",
    }
    assert rows["db/x"]["flag"] == "mis-targeted"
    assert (rows["web/2"]["judged"], rows["web/4"]["feedback_missed"]) == (0, 1)
    printed = ways_in(home, "tune", "precision").stdout
    assert ("web/3" in printed, "db/x" in printed) == (True, False)
    assert "--matched adds 1 way" in printed


def test_a_session_is_read_from_the_log_alone(home):
    semantic = {"trigger": "semantic:embedding:en", "surface": "x"}
    log(
        home,
        fire("gone", token_position="90000", fire_score="0.9", **semantic),
        line("session_start", second=5),
        fire("a", second=6, token_position="20000", fire_score="0.6", **semantic),
        fire("a/b", second=7, token_position="45000", parent="a", tree_depth="1"),
        line("check_fired", second=7, check="a"),
        line("way_judged", second=7, way="c", verdict="block", p_yes="0.1"),
        fire("a", second=8, agent_id="helper", token_position="3000"),
    )
    found = report(home, "session", "ways", "--matched")
    assert (found["current_epoch"], found["current_tokens_k"], found["ways_fired"]) == (2, 45, 3)
    first, child, helpers = sorted(found["ways"], key=lambda row: "agent_id" in row)
    assert (first["epoch_distance"], first["refire_pct"], first["check_fires"]) == (1, 50, 1)
    assert (child["parent"], child["depth"], helpers["agent_id"]) == ("a", 1, "helper")
    assert [block["id"] for block in found["judge_blocks"]] == ["c"]
    assert [row["way"] for row in report(home, "session", "fires")["fires"]] == ["a", "gone"]
    assert len(report(home, "session", "fires", "--limit", 1)["fires"]) == 1


def test_a_fire_with_no_cost_is_priced_from_todays_file(home):
    log(home, fire("python", tokens="100"), fire("python"), fire("removed"))
    python, removed = report(home, "tune", "tokens", "--global")["ways"]
    assert 110 < python["tokens"] < 140
    assert (python["unpriced"], removed["unpriced"], removed["tokens"]) == (1, 1, 0)


HOSTILE = "=cmd|[red]\x1b[2J"
EVERY_REPORT = [
    *(("tune", name, "--global") for name in ("stats", "tokens")),
    *(("tune", name, "--global", "--min", 1) for name in ("near-misses", "vetoed")),
    ("tune", "precision", "--min-sessions", 1, "--flag-threshold", 0),
    ("session", "ways"),
    ("session", "fires"),
]


@pytest.mark.parametrize("command", EVERY_REPORT, ids=lambda command: command[1])
def test_damage_is_counted_and_text_stays_text(home, command):
    odd = {"tokens": "NaN", "margin": "wide", "distance": None, "token_position": "1e999"}
    log(
        home,
        fire(HOSTILE, trigger="semantic", fire_score=0.5, surface=HOSTILE, **odd),
        *(line(name, way=HOSTILE, **odd) for name in ("way_nearmiss", "way_keyword_gated")),
        *(line(name, **odd) for name in ("way_fired", "check_fired", "way_judged")),
        line("from_the_future"),
        json.dumps(fire("torn"))[:-9],
    )
    done = ways_in(home, *command)
    assert "=cmd|[red]\ufffd[2J" in done.stdout
    assert "1 torn line, 1 unknown event" in done.stderr
    cells = [
        c for row in csv.reader(io.StringIO(ways_in(home, *command, "--csv").stdout)) for c in row
    ]
    assert "'=cmd|[red]\ufffd[2J" in cells
    assert not any(cell.startswith("=") for cell in cells)
    assert json.dumps(HOSTILE) in json.dumps(report(home, *command))


def test_archives_are_read_and_no_log_is_no_fault(home):
    assert report(home, "tune", "stats", "--global")["total_events"] == 0
    assert report(home, "tune", "precision") == []
    assert "error" in json.loads(ways_in(home, "session", "ways", "--json", expect=1).stdout)
    log(home, fire("new"))
    (home.state / "events-1.jsonl.gz").write_bytes(gzip.compress(text_of([fire("old")]).encode()))
    assert report(home, "tune", "stats", "--global")["by_way"] == {"new": 1, "old": 1}
    assert ways_in(home, "events-log-path").stdout == f"{home.state}/events.jsonl\n"
