"""One daemon, which comes back unaided."""

import os
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil

from tests.support.home import BIN, eventually, guidance


def test_twenty_cold_clients_leave_one_daemon(home):
    sessions = [home.session() for _ in range(20)]
    with ThreadPoolExecutor(20) as pool:
        replies = list(pool.map(lambda session: session.edit("a.py"), sessions))
    assert all("PYTHON-GUIDANCE" in text for text in replies)
    assert home.daemons_started() == [str(home.status()["pid"])]


def test_service_returns_after_a_kill_and_after_a_freeze(home):
    first = home.start()["pid"]
    os.kill(first, signal.SIGKILL)
    eventually(lambda: home.status()["status"] == "stopped")
    assert "PYTHON-GUIDANCE" in home.session().edit("a.py")

    second = home.status()["pid"]
    os.kill(second, signal.SIGSTOP)
    assert home.hook(home.session().edit_payload("a.py"), deadline=1) == ""
    eventually(lambda: guidance(home.hook(home.session().edit_payload("a.py"), deadline=1)), 60)
    assert len({first, second, home.status()["pid"]}) == 3


def test_one_slow_call_does_not_replace_the_daemon(home):
    pid = home.start()["pid"]
    os.kill(pid, signal.SIGSTOP)
    home.hook(home.session().edit_payload("a.py"), deadline=0.5)
    os.kill(pid, signal.SIGCONT)
    assert (home.state / "run/rescue").exists()

    def rescuer_has_gone():
        ours = (p for p in psutil.process_iter(["cmdline", "environ"]) if p.info["environ"])
        return not any(
            p.pid != pid and p.info["environ"].get("HOME") == str(home.path) for p in ours
        )

    eventually(rescuer_has_gone)
    assert home.status()["pid"] == pid


def test_stop_never_signals_on_a_files_word(home):
    home.start()
    with subprocess.Popen(["sleep", "60"]) as bystander:
        for _ in range(2):  # with a daemon, then with none
            (home.state / "run/daemon.lock").write_text(f"{bystander.pid}\n")
            home.hookclient("stop")
            assert home.status()["status"] == "stopped"
        assert bystander.poll() is None
        bystander.kill()


def test_the_first_prompt_after_a_cold_start_gets_guidance_or_a_reason(home):
    home.hookclient("install")
    session = home.session()
    payload = session.payload("UserPromptSubmit", prompt="write the commit message")
    printed = home.hook(payload, home.installed_commands()["UserPromptSubmit"])
    if "COMMIT-GUIDANCE" not in guidance(printed):
        assert session.id in (home.state / "hook.log").read_text()


def test_failed_starts_back_off(home):
    socket = Path(home.socket())
    socket.parent.mkdir(mode=0o700, parents=True)
    socket.mkdir()  # the daemon cannot bind here

    def failures():
        return (home.state / "daemon.log").read_text().count("the daemon cannot start")

    (home.state / "run").mkdir(mode=0o700, parents=True, exist_ok=True)
    attempts = home.state / "run/starting"
    attempts.write_bytes(b"\0" * 4)  # five attempts so far: the next waits 80 s
    for _ in range(2):
        os.utime(attempts, (0, 0))
        for _ in range(3):
            os.utime(attempts, (attempts.stat().st_mtime - 3,) * 2)
            assert home.session().edit("a.py") == ""
    assert failures() == 2
    assert "cannot start" in home.run("hookclient", "start", expect=1).stderr
    socket.rmdir()
    assert home.start()["status"] == "ok"


def test_only_a_daemon_that_a_hook_started_exits_when_idle(home):
    def serve(stay):
        code = (
            "from waysd.server import lifecycle, runner;"
            f"runner.IDLE_SECONDS, runner._CHORE_SECONDS = 0.2, 0.05; lifecycle.serve(stay={stay})"
        )
        return subprocess.Popen([BIN / "python", "-c", code], env=home.env, stderr=subprocess.PIPE)

    with serve(stay=False) as daemon:
        assert b"exiting: idle" in daemon.communicate(timeout=60)[1]
    with serve(stay=True) as daemon:
        eventually(lambda: home.status()["status"] == "ok")
        subprocess.run(["sleep", "1"])
        os.unlink(home.socket())  # the other reason to exit
        assert b"exiting: the socket was removed" in daemon.communicate(timeout=60)[1]


def test_serve_refuses_to_run_beside_a_daemon(warm):
    assert "running already" in warm.run("ways", "serve", expect=1).stderr


def test_serve_takes_over_from_a_hooks_daemon_and_keeps_its_place(home):
    assert "PYTHON-GUIDANCE" in home.session().edit("a.py")
    with subprocess.Popen([BIN / "ways", "serve"], env=home.env, stderr=subprocess.DEVNULL) as unit:

        def is_the_units():
            home.session().edit("a.py")
            assert unit.poll() is None
            return home.status().get("pid") == unit.pid

        try:
            eventually(is_the_units)
            assert "running already" in home.run("ways", "serve", expect=1).stderr
            assert "PYTHON-GUIDANCE" in home.session().edit("a.py")
            assert is_the_units()
        finally:
            unit.terminate()
