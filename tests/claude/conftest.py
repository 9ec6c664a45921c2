import json
import os

import pytest

from tests.claude import rig
from tests.support.sample_ways import sample_home


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    with sample_home(tmp_path_factory.mktemp("home")) as home:
        home.hookclient("install")
        home.start()
        yield home


@pytest.fixture
def converse(installed, tmp_path):
    """Runs one session, and returns the conversation as sent with each request."""

    def converse(prompts, script, *arguments):
        result = rig.run(
            os.environ["WAYS_TEST_CLAUDE"],
            {},  # the hooks are read from the scratch home, where `install` put them
            tmp_path,
            prompts,
            script,
            args=["--model", "claude-sonnet-4-5", *arguments],
            env={name: installed.env[name] for name in ("XDG_CACHE_HOME", "WAYS_MODEL_DIR")},
            home=installed.path,
        )
        assert (result.returncode, result.timed_out) == (0, False), result.stderr
        assert result.unused_turns == []
        converse.session = result.output[-1]["session_id"]
        bodies = (request["body"] for request in result.requests)
        return [json.dumps(body["messages"]) for body in bodies if body.get("tools")]

    return converse
