"""Payloads captured from Claude Code, its transcripts, and redaction."""

import json
from pathlib import Path

import pytest

from waysd.base.redaction import redact
from waysd.hosts.claude import payload, transcript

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
    frame = payload.parse(captured(name)).frame
    assert (frame.lane, frame.command or frame.path or frame.text) == (lane, subject)


def test_a_subagent_has_its_own_transcript():
    event = payload.parse(captured("PreToolUse.Bash-in-subagent"))
    assert event.transcript.endswith(f"/{event.session}/subagents/agent-{event.agent}.jsonl")
    assert event.window == 1_000_000


@pytest.mark.parametrize("name", sorted(path.stem for path in PAYLOADS.glob("*.json")))
def test_only_edits_of_python_files_bring_guidance(api, name):
    response = api.post("/v1/hook", json=json.loads(captured(name)) | {"session_id": name})
    assert "x-ways-ignored" not in response.headers
    assert ("PYTHON-GUIDANCE" in response.text) == name.endswith(("Edit", "Write"))


def test_half_a_surrogate_pair_and_a_japanese_prompt(warm, session):
    assert "COMMIT-GUIDANCE" in session.prompt("write the git commit message \ud83d コミット")


def assistant(tokens, text="", **message):
    usage = {"input_tokens": 1, "cache_read_input_tokens": tokens - 3, "output_tokens": 2}
    content = [{"type": "text", "text": text}]
    return {"type": "assistant", "message": {"usage": usage, "content": content, **message}}


def write(path, *rows):
    path.write_text("".join((r if isinstance(r, str) else json.dumps(r)) + "\n" for r in rows))
    return str(path)


def test_the_token_count_is_that_of_the_last_real_reply(tmp_path):
    rows = [
        assistant(100),
        assistant(5_000, "x" * 70_000, model="m"),
        assistant(9, model="<synthetic>"),
        {"type": "user", "toolUseResult": {"usage": {"input_tokens": 7}}, "big": "x" * 300_000},
        '{"type": "assistant", "message": {"usage": {"input_',
    ]
    assert transcript.last_usage(write(tmp_path / "t", *rows)) == transcript.Usage(5_000, "m")
    boundary = {"subtype": "compact_boundary", "compactMetadata": {"postTokens": 40}}
    assert transcript.last_usage(write(tmp_path / "t", *rows, boundary)).tokens == 40
    assert transcript.first_usage(write(tmp_path / "t", *rows)) == 100
    later = boundary, assistant(700), assistant(900)
    assert transcript.first_usage(write(tmp_path / "t", *rows, *later)) == 700
    assert transcript.last_usage(str(tmp_path / "absent")) is None
    assert transcript.last_usage(str(tmp_path)) is None


def test_prose_since_the_last_prompt(tmp_path):
    typed = {"type": "user", "message": {"content": "go"}}
    result = {"type": "user", "message": {"content": [{"type": "tool_result"}]}}
    rows = assistant(9, "Old."), typed, assistant(9, "One."), result, assistant(9, "Two.")
    assert transcript.prose_since_prompt(write(tmp_path / "t", *rows)) == "One. Two."


@pytest.mark.parametrize(
    "text",
    [
        "export DB_PASSWORD='made up XYZ'",
        "AWS_SECRET_ACCESS_KEY=XYZ/abc aws s3 ls",
        '{"apiKey": "XYZ123"}',
        'curl -d "{\\"password\\": \\"XYZ\\"}"',
        "tool --token XYZ123 run",
        "curl -u me:XYZ https://example.com",
        "mysql -u root -pXYZ db",
        "redis://:XYZ@localhost",
        "https://me:p@XYZ@example.com/x",
        "Authorization: Basic XYZabc==",
        "my password is XYZ123",
        "ghp_" + "XYZ" * 12,
        "-----BEGIN OPENSSH PRIVATE KEY-----\nXYZ cut off",
    ],
)
def test_secrets_are_redacted(text):
    assert "XYZ" not in redact(text)
    assert "[redacted]" in redact(text)


@pytest.mark.parametrize(
    "text",
    [
        "the password is wrong and the bearer token has expired",
        'grep -rn "password:" src; grep "API_KEY=" .env && git commit -m "x"',
        "TOKEN=$(gh auth token) make",
        "if token == expected: max_tokens=5",
        "git commit -m 'add token refresh' && curl https://example.com:8080/a@b",
    ],
)
def test_ordinary_text_is_left_alone(text):
    assert redact(text) == text


def test_cutting_a_long_text_does_not_part_a_secret_from_its_name():
    half = payload.MAX_TEXT_CHARACTERS // 2
    cleaned = payload.clean("a " * 20_000 + "PASSWORD=XYZ " + "b" * (half - 4))
    assert "XYZ" not in cleaned
    assert len(cleaned) <= payload.MAX_TEXT_CHARACTERS + 2


@pytest.mark.parametrize("length", [9_000, 17_000, 25_000])
def test_a_long_secret_is_not_left_in_halves(length):
    key = "-----BEGIN PRIVATE KEY-----\n" + "XYZ\n" * (length // 4) + "-----END PRIVATE KEY-----"
    for before in (0, 20_000, 200_000):
        assert "XYZ" not in payload.clean("a\n" * before + key + "\nuse it")
