"""One run of many sessions through every fault, and what must hold of it afterwards."""

import json
import os
import re
import sqlite3
import statistics
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from types import SimpleNamespace

import pytest
from pydantic import TypeAdapter

from tests.stress import rules
from tests.stress.faults import NEWER, Faults
from tests.stress.traffic import SESSIONS, Traffic
from tests.support.home import Home, eventually, guidance
from waysd.engine.state import AgentState
from waysd.record import log

pytestmark = pytest.mark.timeout(3600)

FRAMES = int(os.environ.get("WAYS_TEST_FRAMES") or 20_000)
# A hook's timer starts once its interpreter has, and a hook that gives up imports what a rescue
# needs. Together that is the work of about four bare starts.
BARE_STARTS_ALLOWED = 6
# Cooldowns are stored just after the reply, so a kill loses only those of a session's last calls.
CALLS_AT_RISK = 10
EXPECTED_NOTES = re.compile(
    r"no answer before the deadline|stdin never closed|the daemon did not start"
    r"|ConnectionResetError|BrokenPipeError"
)
# The run breaks ways on purpose, and the user is told.
BROKEN_WAY_NOTICE = re.compile(
    r"Ways has left something out:(\n  \S+/stress/w\d+/w\d+\.md:\d+: .*)+"
)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    with Home(tmp_path_factory.mktemp("stress")) as home, pytest.MonkeyPatch.context() as patch:
        patch.setenv("HOME", str(home.path))
        home.configure(rules.SETTINGS)
        for number in range(rules.COUNT):
            rules.write_rule(home.ways, number, 0)
        home.hookclient("install")
        home.start()
        faults = Faults(traffic := Traffic(home))
        with ThreadPoolExecutor(SESSIONS + 3) as pool:
            jobs = [pool.submit(traffic.play, number) for number in range(SESSIONS)]
            chores = traffic.time_bare_starts, faults.watch_daemons, faults.edit_ways
            jobs += map(pool.submit, chores)
            try:
                faults.inflict(FRAMES)
            finally:
                traffic.finished.set()
                for job in jobs:
                    job.result()
        health = eventually(lambda: (found := home.status())["status"] == "ok" and found, 120)
        home.hookclient("stop")
        events = list(log.read_events(skipped=(skipped := log.Skipped())))
        yield SimpleNamespace(
            home=home,
            calls=sorted(traffic.calls, key=lambda call: call.started),
            bare_starts=traffic.bare_starts,
            kills=faults.kills(),
            editions=faults.editions,
            health=health,
            events=events,
            skipped=skipped,
        )


def deliveries(run):
    for call in run.calls:
        for way, edition in rules.delivered_in(guidance(call.printed)):
            yield call, way, edition


def test_the_run_was_what_it_claims_to_be(run):
    by_command = sum(call.by_command for call in run.calls)
    delivered = list(deliveries(run))
    print(
        f"\n{len(run.calls)} frames, {by_command} by the installed command;"
        f" {len(delivered)} ways delivered; {len(run.kills)} kills; {run.editions} edits"
    )
    assert len(run.calls) >= FRAMES
    assert by_command > len(run.calls) / 8
    assert len(run.kills) >= 3
    assert len({call.session for call, _, _ in delivered}) == SESSIONS
    assert len(delivered) > len(run.calls) / 20
    assert any(event.get("reason") == "refire" for event in run.events)
    # Service came back, and with the edits.
    assert run.health["version"] == NEWER
    assert any(call.started > run.kills[-1] and edition for call, _, edition in delivered)


def test_no_hook_fails(run):
    assert [call for call in run.calls if call.complaint] == []
    for call in (call for call in run.calls if call.printed):
        reply = json.loads(call.printed)
        notice = reply.pop("systemMessage", None)
        assert notice is None or BROKEN_WAY_NOTICE.fullmatch(notice), notice
        if notice and not reply:
            continue
        assert list(reply) == ["hookSpecificOutput"]
        assert list(reply["hookSpecificOutput"]) == ["hookEventName", "additionalContext"]
    notes = (run.home.state / "hook.log").read_text().splitlines()
    assert [note for note in notes if not EXPECTED_NOTES.search(note)] == []
    assert not re.search(r'Traceback|  File "', (run.home.state / "daemon.log").read_text())


def test_no_hook_overruns_its_deadline(run):
    """Allowing for how long an interpreter that does nothing took to start at the same time."""

    def allowance(call):
        near = (e - s for s, e in run.bare_starts if s < call.ended + 1 and e > call.started - 1)
        return BARE_STARTS_ALLOWED * max(near, default=0)

    def excess(call):
        return call.ended - call.started - call.deadline

    hooks = [call for call in run.calls if call.by_command]
    late = [call for call in hooks if excess(call) > 0]
    usual = statistics.median(end - start for start, end in run.bare_starts)
    print(
        f"\n{len(late)} hooks passed their deadline, the worst by {max(map(excess, hooks)):.2f} s"
        f" and by {max((excess(c) / allowance(c) for c in late), default=0):.0%} of its allowance;"
        f" a bare start took {usual:.3f} s"
    )
    assert [call for call in late if excess(call) > allowance(call)] == []


def test_no_way_comes_twice_in_a_cooldown_unless_the_daemon_was_killed(run):
    def just_before_a_kill(earlier, later):
        own = [call.started for call in run.calls if call.session == earlier.session]
        return any(
            earlier.started < kill < later.ended
            and sum(earlier.started < started < kill for started in own) <= CALLS_AT_RISK
            for kill in run.kills
        )

    last, repeats = {}, []
    for call, way, edition in deliveries(run):
        earlier = last.get(key := (call.session, way, edition))
        if earlier and call.position - earlier.position <= rules.COOLDOWN:
            repeats.append((way, earlier, call))
        last[key] = call
    print(f"\n{len(repeats)} repeats inside a cooldown")
    assert [repeat for repeat in repeats if not just_before_a_kill(*repeat[1:])] == []


def test_every_delivered_way_is_in_the_log(run):
    taken_back = {(e["frame"], e["way"]) for e in run.events if e.get("reason") == "deadline"}
    logged = {
        (event["session"], int(event["token_position"]), event["way"])
        for event in run.events
        if event["event"] in ("way_fired", "way_redisclosed")
        and (event["frame"], event["way"]) not in taken_back
    }
    assert {
        (call.session, call.position, way) for call, way, _ in deliveries(run)
    } - logged == set()
    assert run.skipped.torn_lines <= len(run.kills)


def test_the_store_opens_whole(run):
    assert list(run.home.state.glob("*.damaged-*")) == []
    with closing(sqlite3.connect(run.home.state / "store.sqlite3")) as db:
        assert db.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        states = [state for (state,) in db.execute("SELECT state FROM agents")]
        frames = db.execute("SELECT session, detail FROM frames").fetchall()
    assert [TypeAdapter(AgentState).validate_json(s).is_known for s in states] == [True] * SESSIONS

    stored, lost = {(s, json.loads(d).get("position")) for s, d in frames}, defaultdict(set)
    for call, _, _ in deliveries(run):
        if (call.session, call.position) not in stored:
            lost[call.session].add(call.position)
    assert all(len(calls) <= CALLS_AT_RISK * len(run.kills) for calls in lost.values())
    assert sum(map(len, lost.values())) <= 2 * SESSIONS * len(run.kills)
    replayed = run.home.hookclient("replay", "--session", run.calls[0].session, "--json")
    assert json.loads(replayed)["summary"]["total_fires"] > 0
