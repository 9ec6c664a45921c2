"""Whatever happens, the hook exits 0 and prints one JSON object or nothing."""

import json
import subprocess
import sys

import pytest

from hookclient.hook import MAX_PAYLOAD_BYTES
from tests.support.resources import CHECKOUT
from waysd.hosts.claude.entries import FRONT, PERL, hook_command

BAD_PAYLOADS = {
    "empty": b"",
    "cut off": b'{"hook_event_name": "UserPro',
    "not an object": b"[1, 2]",
    "binary": bytes(range(256)),
    "deep": b"[" * 100_000,
    "unknown event": b'{"hook_event_name": "Teleport", "session_id": "s"}',
    "no session": b'{"hook_event_name": "UserPromptSubmit", "prompt": "commit this"}',
    "wrong types": b'{"hook_event_name": "PreToolUse", "session_id": "s", "tool_name": "Bash",'
    b' "tool_input": 7, "cwd": [], "context_window": "x", "transcript_path": {}}',
}


@pytest.mark.parametrize("name", BAD_PAYLOADS)
def test_bad_payloads_print_nothing_and_harm_nothing(warm, session, name):
    assert warm.hook(BAD_PAYLOADS[name]) == ""
    assert "PYTHON-GUIDANCE" in session.edit("a.py")


def test_a_malformed_payload_is_counted_with_its_cause(api):
    response = api.post("/v1/hook", content=b"{")
    assert (response.status_code, response.content) == (204, b"")
    ignored = api.get("/health").json()["ignored_payloads"]
    assert ignored["the payload is not valid JSON"] >= 1
    assert not any("internal" in cause for cause in ignored)


def test_a_huge_payload_is_dropped_with_a_reason(warm, session):
    assert session.prompt("commit " + "x" * MAX_PAYLOAD_BYTES) == ""
    assert "the payload is over" in (warm.state / "hook.log").read_text()


def test_the_installed_commands_exit_zero_in_every_case(home):
    home.hookclient("install")
    payload = home.session().payload("UserPromptSubmit", prompt="hello")
    for command in set(home.installed_commands().values()):
        removed = command.replace("run_hook.py", "gone/run_hook.py")
        no_python = command.replace(sys.executable, "/no/such/python")
        unknown_flag = command.replace("--deadline", "--what --deadline nonsense")
        no_perl = command.replace(PERL, "/no/such/perl")
        no_front = command.replace(FRONT, f"gone/{FRONT}")
        # The first finds no daemon.
        for variant in (command, removed, no_python, unknown_flag, no_perl, no_front):
            for stdin in (payload, b"", b"{", BAD_PAYLOADS["unknown event"]):
                assert home.hook(stdin, variant) == ""


def test_hookclient_hook_needs_no_shell_guard(warm, session):
    stdin = json.dumps(session.edit_payload("a.py"))
    assert "PYTHON-GUIDANCE" in warm.hookclient("hook", "--no-such-flag", stdin=stdin)
    assert warm.hookclient("hook", stdin="not json") == ""


def test_an_unusable_state_directory_is_survived(home):
    home.state.parent.mkdir(parents=True)
    home.state.write_text("a file in the way")
    assert home.session().edit("a.py") == ""
    home.state.unlink()


def test_the_reply_holds_context_and_no_permission_decision(warm, session):
    reply = json.loads(warm.hook(session.edit_payload("a.py")))
    assert list(reply) == ["hookSpecificOutput"]
    assert list(reply["hookSpecificOutput"]) == ["hookEventName", "additionalContext"]
    assert reply["hookSpecificOutput"]["hookEventName"] == "PreToolUse"


def test_the_hook_imports_only_built_in_modules(warm, session):
    def imported(command):
        traced = command.replace(" -I -S ", " -I -S -X importtime ")
        stdin = json.dumps(session.edit_payload("a.py"))
        done = subprocess.run(
            traced, shell=True, input=stdin, env=warm.env, capture_output=True, text=True
        )
        return {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}

    extra = imported(hook_command(20).replace(PERL, "false")) - imported(
        f"{sys.executable} -I -S -c pass"
    )
    assert extra - {"time"} == {
        "_socket",
        *(f"hookclient{module}" for module in ("", ".hook", ".paths", ".wire")),
    }


def test_the_hook_never_imports_the_daemon():
    code = "import sys, hookclient.__main__, hookclient.recovery; print('waysd' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], cwd=CHECKOUT) == b"False\n"
