"""From nothing to guidance in a real session, and on through upgrades, with each installer."""

import os
import re

import pytest

from tests.packaging.user import PYTHON
from tests.support.home import eventually


def with_pip(user, source):
    environment = user.path / "it's a venv"
    if not environment.exists():
        user.tool(PYTHON, "-m", "venv", environment)
    user.bin = environment / "bin"
    user.tool(user.bin / "pip", "install", "--upgrade", source)


def with_pipx(user, source):
    user.pipx("install", "--force", "--backend", "pip", "--python", PYTHON, source)


def with_uv(user, source):
    user.uv("tool", "install", "--python", PYTHON, source)


def assert_upgraded(user, version):
    """The entries are as they were, and the first call has the old daemon replaced."""
    user.reply()
    eventually(lambda: user.reply() and user.status().get("version") == version, 90)
    assert user.is_guided()


@pytest.mark.parametrize(
    ("install", "upgrade"),
    [
        (with_pip, with_pip),
        (with_pipx, lambda user, _: user.pipx("upgrade", "waysd")),
        (with_uv, lambda user, _: user.uv("tool", "upgrade", "waysd")),
    ],
    ids=["pip", "pipx", "uv"],
)
def test_a_wheel_then_a_git_url_then_an_upgrade(user, wheel, repository, install, upgrade):
    install(user, wheel)
    for program in ("hookclient", "waysd", "ways"):
        assert user.run(program, "--version").stdout == wheel.name.split("-")[1] + "\n"
    user.hookclient("install")
    user.start()
    assert user.is_guided_in_claude_code()
    assert user.faults() == []

    version = repository.advance()
    install(user, repository.url)
    assert_upgraded(user, version)
    assert "already" in user.hookclient("install")
    user.start()
    assert user.is_guided_in_claude_code()

    version = repository.advance()
    upgrade(user, repository.url)
    assert_upgraded(user, version)
    user.hookclient("uninstall")
    assert not user.claude_settings.exists()
    assert (user.bin / "hookclient").exists()


def test_only_the_command_that_the_user_is_told_of_fetches_the_model(user, wheel):
    del user.env["WAYS_MODEL_DIR"]
    user.env["HF_HOME"] = str(user.path / "hub")  # the cache, with its vectors, is still shared
    with_uv(user, wheel)
    (command,) = re.findall(r"run `(.*?)`", user.hookclient("install"))
    assert command in user.hookclient("start", expect=1)
    assert command in user.reply()
    assert not [*user.path.rglob("model.onnx")]

    network = {k: v for k, v in os.environ.items() if re.search("HF_HUB_|SSL|_CA_|(?i:proxy)", k)}
    network.pop("HF_HUB_CACHE", None)
    user.run(*command.split(), **network)
    assert user.start()["status"] == "ok"
    assert user.is_guided()

    user.uv("tool", "uninstall", "waysd")
    assert user.reply() == ""


def test_an_install_into_the_users_site_packages(user, wheel):
    """The layout of `pip install --user`, which a system's own Python may refuse to make."""
    user.uv("pip", "install", "--python", PYTHON, "--prefix", user.path / ".local", wheel)
    user.hookclient("install")
    user.start()
    assert user.is_guided()
    assert user.faults() == []
