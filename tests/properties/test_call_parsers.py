"""Whatever Claude Code sends or has written, reading it raises nothing but our own errors."""

import contextlib
import json

import orjson
from hypothesis import given
from hypothesis import strategies as st

from tests.properties.damage import json_lines, mistyped, spliced
from tests.support.resources import CHECKOUT
from tests.support.seeded import seeded
from waysd.base.errors import UserError
from waysd.hosts.claude import payload, transcript
from waysd.hosts.claude.history import read_history
from waysd.hosts.host import PayloadError
from waysd.matching.shell.changed_files import changed_files
from waysd.matching.shell.programs import commands_in, verbs_of
from waysd.matching.shell.views import Views

PAYLOADS = [
    json.loads(path.read_text()) | {"session_id": "fuzzed"}
    for path in sorted(CHECKOUT.glob("tests/payloads/*.json"))
]
LINES = [
    'cd "$HOME/a" && sudo -u x A=1 git -C . commit -m "$(cat <<\'EOF\'\nhi\nEOF\n)" 2>&1 | tee f',
    "for f in *.py; do sed -i -e s/a/b/ $f; done; (pushd ~b; cp -m 1 a b c/; popd) > ~/out",
    "bash -c 'npm run test' || eval \"curl -o f x\"; [[ -n ${a:-b} ]] && x=(1 2) dd of=y <<< z",
]
SHELL = [
    *"\n ;&|<>(){}[]$`'\"\\#=~*!-é😀",
    "<<",
    "<<E\n",
    "\nE\n",
    "$(",
    "${",
    "cd ",
    "sudo ",
    "2>",
]


def said(*blocks, **fields):
    usage = {"input_tokens": 5, "output_tokens": 7}
    message = {"model": "m", "usage": usage, "content": list(blocks)}
    return {"type": "assistant", "message": message, **fields}


def heard(content, **fields):
    return {"type": "user", "message": {"content": content}, **fields}


def uses(tool, **arguments):
    return {"type": "tool_use", "id": tool, "name": tool, "input": arguments}


TRANSCRIPT = [
    heard("commit", uuid="1", sessionId="s", cwd="/p", timestamp="2026-01-01T00:00:00Z"),
    said({"type": "text", "text": "I will"}, uses("Bash", command="ls > ways/a"), uuid="2"),
    heard([{"type": "tool_result", "tool_use_id": "Bash", "is_error": False}], cwd="/p"),
    {"type": "system", "subtype": "compact_boundary", "compactMetadata": {"postTokens": 3}},
    {"type": "attachment", "attachment": {"type": "queued_command", "prompt": "and this"}},
    heard("look", isSidechain=True, agentId="a", parentUuid="2"),
    said(
        {"type": "text", "text": "Next"},
        uses("Agent", prompt="look"),
        uses("Edit", file_path="a.py"),
        requestedModel="m[1m]",
    ),
]


@seeded(40)
@given(st.sampled_from(PAYLOADS).flatmap(mistyped))
def test_payloads(api, sent):
    response = api.post("/v1/hook", content=json.dumps(sent))
    assert "internal" not in response.headers.get("x-ways-ignored", "")
    assert response.status_code == 204 or isinstance(response.json(), dict)
    with contextlib.suppress(PayloadError):
        event = payload.from_object(sent)
        orjson.dumps([event.frame, event.session, event.agent, event.reply, event.loaded])


@seeded(60)
@given(json_lines(TRANSCRIPT))
def test_transcripts(tmp_path, content):
    (path := tmp_path / "s.jsonl").write_bytes(content)
    usage = transcript.last_usage(str(path))
    assert usage.tokens >= 0  # there are three rows that give one, and at most two are damaged
    orjson.dumps([usage, transcript.prose_since_prompt(str(path))])
    with contextlib.suppress(UserError):
        calls = read_history(path).calls
        assert [call.time for call in calls] == sorted(call.time for call in calls)
        orjson.dumps([(call.event.frame, call.usage, call.context) for call in calls])


@seeded(60)
@given(spliced(LINES, SHELL), st.sampled_from([1, 1, 1, 15]))
def test_shell_lines(line, times):
    commands = list(commands_in(line * times))
    Views(commands)
    assert all(path.startswith("/") or path[1] == ":" for path in changed_files(commands, "/p"))
    assert all(word.isalpha() for word in verbs_of(line).split())
