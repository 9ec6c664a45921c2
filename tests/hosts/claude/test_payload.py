"""Payloads captured from Claude Code."""

import json
from pathlib import Path

import pytest

from waysd.hosts.claude import payload
from waysd.hosts.host import Moment
from waysd.hosts.jsonl import json_object

PAYLOADS = Path(__file__).parents[2] / "payloads"


def captured(name):
    return (PAYLOADS / f"{name}.json").read_bytes()


@pytest.mark.parametrize(
    ("name", "lane", "subject"),
    [
        ("UserPromptSubmit", "prompt", "fix the app"),
        ("PreToolUse.Bash", "command", "echo hi"),
        ("PreToolUse.Edit", "file", "/home/dev/proj/app.py"),
        ("PreToolUse.Write", "file", "/home/dev/proj/src/new.py"),
        ("PreToolUse.NotebookEdit", "file", "/home/dev/proj/nb.ipynb"),
    ],
)
def test_lanes(name, lane, subject):
    frame = payload.from_object(json_object(captured(name))).frame
    assert (frame.lane, frame.command or frame.path or frame.text) == (lane, subject)


@pytest.mark.parametrize(
    ("event", "fields", "moment"),
    [
        ("SessionStart", {"source": "clear"}, Moment.START),
        ("SessionStart", {"source": "compact"}, Moment.COMPACTED),
        ("SessionStart", {"source": "resume"}, Moment.OTHER),
        ("UserPromptSubmit", {}, Moment.PROMPT),
        ("PreToolUse", {"tool_name": "Bash"}, Moment.CALL),
        ("PostToolUseFailure", {"tool_name": "Edit"}, Moment.ACTED),
        ("PostToolUse", {"tool_name": "WebFetch"}, Moment.OTHER),
        ("Stop", {}, Moment.STOP),
    ],
)
def test_moments(event, fields, moment):
    sent = {"hook_event_name": event, "session_id": "s", **fields}
    assert payload.from_object(sent).moment is moment


def test_a_subagent_has_its_own_transcript():
    event = payload.from_object(json_object(captured("PreToolUse.Bash-in-subagent")))
    assert event.transcript.endswith(f"/{event.session}/subagents/agent-{event.agent}.jsonl")
    assert event.window == 1_000_000


@pytest.mark.parametrize("name", sorted(path.stem for path in PAYLOADS.glob("*.json")))
def test_only_edits_of_python_files_bring_guidance(api, name):
    response = api.post("/v1/hook", json=json.loads(captured(name)) | {"session_id": name})
    assert "x-ways-ignored" not in response.headers
    assert ("PYTHON-GUIDANCE" in response.text) == name.endswith(("Edit", "Write"))


def test_half_a_surrogate_pair_and_a_japanese_prompt(warm, session):
    assert "COMMIT-GUIDANCE" in session.prompt("write the git commit message \ud83d コミット")
