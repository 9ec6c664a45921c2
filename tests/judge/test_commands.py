"""`ways judge`, `ways agent cost`, and the settings file."""

import json
from pathlib import Path

import pytest
from typer.testing import CliRunner

from hookclient import paths
from tests.judge.mock import KEY
from tests.support.home import write_file
from waysd.base.errors import UserError
from waysd.base.reading import FileWatch
from waysd.cli.app import app
from waysd.judge import keys
from waysd.judge.question import JudgeError
from waysd.judge.settings import parse_setup, read_setup

pytestmark = pytest.mark.usefixtures("scratch")


def ways(*arguments, expect=0, stdin=None):
    result = CliRunner().invoke(app, arguments, input=stdin, catch_exceptions=False)
    assert result.exit_code == expect, result.output
    return result.output


def test_a_key_alone_switches_nothing_on(scratch):
    assert KEY not in ways("judge", "key", "anthropic", stdin=f"\ufeff{KEY}\r\n")
    path = keys.key_file("anthropic")
    assert (path.read_text(), path.stat().st_mode & 0o777) == (KEY + "\n", 0o600)
    assert read_setup(FileWatch()) is None
    scratch.write_text("gate: {engine: anthropic}")
    assert json.loads(ways("judge", "status", "--json"))["state"] == "off"


def test_switching_on_says_what_leaves_and_where_to(mock):
    said = ways("judge", "on", "ollama", "--url", mock.url, "--model", "small", "--cap", "2")
    for fact in (f"small at {mock.url}", "up to 1,200 characters", "10% of prompts", "$2.00"):
        assert fact in said
    report = json.loads(ways("judge", "status", "--json"))
    assert (report["mode"], report["state"], report["cap"]["usd"]) == ("enforce", "ready", 2)
    assert mock.requests == []


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_on_and_off_change_nothing_else_in_the_file(scratch, mock, line_end):
    text = (
        "# mine\ngate:\n    mode: off  # for now\n    engine: 'ollama'\n    held_sample: 0.10\n\n"
        f"profiles:\n    ollama:\n        # the desk\n        base_url: {mock.url}\n"
        "        model: small\n"
    ).replace("\n", line_end)
    scratch.write_bytes(text.encode())
    ways("judge", "on", "--mode", "shadow")
    assert scratch.read_bytes().decode() == text.replace("off  #", "shadow #")
    ways("judge", "off")
    assert scratch.read_bytes().decode().split() == text.split()


def test_a_file_typed_with_tabs_and_capitals_can_be_switched_off(scratch):
    scratch.write_text("gate:\n\tmode: Shadow\n")
    assert read_setup(FileWatch()).gate.mode == "shadow"
    ways("judge", "off")
    assert read_setup(FileWatch()) is None


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_an_edit_keeps_the_encoding_and_the_layout(scratch, encoding):
    text = "---\r\n# réglages\r\nother:   [ 1,2 ]\r\nlist:\r\n  - a\r\ngate:\r\n  mode: shadow\r\n"
    scratch.write_bytes(text.encode(encoding))
    ways("judge", "off")
    assert scratch.read_bytes() == text.replace("shadow", "off").encode(encoding)


@pytest.mark.parametrize(
    "slip",
    [
        "daily_cap_usd: 0.1",
        "daily-cap-calls: 5",
        "mode: off",
        "profile: {anthropic: {base_url: 'http://localhost'}}",
        "profiles: {antropic: {base_url: 'http://localhost'}}",
        "profiles: {base_url: 'http://localhost'}",
    ],
)
def test_a_cap_or_address_out_of_place_keeps_the_judge_off(scratch, slip):
    scratch.write_text(f"gate: {{mode: enforce}}\n{slip}\n")
    problem = read_setup(FileWatch())
    assert (problem.line, problem.message.endswith("the judge is off")) == (2, True)


def test_a_file_of_comments_keeps_them(scratch, mock):
    scratch.write_text("# nothing yet")
    ways("judge", "on", "openai", "--url", mock.url, "--model", "small")
    assert scratch.read_text().startswith("# nothing yet\nversion: 1\n")


@pytest.mark.parametrize(
    ("text", "arguments", "cause"),
    [
        ("", ["anthropic"], "ways judge key anthropic"),
        ("", ["ollama", "--model", "m", "--url", "ftp://localhost"], "http"),
        ("", ["claude-code", "--claude", "/bin/true", "--mode", "enforce"], "only `mode: shadow`"),
        ("a: 1\ngate: [", [], "agent.yaml:2"),
        ("gate: loud", [], "`gate` must be a map"),
    ],
)
def test_a_judge_that_could_not_work_is_not_switched_on(scratch, text, arguments, cause):
    scratch.write_text(text)
    with pytest.raises(UserError, match=cause):
        ways("judge", "on", *arguments)
    assert scratch.read_text() == text


@pytest.mark.parametrize("arguments", [["on", "nobody"], ["on", "openai"], ["key", KEY]])
def test_misuse_exits_2_and_repeats_no_key(arguments):
    assert KEY not in ways("judge", *arguments, expect=2)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("base_ur: http://localhost", "did you mean `base_url`"),
        (f"base_url: http://me:{KEY}@localhost", "no password"),
        (f"api_key: {KEY}", "unknown setting"),
        ("threshold: 3", "less than or equal to 1"),
    ],
)
def test_one_slip_turns_the_judge_off_and_is_named(scratch, line, cause):
    scratch.write_text(f"gate:\n  mode: enforce\nprofiles:\n  anthropic:\n    {line}\n")
    said = ways("judge", "status", expect=1)
    assert ("agent.yaml:5" in said, cause in said, KEY in said) == (True, True, False)


def test_a_key_is_not_read_for_plain_http_to_another_machine(mock):
    keys.write_key("openai", KEY)
    with pytest.raises(JudgeError, match="plain http"):
        keys.read_key(parse_setup(mock.settings("openai", base_url="http://judge.invalid")))


def test_the_trial_passes_only_a_judge_that_answers_rightly(scratch, mock):
    scratch.write_text(mock.settings("ollama"))
    assert "should have passed commits and blocked backups" in ways("judge", "test", expect=1)
    mock.p_yes = {"backups": 0.1}
    assert json.loads(ways("judge", "test", "--json"))["ok"]
    mock.script = [{"status": 404, "body": {"error": {"message": "no such model"}}}]
    assert "provider_404 (no such model)" in ways("judge", "test", expect=1)


def test_cost_is_added_up_with_unknown_calls_apart():
    def call(ts, session, **fields):
        return json.dumps({"ts": ts, "event": "judge_call", "session": session, **fields}) + "\n"

    write_file(
        Path(paths.event_log()),
        call("2026-09-30T23:59:59Z", "s1", cost_usd="0.25", input_tokens="1000")
        + '{"event": "judge_call", "torn\n'
        + call("2026-10-01T00:00:00Z", "s2", cost_usd="0.5", input_tokens="many")
        + call("2026-10-01T08:00:00Z", "s1", outcome="fallback", cost_source="unknown"),
    )

    def rows(by, *more):
        report = json.loads(ways("agent", "cost", "--by", by, "--json", *more))
        return [(r[by], r["calls"], r["cost_usd"], r["unknown_cost_calls"]) for r in report["rows"]]

    assert rows("day") == [("2026-09-30", 1, 0.25, 0), ("2026-10-01", 2, 0.5, 1)]
    assert rows("month", "--since", "2026-10-01") == [("2026-10", 2, 0.5, 1)]
    assert rows("session") == [("s2", 1, 0.5, 0), ("s1", 2, 0.25, 1)]
    total = ways("judge", "cost").splitlines()[-1].split()
    assert total == ["total", "3", "1", "1,000", "0", "0", "0", "0.7500", "1"]
