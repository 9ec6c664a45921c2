"""The reports, on sessions that the real engine produced."""

import csv
import io
import json

import pytest

from tests.support.commands import ways_in
from tests.support.direct import DirectSession, hookclient
from tests.support.home import write_way


class Played(DirectSession):
    def run(self, *arguments):
        return ways_in(self.home, *arguments, "--project", self.project)

    def report(self, *arguments):
        return json.loads(self.run(*arguments, "--json").stdout)


MIGRATE = "add a column to the users table in the database and backfill it"
NEARLY = "[bold]is the git history of this repository tidy?"


@pytest.fixture(scope="module")
def played(warm, api):
    play = Played(warm, api)
    play.configure("near_miss_margin: 0.5\nways: {idle/off: false}\n")
    for name in ("idle/never", "idle/off", "late"):
        write_way(play.ways, name, files=rf"\.{name[-3:]}$")
    play.indexed().reach(10_000)
    play.begin()
    for _ in range(2):
        play.prompt("I am committed to learning the violin this year, any tips on posture?")
    play.prompt(NEARLY)
    assert "MIGRATION" in play.prompt(MIGRATE)
    play.shown = [play.edit("a.py")]
    play.reach(50_000)
    play.shown.append(play.edit("b.py"))
    assert play.edit("x.ate", late=True) == ""
    assert play.events(event="way_fired", way="late")
    play.reach(65_000)
    return play.stored()


def test_stats_count_what_reached_claude(played):
    stats = played.report("tune", "stats")
    assert stats["total_events"] == len(played.events())
    assert stats["by_way"] == {"data/migrations": 1, "python": 1}
    assert (stats["sessions"], stats["redisclosures"], stats["taken_back"]) == (1, 1, 1)
    assert stats["by_model"] == {"claude-sonnet-4-5": {"fires": 2, "redisclosures": 1}}
    assert list(stats["ways_per_invocation"]) == ["file", "prompt"]
    assert sum(stats["decisions"]["turns_per_day"].values()) == 4
    assert stats["decisions"]["outcomes"]["late"] == {"held_deadline": 1}
    assert "1 session, 2 fires, 1 re-disclosure" in played.run("tune", "stats").stdout
    assert [row["way"] for row in played.report("tune", "precision")] == list(stats["by_way"])


def test_tokens_are_those_of_the_text_that_was_given(played):
    rows = {row["way"]: row for row in played.report("tune", "tokens")["ways"]}
    assert set(rows) == {"python", "data/migrations"}
    assert rows["python"]["tokens"] == pytest.approx(len("".join(played.shown)) / 4, abs=2)
    assert sum(row["share"] for row in rows.values()) == pytest.approx(1)


def test_unused_ways_come_with_the_reason(played):
    why = {row["way"]: row["why"] for row in played.report("tune", "unused")["ways"]}
    assert "keyword gated (2)" in why.pop("delivery/commits")
    assert why == {
        "idle/never": "never came close",
        "idle/off": "switched off",
        "late": "held deadline (1)",
    }


def test_near_misses_quote_the_closest_prompt(played):
    rows = {row["way"]: row for row in played.report("tune", "near-misses", "--min", 1)["ways"]}
    logged = played.events(event="way_nearmiss", way="delivery/commits")
    assert rows["delivery/commits"]["near_misses"] == len(logged)
    assert rows["delivery/commits"]["least_margin"] == min(float(e["margin"]) for e in logged)
    assert NEARLY in played.run("tune", "near-misses", "--min", 1).stdout
    assert played.report("tune", "near-misses", "--min", 99)["ways"] == []


def test_vetoed_patterns_come_with_what_they_matched(played):
    (row,) = csv.DictReader(io.StringIO(played.run("tune", "vetoed", "--csv").stdout))
    assert (row["way"], row["vetoes"], row["spans"]) == ("delivery/commits", "2", "commit (2)")


def test_session_ways_shows_how_far_each_cooldown_has_run(played):
    report = played.report("session", "ways", "--sort", "name")
    assert (report["current_tokens_k"], report["context_window_k"]) == (65, 200)
    migrations, python = report["ways"]
    assert (migrations["token_distance_k"], migrations["refire_pct"]) == (55, 100)
    assert migrations["epoch_at_fire"] == 4
    assert migrations["epoch_distance"] == report["current_epoch"] - 4 > 0
    # Shown again at 50k, so it waits twice as long.
    assert (python["token_pos_k"], python["refire_threshold_k"]) == (50, 60)
    printed = played.run("session", "ways").stdout
    assert "ready now" in printed
    assert "24% of 60k" in printed


def test_session_fires_are_those_by_meaning(played):
    (fire,) = played.report("session", "fires")["fires"]
    assert (fire["way"], fire["surface"]) == ("data/migrations", MIGRATE)
    assert played.report("session", "fires", "--max-score", fire["score"] - 0.01)["fires"] == []


def test_list_replay_and_dump_are_those_of_hookclient(played):
    assert [row["session"] for row in played.report("session", "list")["sessions"]] == [played.id]
    (row,) = csv.DictReader(io.StringIO(played.run("session", "list", "--csv").stdout))
    assert (row["session"], row["fires"]) == (played.id, "3")
    theirs = json.loads(played.home.hookclient("replay", "--session", played.id, "--json"))
    assert played.report("session", "replay") == theirs
    assert json.loads(played.run("session", "dump").stdout) == theirs


def test_a_compaction_empties_the_list_of_ways(warm, api):
    play = Played(warm, api)
    play.edit("a.py")
    play.begin("compact")
    play.edit("db/migrations/1.sql")
    play.stored()
    assert [row["id"] for row in play.report("session", "ways")["ways"]] == ["data/migrations"]


def test_reset_reaches_a_running_daemon_and_only_that_session(warm, api):
    play, other = Played(warm, api), Played(warm, api)
    assert play.edit("a.py")
    assert other.edit("a.py")
    play.stored()
    assert "would clear 1 cooldown" in play.run("session", "reset").stdout
    assert play.edit("a.py") == ""
    assert play.report("session", "reset", "--confirm")["cooldowns"] == {play.id: 1}
    assert play.report("session", "ways")["ways"] == []
    assert "PYTHON" in play.edit("a.py")
    assert other.edit("a.py") == ""


def test_reset_needs_no_daemon(home):
    sessions = home.session(), home.session()
    assert all(session.edit("a.py") for session in sessions)
    home.hookclient("stop")
    done = ways_in(home, "session", "reset", "--all", "--confirm")
    assert done.stdout == "Cleared 2 cooldowns in 2 sessions.\n"
    assert all(session.edit("a.py") for session in sessions)


def test_no_way_is_blamed_before_any_session(direct):
    def reasons():
        found = json.loads(hookclient("tune", "unused", "--json", "--project", direct.project))
        return {row["why"] for row in found["ways"]}

    assert reasons() == {"no data"}
    direct.bash("ls")
    direct.stored()
    assert reasons() == {"never came close"}
