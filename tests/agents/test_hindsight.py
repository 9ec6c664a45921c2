"""Replay, `why`, `audit` and `doctor`, on sessions and transcripts that the real agents made."""

from collections import Counter

import pytest

from tests.agents.clients import COPILOT

SENT = {"fired", "refreshed", "stopped", "continued"}


def sent(replay):
    """Which call first finds a compaction depends on when the agent saves its transcript."""
    return Counter(
        (None if line["way"] == "welcome" else turn["label"], line["way"])
        for turn in replay["turns"]
        for line in turn["lines"]
        if line["verb"] in SENT
    )


@pytest.fixture(scope="session")
def replayed(played):
    return played.ask("replay", "--session", played.id)


def test_replay_shows_what_arrived(played, replayed):
    assert Counter(way for _, way in sent(replayed).elements()) == played.arrivals()
    assert [turn["label"] for turn in replayed["turns"]].count("prompt") == 1


def test_the_transcript_alone_decides_alike(played, replayed):
    (transcript,) = played.home.path.glob(played.client.transcripts)
    # A transcript is judged at each turn's last end, by which the obligation was met.
    expected = sent(replayed) - Counter([("stop", "lint-last")])
    assert sent(played.ask("replay", "--transcript", transcript)) == expected


def test_what_if_finds_no_difference_with_nothing_edited(played):
    printed = played.home.hookclient(
        "replay", "--session", played.id, "--against", played.project, cwd=played.project
    )
    assert "No difference in" in printed


@pytest.mark.parametrize(
    ("way", "cause"),
    [("prompt", "fired"), ("written", "fired"), ("careful", "stopped"), ("lint-last", "continued")],
)
def test_why_finds_the_text_in_the_transcript(played, way, cause):
    found = played.ask("why", way, "--session", played.id)
    assert found["cause"] == cause
    # Copilot's transcript leaves out what a hook adds before a call.
    is_kept = (played.client, way) != (COPILOT, "written")
    expected = "arrived" if is_kept else "arrival_unknown"
    assert expected in [finding["cause"] for finding in found["findings"]]


def test_audit_finds_the_session_and_each_breach(played):
    report = played.ask("audit", "--session", played.id, "--latest", 0)
    assert (report["sessions"], report["recorded_sessions"], report["unread"]) == (1, 1, [])
    rules = {rule["way"]: rule for rule in report["rules"]}
    for way, breaches in {"no-print": 1, "check-first": 1, "lint-last": 0}.items():
        after = rules[way]["after_speaking"]
        assert rules[way]["breaches"] == breaches, way
        assert (after["spoke"], after["put_right"]) == (1, 1), way


def test_doctor_finds_no_error_and_names_the_host(played):
    report = played.ask("doctor")
    assert report["ok"]
    assert any(played.client.name in each["message"].lower() for each in report["findings"])
