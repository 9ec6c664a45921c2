"""What `install --team` commits, in the real Claude Code."""

import json
import os

from tests.claude import rig
from tests.support.home import Home


def test_only_a_teammate_who_lacks_ways_is_told_and_the_session_goes_on(installed, tmp_path):
    project = tmp_path / "shop"
    project.mkdir()
    installed.hookclient("install", "--team", cwd=project)

    def told(home):
        result = rig.run(
            os.environ["WAYS_TEST_CLAUDE"],
            {},
            project,
            ["hello"],
            [{"text": "Done."}],
            args=["--model", "claude-sonnet-4-5"],
            env={name: home.env[name] for name in ("XDG_CACHE_HOME", "WAYS_MODEL_DIR")},
            home=home.path,
        )
        assert (result.returncode, result.unused_turns) == (0, []), result.stderr
        assert "needs Ways" not in json.dumps(result.requests)
        (transcript,) = home.path.glob(f"**/{result.output[-1]['session_id']}.jsonl")
        lines = transcript.read_text().splitlines()
        return sum("hook_system_message" in line and "needs Ways" in line for line in lines)

    assert told(Home(tmp_path / "teammate")) == 1
    assert told(installed) == 0
