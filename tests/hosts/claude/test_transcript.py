"""Reading a transcript of Claude Code's from its end."""

import json

from waysd.hosts.claude import transcript
from waysd.hosts.host import Usage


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
    assert transcript.last_usage(write(tmp_path / "t", *rows)) == Usage(5_000, "m")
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
