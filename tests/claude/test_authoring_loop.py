"""Claude writes a way in the real Claude Code, and is told how to check it and what is wrong."""

import json
import os

from tests.claude import rig
from tests.claude.test_sessions import call, counts, said
from tests.support.home import BIN, Home

GUIDANCE, FINDING = "Write prompts from the user's side", "did you mean `vocabulary`?"
WAY = "---\ndescription: invoices and refunds\nvocabulry: invoice refund\n---\nUse cents.\n"


def test_the_loop(tmp_path):
    home = Home(tmp_path / "home")
    path = str(home.ways / "billing/billing.md")
    script = [
        call("Write", file_path=path, content=WAY),
        call("Edit", file_path=path, old_string="vocabulry", new_string="vocabulary"),
        call("Skill", skill="ways-tests", args="billing"),
        call("Bash", command=f"{BIN / 'waysd'} author match 'refund that invoice' --top 1"),
        said(),
    ]
    with home:
        home.hookclient("install")
        home.start()
        (project := tmp_path / "project").mkdir()
        result = rig.run(
            os.environ["WAYS_TEST_CLAUDE"],
            {},
            project,
            ["go on"],
            script,
            args=["--model", "claude-sonnet-4-5", "--allowedTools", "Write,Edit,Skill,Bash"],
            env={name: home.env[name] for name in ("XDG_CACHE_HOME", "WAYS_MODEL_DIR")},
            home=home.path,
        )
        assert (result.returncode, result.unused_turns) == (0, []), result.stderr
        bodies = (request["body"] for request in result.requests)
        requests = [json.dumps(body["messages"]) for body in bodies if body.get("tools")]

        assert counts(requests, GUIDANCE)[:3] == [0, 1, 1]
        assert counts(requests, FINDING) == [0, 1, 1, 1, 1]  # the mended file brings none
        assert counts(requests, "The request: billing") == [0, 0, 0, 1, 1]
        assert f"{BIN / 'waysd'} author measure" in requests[3]
        assert "Fires: billing" in requests[4]
        assert "lint findings shown" in home.hookclient("replay", "--project", project)
