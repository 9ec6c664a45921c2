"""What is counted as fired has really arrived."""

import json
import os
import signal
import socket
import time

import pytest

from tests.support.home import eventually, write_way


def units(text):
    return len(text.encode("utf-16-le")) // 2


def test_ways_that_do_not_fit_come_with_the_next_match(session):
    for name in "abc":
        write_way(session.ways, name, name.upper() * 4000, files=r"\.big$")
    first = session.edit("x.big")
    assert [name * 4000 in first for name in "ABC"] == [True, True, False]
    assert session.events(way="c")[0]["reason"] == "context_cap"
    assert session.edit("x.big").endswith("C" * 4000)
    assert session.edit("x.big") == ""


def test_the_budget_counts_utf16_units_and_lets_a_smaller_way_through(session):
    write_way(session.ways, "a", "😀" * 2500, files=r"\.big$")
    write_way(session.ways, "b", "😎" * 2500, files=r"\.big$")
    write_way(session.ways, "c", files=r"\.big$")
    found = session.edit("x.big")
    assert ("😀" in found, "😎" in found, "BODY OF c" in found) == (True, False, True)


def test_an_oversized_way_gives_a_marked_excerpt_and_its_path(session):
    path = write_way(session.ways, "long", "A line of advice 😀.\n" * 600, files=r"\.big$")
    found = session.edit("x.big")
    assert 5_000 < units(found) <= 10_000
    assert found.endswith(f"😀.\n\n[Excerpt: this way is too long to show whole. Read {path}]")


def test_each_way_is_labelled_with_its_id_and_root(session):
    write_way(session.ways, "team/style", files=r"\.py$")
    found = session.edit("a.py")
    assert 'Guidance "team/style", from this project\'s ways:\nBODY OF team/style.' in found
    assert 'Guidance "python", from the user\'s own ways:\nPYTHON-GUIDANCE' in found


@pytest.mark.parametrize("deadline", [1, 0.5])  # Perl takes whole seconds, and Python the rest
def test_after_a_client_timeout_the_way_fires_again(home, deadline):
    pid, session = home.start()["pid"], home.session()
    (home.state / "run/rescue").touch()
    os.kill(pid, signal.SIGSTOP)
    assert home.hook(session.edit_payload("a.py"), deadline=deadline) == ""
    os.kill(pid, signal.SIGCONT)
    eventually(lambda: session.events(reason="deadline") or home.status()["ignored_payloads"])
    assert "PYTHON-GUIDANCE" in session.edit("a.py")
    replayed = home.hookclient("replay", "--session", session.id)
    assert "unanswered" in replayed
    assert "1 fire of 1 way" in replayed


def test_a_late_reply_is_withheld_and_its_cooldown_released(warm, api, session):
    late = {"X-Deadline": str(time.time() - 1)}
    assert api.post("/v1/hook", json=session.edit_payload("a.py"), headers=late).status_code == 204
    assert [event.get("reason") for event in session.events()] == [None, "deadline"]
    assert "PYTHON-GUIDANCE" in session.edit("a.py")
    assert session.events(event="way_fired")[-1]["refire_n"] == "1"
    summary = json.loads(warm.hookclient("replay", "--session", session.id, "--json"))["summary"]
    assert summary["total_fires"] == 1


def test_a_hook_that_hangs_up_spends_no_cooldown(warm, api, session):
    def hang_ups():
        ignored = api.get("/health").json()["ignored_payloads"]
        return sum(ignored.values()) + len(session.events(reason="deadline"))

    before = hang_ups()
    body = json.dumps(session.payload("UserPromptSubmit", prompt="write the commit message"))
    with socket.socket(socket.AF_UNIX) as connection:
        connection.connect(warm.socket())
        head = f"POST /v1/hook HTTP/1.1\r\nHost: x\r\nContent-Length: {len(body)}\r\n\r\n"
        connection.sendall((head + body).encode())
    eventually(lambda: hang_ups() > before)
    assert "COMMIT-GUIDANCE" in session.prompt("write the commit message")
