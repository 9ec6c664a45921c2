"""The runner, with a scripted program in the place of `claude`."""

import json
import os
import signal
import threading

import psutil
import pytest

from tests.support.home import eventually
from tests.support.stand_in import StandIn
from waysd.hosts.claude.call import ClaudeCall
from waysd.hosts.claude.client import ClaudeMissing, Client
from waysd.hosts.claude.reply import Failure, is_locked_out, read_reply
from waysd.testing.runner import Purse, Runner


@pytest.fixture
def claude(tmp_path):
    return StandIn(tmp_path / "bin")


def test_a_plain_call_has_no_tools_and_no_hooks_and_reports_its_cost(claude, capsys, monkeypatch):
    monkeypatch.setenv("CLAUDECODE", "1")
    claude.script({"text": "héllo", "cost": 0.25})
    with Runner(str(claude.path)) as runner:
        runner.announce("Greeting", 1, 0.5)
        reply = runner.call(ClaudeCall("--hi ✓", budget=0.5), "first")
    assert (reply.failure, reply.text, reply.cost, runner.spent) == (None, "héllo", 0.25, 0.25)
    [call] = claude.calls
    options = call["options"]
    assert (call["prompt"], options["--tools"], options["--max-budget-usd"]) == (
        "--hi ✓",
        "",
        "0.5",
    )
    assert json.loads(options["--settings"])["disableAllHooks"] is True
    assert options["--permission-mode"] == "default"
    assert (call["env"]["WAYS_OFF"], "CLAUDECODE" in call["env"]) == ("1", False)
    printed = capsys.readouterr()
    assert printed.out == ""
    for expected in ("up to $0.50 in all", "[1/1] $0.25 so far  first", "Spent $0.25 on 1 call."):
        assert expected in printed.err


@pytest.mark.parametrize(
    ("rule", "failure"),
    [
        ({"fail": "signed-out"}, Failure.SIGNED_OUT),
        ({"fail": "error"}, Failure.ERROR),
        ({"fail": "cut-off"}, Failure.ERROR),
        ({"fail": "empty"}, Failure.EMPTY),
        ({"text": " "}, Failure.EMPTY),
        ({"cost": 2}, Failure.BUDGET),
        ({"fail": "hang"}, Failure.TIMEOUT),
    ],
)
def test_each_failure_has_its_type_and_no_text(claude, rule, failure):
    claude.script(rule)
    reply = Client(str(claude.path)).ask(
        ClaudeCall("hi", timeout=0.3 if "hang" in str(rule) else 60)
    )
    assert (reply.failure, reply.text) == (failure, "")
    assert not any(psutil.pid_exists(call["pid"]) for call in claude.calls)


def test_a_missing_claude_is_named(tmp_path):
    with pytest.raises(ClaudeMissing, match="absent"):
        Runner(str(tmp_path / "absent"))
    assert Client(str(tmp_path / "absent")).ask(ClaudeCall("hi")).failure is Failure.MISSING


def test_lines_of_other_shapes_are_skipped():
    call = {"type": "tool_use", "name": "Skill", "input": {"skill": "kit:s3"}}
    lines = [
        [1],
        {"type": "assistant", "message": "text"},
        {"type": "assistant", "message": {"content": ["x", call | {"input": None}, call]}},
        {"type": "result", "result": "a\u2028b", "total_cost_usd": "free"},
    ]
    stream = "\r\n".join(json.dumps(line, ensure_ascii=False) for line in lines).encode()
    reply = read_reply(b"warning \xff\n" + stream)
    assert (reply.failure, reply.skills, reply.cost) == (None, ("kit:s3",), None)
    assert reply.text == "a\u2028b"


def test_retries_with_a_refused_key_are_signed_out_and_no_timeout():
    retry = b'{"type":"system","subtype":"api_retry","error":"authentication_failed"}'
    assert read_reply(retry, -signal.SIGKILL).failure is Failure.SIGNED_OUT


def test_a_key_that_is_refused_again_and_again_does_not_wait_for_the_timeout(claude):
    claude.script({"fail": "refused-key"})
    reply = Client(str(claude.path)).ask(ClaudeCall("hi", timeout=50))
    assert (reply.failure, reply.seconds < 50) == (Failure.SIGNED_OUT, True)
    assert not is_locked_out(reply.stream.splitlines()[-1])  # a token may only need renewing


@pytest.mark.parametrize(
    ("printed", "status", "failure"),
    [
        ('{"type": "feat"}', 0, None),
        ("If it says\nNot logged in, sign in.", 0, None),
        ("Half an answer", 1, Failure.ERROR),
        ("API Error: 529", 0, Failure.ERROR),
        ("Error: Exceeded USD budget (1)", 0, Failure.ERROR),
        ("Invalid API key · Please run /login", 0, Failure.SIGNED_OUT),
        ('{"type":"assistant","mess', 0, Failure.EMPTY),
        (" ", 0, Failure.EMPTY),
    ],
)
def test_bare_text_is_an_answer_only_where_it_will_do(printed, status, failure):
    reply = read_reply(f"{printed}\n".encode(), status, text_will_do=True)
    assert (reply.failure, reply.text) == (failure, "" if failure else printed)
    assert failure or reply.cost is None
    assert read_reply(printed.encode(), status).failure


def test_signed_out_is_recognised_on_stderr():
    assert read_reply(b"", 1, "warning\nNot logged in\n").failure is Failure.SIGNED_OUT


def test_signed_out_ends_the_run(claude):
    claude.script({"fail": "signed-out"})
    with Runner(str(claude.path)) as runner:
        replies = runner.map(runner.call, [ClaudeCall("hi")] * 3, workers=1)
    assert {reply.failure for reply in replies} == {Failure.SIGNED_OUT}
    assert (len(claude.calls), runner.exit_code(0)) == (1, 1)


def test_parallel_calls_stay_under_the_cap(claude):
    claude.script({"cost": 0.3})
    with Runner(str(claude.path), cap=1.0) as runner:
        replies = runner.map(runner.call, [ClaudeCall("hi", budget=0.4)] * 6, workers=6)
    assert (len(claude.calls), runner.spent) == (3, 0.9)
    assert [reply.failure for reply in replies if reply.cut_short] == [Failure.CAPPED] * 3


def test_a_call_of_unknown_cost_counts_at_its_budget():
    purse = Purse(1.0)
    purse.settle(purse.reserve(0.75), None)
    assert purse.reserve(0.75) == 0.25


def test_an_interrupt_kills_the_children_and_keeps_what_finished(claude):
    claude.script({"when": "slow", "fail": "hang"})

    def interrupt():
        eventually(lambda: len(claude.calls) == 2)
        os.kill(os.getpid(), signal.SIGINT)

    with Runner(str(claude.path)) as runner:
        threading.Thread(target=interrupt).start()
        replies = runner.map(runner.call, map(ClaudeCall, ["quick", "slow", "never"]), workers=1)
    assert [reply.failure for reply in replies] == [None, *[Failure.INTERRUPTED] * 2]
    assert (len(claude.calls), runner.exit_code(0)) == (2, 130)
    assert not psutil.pid_exists(claude.calls[1]["pid"])
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
