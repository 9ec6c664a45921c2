"""`hookclient doctor`."""

import json
import sqlite3
import sys
from contextlib import closing

import pytest

from hookclient import __version__
from hookclient.recovery import note
from tests.support.home import write_file, write_way
from tests.support.resources import CHECKOUT
from waysd.hosts.claude.entries import our_hooks
from waysd.setup.doctor import daemon, hooks, probe, record


def doctor(home, *options, expect=0, **variables):
    printed = home.hookclient("doctor", "--json", *options, expect=expect, **variables)
    findings = json.loads(printed)["findings"]
    assert all(found["remedy"] for found in findings if found["level"] in ("warning", "error"))
    return findings


def said(findings, check, level):
    return " ".join(f["message"] for f in findings if (f["check"], f["level"]) == (check, level))


def test_a_real_frame_goes_through_and_leaves_no_trace(home):
    write_file(home.claude_settings, json.dumps({"hooks": our_hooks()}))
    findings = doctor(home)
    checks = {"hooks", "interpreter", "daemon", "model", "ways", "log", "store", "frame"}
    assert {found["check"] for found in findings} == checks
    assert "brought its guidance" in said(findings, "frame", "ok")
    assert home.events() == []
    with closing(sqlite3.connect(home.state / "store.sqlite3")) as db:
        assert db.execute("SELECT 1 FROM frames UNION SELECT 1 FROM agents").fetchall() == []
    assert "no session is recorded" in home.run("hookclient", "replay", expect=1).stderr

    session = home.session()
    write_way(session.ways, "broken", pattern="(unclosed")
    session.configure("matcher: psychic\nenabled: false\n")
    findings = doctor(home, "--project", session.project, expect=1, WAYS_OFF="1")
    assert "broken.md:2" in said(findings, "ways", "error")
    assert "ways.yaml:1" in said(findings, "settings", "error")
    assert "WAYS_OFF" in said(findings, "settings", "warning")
    assert "enabled: false" in said(findings, "settings", "warning")
    assert said(findings, "frame", "skipped")


def test_with_nothing_installed_it_says_what_to_run(home):
    printed = home.hookclient("doctor", expect=1)
    assert "run `hookclient install`" in printed
    assert "no daemon is running" in printed
    assert not home.state.exists()


@pytest.fixture
def examine(tmp_path, monkeypatch):
    """Of the user's settings and a project's, each an object or raw text."""
    monkeypatch.setenv("HOME", str(tmp_path))

    def run(user, project=None):
        for folder, content in ((tmp_path, user), (tmp_path / "project", project or {})):
            text = content if isinstance(content, str) else json.dumps(content)
            write_file(folder / ".claude/settings.json", text)
        return hooks.examine(hooks.sources(str(tmp_path / "project"), None))

    return run


def ours(old="", new=""):
    return json.loads(json.dumps({"hooks": our_hooks()}).replace(old, new))


UPSTREAM = {"Stop": [{"hooks": [{"type": "command", "command": "~/.claude/hooks/ways/check.sh"}]}]}
OFF = {"disableAllHooks": True}


@pytest.mark.parametrize(
    ("user", "project", "level", "words"),
    [
        (ours(str(CHECKOUT / "hookclient"), "/moved/hookclient"), None, "error", "was moved"),
        (ours(sys.executable, "/gone/python"), None, "error", "/gone/python"),
        (ours(sys.executable, "/bin/sh"), None, "warning", "another installation"),
        (ours(" || true"), None, "warning", "was edited"),
        (ours('"Stop"', '"Other"'), None, "error", "lacks ours for Stop"),
        (ours("Bash|"), None, "warning", "other tools than we do"),
        (ours() | OFF, None, "error", "disableAllHooks"),
        (ours(), OFF, "error", "disableAllHooks"),
        (ours(), ours("--deadline 3", "--deadline 4"), "error", "handled twice"),
        (ours(), {"hooks": UPSTREAM}, "warning", "agent-ways has hooks"),
        (ours(), '{\n"hooks": ', "error", "line 2"),
    ],
)
def test_each_fault_in_the_settings_is_named(examine, user, project, level, words):
    (fault,) = [found for found in examine(user, project)[0] if found.level != "ok"]
    assert (fault.level, words in fault.message, bool(fault.remedy)) == (level, True, True)


def test_identical_copies_and_an_overridden_switch_are_no_fault(examine):
    findings, _ = examine(ours() | OFF, ours() | {"disableAllHooks": False})
    assert {found.level for found in findings} == {"ok"}


def test_a_command_that_came_with_a_project_is_not_run(examine):
    assert probe.command_to_try(examine({}, ours(sys.executable, "./theirs"))[1]) is None
    assert probe.command_to_try(examine({}, ours())[1]).startswith(sys.executable)


def test_a_command_that_fails_is_quoted():
    finding = probe.send("/gone/python || true")
    assert (finding.level, "/gone/python" in finding.message) == ("error", True)


def test_the_daemons_report_is_read_for_its_version_model_and_judge(api):
    parts = ("daemon", "model", "judge")

    def faults(**changes):
        report = api.get("/health").json() | changes
        found = daemon.examine(report | {"ignored_payloads": {}})
        return [(f.check, f.level) for f in found if f.level != "ok" and f.check in parts]

    assert faults(version=__version__) == []
    assert faults(version="0.0.1") == [("daemon", "error")]
    assert faults(version="99.0") == [("daemon", "warning")]
    assert faults(judge={"state": "broken", "reason": "no key"}) == [("judge", "error")]
    missing = {"part": "model", "reason": "it is missing", "remedy": "run `waysd models`"}
    assert faults(reasons=[missing]) == [("model", "error")]


def test_the_record_is_checked_without_a_daemon(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    write_file(tmp_path / "agent-ways/store.sqlite3", "not a database" * 100)
    (tmp_path / "agent-ways/events.jsonl").mkdir()
    write_file(tmp_path / "agent-ways/hook.log", "2001-01-01T00:00:00Z old Stop long ago\n")
    note("no answer before the deadline", b'{"session_id": "abc"}')
    note("no answer before the deadline", b'{"session_id": "doctor-probe-1"}')
    log, store, calls = record.examine()
    assert (log.level, store.level, calls.level) == ("error", "error", "warning")
    assert "not a database" in store.message
    assert calls.message.startswith("1 call ")
