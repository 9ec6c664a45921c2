"""The model is found where the hub's client keeps it, stays there, and is fetched discreetly."""

import os
import shutil
import socket
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from unittest import mock

import pytest

from hookclient import process
from tests.support.home import BIN, Home, write_file
from tests.support.resources import MODEL_DIR
from waysd.matching.embedding.model_files import english_model

TOKEN = "hf_FAKEfake0000"


@pytest.mark.parametrize("is_named", [False, True])
def test_the_token_goes_only_for_a_named_model_that_was_refused(tmp_path, is_named):
    sent = []

    class Refusing(BaseHTTPRequestHandler):
        def do_GET(self):
            sent.append(self.headers["Authorization"])
            self.send_response(401)
            self.send_header("X-Error-Code", "RepoNotFound")
            self.end_headers()

        do_HEAD = do_GET

    write_file(tmp_path / "hub/token", TOKEN)
    with HTTPServer(("127.0.0.1", 0), Refusing) as hub:
        threading.Thread(target=hub.serve_forever, args=(0.02,), daemon=True).start()
        address = f"http://127.0.0.1:{hub.server_port}"
        home = Home(tmp_path, HF_HOME=tmp_path / "hub", HF_ENDPOINT=address, WAYS_MODEL_DIR="")
        home.configure("embedding_model: someone/private\n" * is_named)
        home.run("waysd", "models", expect=1, XDG_CACHE_HOME=str(tmp_path / "cache"))
        hub.shutdown()
    assert sent[0] is None
    assert set(sent) - {None} == ({f"Bearer {TOKEN}"} if is_named else set())


@pytest.fixture
def offline(tmp_path):
    """A home whose only model is in ~/hf/hub, as a download by commit id leaves it."""
    model = english_model()
    repository = tmp_path / "hf/hub" / f"models--{model.repository.replace('/', '--')}"
    for file in model.files:
        copy = repository / "snapshots" / model.revision / file.path
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(MODEL_DIR / file.path, copy)
    return Home(tmp_path, WAYS_MODEL_DIR="", HF_HUB_OFFLINE=1, XDG_CACHE_HOME=tmp_path / "cache")


def test_the_model_outlasts_a_prune_and_is_found_without_the_shells_variables(offline):
    assert "offline mode is on" in offline.run("waysd", "models", expect=1).stderr
    offline.run("waysd", "models", HUGGINGFACE_HUB_CACHE="~/hf/hub")
    offline.run("hf", "cache", "prune", "--yes", HF_HOME="$HOME/hf")
    offline.run("waysd", "models")


@pytest.mark.parametrize(
    "variables",
    [
        {"HF_HOME": "$DISK/hf"},
        {"HF_HOME": "/elsewhere", "HUGGINGFACE_HUB_CACHE": "${DISK}/hf/hub"},
        {"HUGGINGFACE_HUB_CACHE": "/elsewhere", "HF_HUB_CACHE": "~/hf/hub"},
    ],
)
def test_the_variables_mean_what_they_do_to_the_hubs_client(variables):
    with mock.patch.dict(os.environ, variables | {"HOME": "/d", "DISK": "/d"}, clear=True):
        assert process.hub_cache() == "/d/hf/hub"


def test_a_socks_proxy_is_used(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as proxy:
        proxy.settimeout(60)
        address = f"127.0.0.1:{proxy.getsockname()[1]}"
        home = Home(tmp_path, WAYS_MODEL_DIR="", XDG_CACHE_HOME=tmp_path / "cache")
        home.env |= {"ALL_PROXY": f"socks5://{address}", "HF_ENDPOINT": f"http://{address}"}
        with subprocess.Popen([BIN / "waysd", "models"], env=home.env) as command:
            try:
                with proxy.accept()[0] as connection:
                    assert connection.recv(1) == b"\x05"  # the greeting of SOCKS 5
            finally:
                command.kill()
