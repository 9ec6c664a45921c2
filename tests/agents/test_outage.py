"""A session of each real agent while the daemon is frozen, and then killed."""

import os
import signal

import pytest

from tests.agents import shop
from tests.agents.clients import CODEX, COPILOT, GEMINI
from tests.agents.rig import START
from tests.agents.steps import Say, Shell, Write
from tests.support.home import eventually


@pytest.mark.parametrize("client", [CODEX, GEMINI, COPILOT], ids=lambda client: client.name)
def test_the_session_goes_on_and_guidance_comes_back(client, tmp_path):
    with shop.home_of(client, tmp_path) as home:
        project = shop.create(home)
        home.hookclient("install", "--host", client.name)
        pid = home.start()["pid"]

        def freeze():
            (home.state / "run/rescue").touch()  # or a hook would soon have it replaced
            os.kill(pid, signal.SIGSTOP)

        def thaw():
            os.kill(pid, signal.SIGCONT)
            eventually(lambda: home.status()["status"] == "ok")

        def kill():
            os.kill(pid, signal.SIGKILL)

        script = {
            "frozen": Shell("echo once >> frozen.log", first=freeze),
            "thawed": Shell("echo deploy", first=thaw),
            "dead": Write("dead.sql", first=kill),
            "restarted": Write("restarted.sql", first=home.start),
            "end": Say(),
        }
        freeze()
        played = shop.play(client, home, project, script)

    assert played.brought(START, "frozen") == []
    assert (project / "frozen.log").read_text() == "once\n"
    assert "command" in played.brought("thawed")
    assert (project / "dead.sql").read_text() == "new\n"
    # The daemon that the hook starts may be in time for that very call.
    assert played.brought("dead", "restarted").count("written") == 1
    assert played.logged_fires() == played.arrivals()
