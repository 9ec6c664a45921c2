"""What was installed and stored goes on working when the version, Python or place changes."""

import json
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import psutil
import pytest

from tests.packaging.user import ASK, BUNDLED_WAY, PYTHON
from tests.support.home import eventually, guidance, write_file, write_way
from tests.support.resources import CHECKOUT

FIRST_RELEASE = "dc1529b"


def has_ended(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_from_the_first_release(user, wheel, tmp_path):
    archive = tmp_path / "first.tar.gz"
    export = ["git", "archive", "--prefix=waysd/", "-o", archive, FIRST_RELEASE]
    if subprocess.run(export, cwd=CHECKOUT, capture_output=True).returncode:
        pytest.skip(f"needs the repository's history, back to {FIRST_RELEASE}")
    user.make_venv(tmp_path / "venv", archive)
    original = write_file(user.claude_settings, '{"model":   "mine"}').read_bytes()
    user.configure("disabled_domains: [off-limits]\n")
    for way in ("muted", "off-limits", "plain"):
        write_way(user.ways, way, pattern="zebra", pattern_strict="true")
    session = user.session()
    way = write_way(session.ways, "run", pattern="zebra", pattern_strict="true", macro="append")
    write_file(way.with_name("macro.sh"), "#!/bin/sh\necho MACRO-RAN\n", executable=True)
    session.trust("--yes")
    user.hookclient("install")
    assert user.start()["version"] == "0.1.0"
    user.hookclient("mute", "muted")
    assert BUNDLED_WAY in guidance(user.reply(session))
    assert "BODY OF plain" in user.reply(session, "zebra")
    entries, log = user.claude_settings.read_bytes(), eventually(user.events)

    user.uv("pip", "install", "--python", tmp_path / "venv", wheel)
    user.reply()
    eventually(lambda: user.status().get("version") == wheel.name.split("-")[1], 90)
    user.start()
    assert user.claude_settings.read_bytes() == entries
    assert user.is_guided_in_claude_code()
    assert "BODY OF plain" not in user.reply(session, "zebra"), "the cooldown was lost"
    assert BUNDLED_WAY in user.reply(session), "its text has changed, so it starts afresh"
    given = user.reply(user.session(session.project), "zebra")
    assert ("BODY OF plain" in given, "MACRO-RAN" in given) == (True, True)
    assert ("BODY OF muted" in given, "BODY OF off-limits" in given) == (False, False)
    assert user.events()[: len(log)] == log
    assert user.hookclient("replay", "--session", session.id).count(ASK) == 2
    with closing(sqlite3.connect(user.state / "store.sqlite3")) as db:
        assert db.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
    [renewal] = user.faults()
    assert renewal.endswith("run `hookclient install`")

    user.hookclient("install")
    assert user.faults() == []
    assert len(json.loads(user.claude_settings.read_text())["hooks"]["Stop"]) == 1
    user.hookclient("uninstall")
    assert user.claude_settings.read_bytes() == original


@pytest.mark.parametrize("installer", ["uv", "pipx"])
def test_to_another_python(user, wheel, newest_python, installer):
    if Path(newest_python).resolve() == Path(PYTHON):
        pytest.skip("the tests run on the newest Python already")
    if installer == "uv":
        user.uv("tool", "install", "--python", PYTHON, wheel)
    else:
        user.pipx("install", "--backend", "uv", "--python", PYTHON, wheel)
    user.hookclient("install")
    pid = user.start()["pid"]

    if installer == "uv":
        user.uv("tool", "upgrade", "--python", newest_python, "waysd")
    else:
        user.pipx("reinstall", "--python", newest_python, "waysd")
    eventually(lambda: has_ended(pid))  # it has lost its files
    eventually(user.is_guided, 90)
    assert user.daemons_python() != Path(PYTHON)
    user.start()
    assert user.is_guided_in_claude_code()
    assert user.faults() == []


def test_a_moved_checkout_harms_nothing_and_is_mended(user, repository, tmp_path):
    user.make_venv(repository.path / ".venv", "-e", repository.path)
    user.hookclient("install", "--link")
    pid = user.start()["pid"]

    moved = repository.path.rename(tmp_path / "moved")
    assert user.reply() == ""
    eventually(lambda: has_ended(pid))
    (moved / ".venv").rename(tmp_path / "deleted")
    user.make_venv(moved / ".venv", "-e", moved)
    assert "run `hookclient install`" in next(f for f in user.faults() if "was moved" in f)

    user.hookclient("install", "--link")
    user.bin = user.path / ".local/bin"
    user.start()
    assert user.is_guided()
    assert user.faults() == []
