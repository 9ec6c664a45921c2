"""The hub learns who the user is only if it must."""

import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from tests.support.home import Home, write_file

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
