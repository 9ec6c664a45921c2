"""The Perl front says what Python would, and hands over without losing or repeating a frame."""

import json
import os
import shlex
import subprocess
import sys
import time

import pytest

from hookclient import __version__
from tests.support.fake_daemon import fake_daemon, reply
from tests.support.home import write_file
from tests.support.releases import other_release
from waysd.hosts.claude.entries import PERL, hook_command

pytestmark = pytest.mark.skipif(not os.path.exists(PERL), reason=f"there is no {PERL}")

PERL_ALONE = hook_command(20).replace(sys.executable, "/no/such/python")
PYTHON_ALONE = hook_command(20).replace(PERL, "/no/such/perl")
PAYLOAD, ANSWER = '{"prompt": "naïve 😀\r\n"}'.encode(), '{"said": "é 😀\r\n"}'


def answering(*replies):
    left = iter(replies)
    return lambda connection, _: connection.sendall(next(left))


def asking(header):
    return f"HTTP/1.1 428 X\r\nx-ways-version: {__version__}\r\n{header}: 1\r\n\r\n".encode()


def parts(request):
    head, _, body = request.partition(b"\r\n\r\n")
    return dict(line.split(b": ", 1) for line in head.split(b"\r\n")[1:]), body


@pytest.mark.parametrize(
    ("options", "variables"),
    [
        ("", {}),
        ("", {"CLAUDE_PROJECT_DIR": "/a b/é", "CLAUDE_CONFIG_DIR": "/c", "WAYS_PLUGIN": "1"}),
        ("", {"CLAUDE_PROJECT_DIR": "/a\nX-Ways-Host: b", "WAYS_OFF": "0"}),
        ("", {"CLAUDE_CODE_DISABLE_1M_CONTEXT": " True", "CLAUDE_CONFIG_DIR": ""}),
        ("", {"CLAUDE_CODE_DISABLE_1M_CONTEXT": "1", "CLAUDE_CONTEXT_WINDOW": "5000"}),
        ("", {"CLAUDE_CODE_EXPERIMENTAL_AGENT_TEAMS": "on", "XDG_STATE_HOME": "relative"}),
        ("", {"CLAUDE_CODE_EXPERIMENTAL_AGENT_TEAMS": "1", "CLAUDE_CODE_ENTRYPOINT": "sdk-py"}),
        (" --host gemini", {"CLAUDE_CODE_DISABLE_1M_CONTEXT": "1", "GEMINI_SESSION_ID": "s"}),
        (" --host copilot --event agentStop", {"COPILOT_CLI": "1", "COPILOT_HOME": "/h"}),
    ],
)
def test_both_clients_send_the_same(home, options, variables):
    with fake_daemon(home, answering(*[reply(ANSWER.encode(), __version__)] * 2)) as requests:
        for command in PERL_ALONE, PYTHON_ALONE:
            command = command.replace("--deadline 20", f"--deadline 20{options}")
            assert home.hook(PAYLOAD, command, **variables) == ANSWER
    perls, pythons = map(parts, requests)
    assert perls[0].pop(b"X-Seconds-Left") == b"19.85"
    for headers, _ in perls, pythons:
        assert 0 < float(headers.pop(b"X-Deadline")) - time.time() < 21
        assert headers.pop(b"X-Hook-Process").isdigit()
    assert perls == pythons


@pytest.mark.parametrize(
    "variables",
    [
        {"PERL5OPT": "-Mtheirs", "PERL5LIB": "lib", "PERLLIB": "lib"},
        {"PERL5OPT": "-d -W", "PERL5DB": "BEGIN { print 'theirs' }"},
        {"PERL_UNICODE": "SDA"},
        {"PERL_UNICODE": "", "PERLIO": ":utf8:crlf"},
        {"LC_ALL": "xx_XX.UTF-8", "LANG": "nonsense"},
        {"PERL_HASH_SEED_DEBUG": "1", "PERL_SIGNALS": "unsafe"},
        {"PATH": "bin:."},
    ],
    ids=" ".join,
)
def test_the_sessions_own_perl_settings_change_nothing(home, variables):
    write_file(home.path / "lib/theirs.pm", "print 'theirs'; 1")
    write_file(home.path / "bin/perl", "#!/bin/sh\necho theirs\n", executable=True)
    newer = reply(ANSWER.encode())  # which Perl leaves to Python
    with fake_daemon(home, answering(reply(ANSWER.encode(), __version__), newer)) as requests:
        for command in PERL_ALONE, hook_command(20):
            done = subprocess.run(
                command.replace("--deadline", "--host codex --deadline"),
                shell=True,
                input=PAYLOAD,
                env=home.env | variables,
                cwd=home.path,
                capture_output=True,
            )
            assert (done.stdout.decode(), done.stderr) == (ANSWER, b"")
    assert [parts(request)[1] for request in requests] == [PAYLOAD] * 2


@pytest.mark.parametrize("variable", ["PERL_UNICODE", "PERL_SIGNALS"])
def test_python_serves_if_perl_refuses_to_start(home, variable):
    with fake_daemon(home, answering(reply(ANSWER.encode(), __version__))) as requests:
        assert home.hook(PAYLOAD, **{variable: "nonsense"}) == ANSWER
    assert [parts(request)[1] for request in requests] == [PAYLOAD]


def test_any_installations_path_serves_and_is_handed_over(home):
    place = home.path / "zoë's 工具 $HOME"
    other_release(place, __version__)
    home.run(place / "bin/python", "-m", "hookclient", "install")
    command = home.installed_commands()["UserPromptSubmit"].replace("deadline 3", "deadline 20")
    alone = command.replace(shlex.quote(f"{place}/bin/python"), "/no/such/python")
    assert alone != command
    replies = reply(ANSWER.encode(), __version__), reply(ANSWER.encode())
    with fake_daemon(home, answering(*replies)):
        for each in alone, command:
            assert home.hook(PAYLOAD, each, PERL_UNICODE="SDA", LC_ALL="C") == ANSWER


@pytest.mark.parametrize("python", ["/no/such/python", "/usr/bin/false"])
def test_a_handover_that_nobody_reads_ends(home, python):
    command = hook_command(1).replace(sys.executable, python)
    assert home.hook(b" " * 1_000_000, command) == ""


def test_python_takes_up_the_rounds_where_the_front_left_off(home):
    rounds = asking("x-ways-wait"), asking("x-ways-needs"), reply(ANSWER.encode(), __version__)
    with fake_daemon(home, answering(*rounds)) as requests:
        assert home.hook(PAYLOAD, PERL5OPT="-Mtheirs") == ANSWER
    headers, bodies = zip(*map(parts, requests), strict=True)
    assert [b"X-Can-Wait" in each for each in headers] == [True, False, False]
    assert len({each[b"X-Hook-Process"] for each in headers}) == 1
    assert bodies[:2] == (PAYLOAD, PAYLOAD)
    given = dict(pair.split("=", 1) for pair in bodies[2].decode().split("\0")[:-1])
    assert (home.env | {"PERL5OPT": "-Mtheirs"}).items() <= given.items()


def test_the_time_that_the_front_spent_is_not_given_again(home):
    arrivals = []

    def slowly(connection, stopping):
        arrivals.append(time.time())
        stopping.wait(0.5 * (len(arrivals) == 1))
        connection.sendall(asking("x-ways-wait") if len(arrivals) == 1 else reply(b"{}"))

    with fake_daemon(home, slowly) as requests:
        assert home.hook(PAYLOAD) == "{}"
    assert 20 < float(parts(requests[1])[0][b"X-Deadline"]) - arrivals[0] < 21.1


@pytest.mark.parametrize(
    "said", [b"", b"nonsense", b"HTTP/1.1 500 X\r\ncontent-length: 2\r\n\r\n{}", reply(b"{}")[:-1]]
)
def test_a_frame_that_was_sent_is_not_sent_again(home, said):
    with fake_daemon(home, answering(said)) as requests:
        assert home.hook(PAYLOAD) == ""
    assert len(requests) == 1


def test_a_reply_in_parts_is_printed_whole(home):
    def in_parts(connection, _):
        whole = reply(b"{}", __version__)
        connection.sendall(whole[:5])
        time.sleep(0.1)
        connection.sendall(whole[5:])

    with fake_daemon(home, in_parts):
        assert home.hook(PAYLOAD, PERL_ALONE) == "{}"


def test_switched_off_it_sends_nothing(home):
    with fake_daemon(home, answering()) as requests:
        assert home.hook(b" " * 1_000_000, WAYS_OFF="1") == ""
    assert requests == []


def test_the_real_daemon_needs_no_python_and_no_perl(home):
    home.start()
    for command in PERL_ALONE, PYTHON_ALONE:
        payload = home.session().edit_payload("a.py", padding="x" * 3_000_000)
        assert "PYTHON-GUIDANCE" in home.hook(payload, command)


def test_the_daemon_counts_the_seconds_that_are_left(api, session):
    headers = {"X-Deadline": str(time.time() + 60), "X-Seconds-Left": "0.01"}
    payload = json.dumps(session.edit_payload("a.py"))
    assert api.post("/v1/hook", content=payload, headers=headers).status_code == 204
    assert "PYTHON-GUIDANCE" in session.edit("a.py")
