"""`hookclient doctor`."""

import json
import os
import sqlite3
import sys
from contextlib import closing
from unittest import mock

import pytest

from hookclient import __version__
from hookclient.recovery import note
from tests.support.home import write_file, write_way
from tests.support.resources import CHECKOUT
from waysd.base import daemon_client
from waysd.cli.options import project_or_current
from waysd.hosts.claude import entries
from waysd.hosts.claude.entries import our_hooks
from waysd.setup.doctor import checkup, daemon, hooks, plugin, probe, record, silences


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


def test_an_install_from_before_reads_is_told_to_renew(examine):
    def released(deadline):
        return f"{sys.executable} -I -S {entries.SCRIPT} --deadline {deadline} || true"

    old = entries.hooks_running(lambda _, deadline, skip: released(deadline))
    (fault,) = [found for found in examine({"hooks": old})[0] if found.level != "ok"]
    assert (fault.level, fault.remedy) == ("warning", "run `hookclient install`")
    assert "need renewing" in fault.message


def test_identical_copies_and_an_overridden_switch_are_no_fault(examine):
    findings, _ = examine(ours() | OFF, ours() | {"disableAllHooks": False})
    assert {found.level for found in findings} == {"ok"}


def test_a_command_that_came_with_a_project_is_not_run(examine):
    assert probe.command_to_try(examine({}, ours(sys.executable, "./theirs"))[1]) is None
    assert probe.command_to_try(examine({}, ours())[1]) == entries.hook_command(3)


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


@pytest.fixture
def top(session, in_warm):
    write_file(session.project / ".git/HEAD", "")
    (session.project / "pkg").mkdir()
    return session.project


def warnings_in(folder):
    findings = checkup.run(project_or_current(folder), str(folder), None, None)
    return " ".join(found.message for found in findings if found.level in ("warning", "error"))


def test_a_subfolder_gets_the_tops_local_hooks_but_not_its_shared_ones(top):
    def handlers(folder):
        return hooks.examine(hooks.sources(str(folder), None))[1]

    shared = write_file(top / ".claude/settings.json", json.dumps(ours()))
    assert (bool(handlers(top)), handlers(top / "pkg")) == (True, [])
    for folder in (top, top / "pkg"):
        (found,) = hooks.reach(str(folder), handlers(folder))
        assert "subfolder" in found.message
    shared.with_name("settings.local.json").write_bytes(shared.read_bytes())
    assert handlers(top / "pkg")
    assert not [*hooks.reach(str(top / "pkg"), handlers(top / "pkg"))]


def test_ways_that_are_off_are_named_from_any_folder(top, session):
    write_way(session.ways, "guard", commands="^rm", interrupt="true")
    write_way(session.ways, "spare", pattern="spare")
    session.configure("ways:\n  spare: false\n")
    found = warnings_in(top / "pkg")
    assert "interrupts are off for guard" in found
    assert "spare" not in found, "a choice is named, and is no fault"
    session.trust()
    report = daemon_client.health(str(top))
    found = [each.message for each in silences.of_ways(str(top), report, {"guard"})]
    assert found == ["muted here: guard", "switched off here: spare"]


def test_whoever_is_behind_the_projects_version_is_warned(top, session):
    session.configure('requires: "99.0"')
    assert "needs Ways 99.0" in warnings_in(top / "pkg")
    session.configure(f'requires: "{__version__}"')
    assert "needs Ways" not in warnings_in(top / "pkg")


def test_the_settings_variables_lie_over_the_shells(top, monkeypatch):
    def found():
        environment = hooks.environment(hooks.sources(str(top), None))
        return " ".join(each.message for each in silences.of_environment(environment))

    write_file(top / ".claude/settings.json", '{"env": {"WAYS_OFF": 1, "XDG_STATE_HOME": "/x"}}')
    assert "settings.json sets WAYS_OFF" in found()
    assert "sets XDG_STATE_HOME" in found()
    write_file(top / ".claude/settings.local.json", '{"env": {"WAYS_OFF": "0"}}')
    monkeypatch.setenv("WAYS_OFF", "1")
    assert "WAYS_OFF" not in found()


def test_plugins_are_found_where_the_user_keeps_them_not_where_a_clone_says(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    record = {"plugins": {"ways@waysd": [{"installPath": str(CHECKOUT / "plugin")}]}}
    write_file(tmp_path / "cache/installed_plugins.json", json.dumps(record))
    moved = {"CLAUDE_CODE_PLUGIN_CACHE_DIR": str(tmp_path / "cache")}
    settings = json.dumps({"enabledPlugins": {"ways@waysd": True}, "env": moved})
    places = hooks.sources(str(tmp_path / "project"), None)
    write_file(tmp_path / "project/.claude/settings.json", settings)
    assert hooks.enabled_plugins(places) == []
    with mock.patch.dict(os.environ, moved):
        assert plugin.ours_among(hooks.enabled_plugins(places)) == CHECKOUT / "plugin"
    write_file(tmp_path / ".claude/settings.json", settings)
    assert plugin.ours_among(hooks.enabled_plugins(places)) == CHECKOUT / "plugin"


@pytest.mark.parametrize(
    ("matcher", "count"),
    [("Agent", 1), ("Bash,Task", 1), ("", 1), ("*", 1), ("Ag.*", 1), ("TaskList", 0), ("(", 0)],
)
def test_another_hook_that_may_rewrite_a_subagents_prompt_is_named(tmp_path, matcher, count):
    settings = ours()
    settings["hooks"]["PreToolUse"].append({"matcher": matcher, "hooks": [{"command": "./x"}]})
    file = write_file(tmp_path / "settings.json", json.dumps(settings))
    assert len([*hooks.rivals([file])]) == count
