"""Run the real Claude Code against a scripted mock of the Messages API. Linux only.

The client gets a loopback-only network namespace, an environment built from nothing, a scratch
home and a dummy key. The file system is not isolated, and scripted tool calls really run.

A script is a list of assistant turns, each served once, in order. A turn's keys, all optional:
    text, thinking  content blocks
    tools           tool calls: name, input and optionally id
    usage           overrides for the reported token counts
    lane            serve only to a conversation whose first user message contains this
    delay           seconds to wait before answering
    block_delay     seconds to wait after each content block
    status          answer with this HTTP error instead

In the settings and the script, {{PROJECT}} becomes the project directory.

`run` holds one session. `hosted` is for a command of ours that starts many: a function chooses each
turn from the request, in whatever order they arrive.
"""

from __future__ import annotations

import contextlib
import json
import os
import subprocess
import tempfile
import threading
import time
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tests.support.offline import MockHandler, MockServer, kill_group, require_isolation

Json = dict[str, Any]
# Takes a hook payload; returns a JSON reply, or (status, raw body).
HookReply = Callable[[Json], "Json | tuple[int, str]"]
# Takes the body of a request; returns a turn.
Answer = Callable[[Json], Json]

DEFAULT_USAGE = {
    "input_tokens": 10,
    "cache_creation_input_tokens": 200,
    "cache_read_input_tokens": 3000,
    "output_tokens": 40,
}


def build_message(turn: Json, model: str) -> Json:
    """Expand a scripted turn into a complete Messages API response."""
    content: list[Json] = []
    if "thinking" in turn:
        content.append({"type": "thinking", "thinking": turn["thinking"], "signature": "mock"})
    if "text" in turn or not turn.get("tools"):
        content.append({"type": "text", "text": turn.get("text", "ok")})
    for call in turn.get("tools", []):
        content.append({"type": "tool_use", "id": f"toolu_{uuid.uuid4().hex[:24]}", **call})
    return {
        "id": f"msg_{uuid.uuid4().hex[:24]}",
        "type": "message",
        "role": "assistant",
        "model": model,
        "content": content,
        "stop_reason": "tool_use" if turn.get("tools") else "end_turn",
        "stop_sequence": None,
        "usage": {**DEFAULT_USAGE, **turn.get("usage", {})},
    }


def stream_events(message: Json) -> Iterator[Json]:
    """Yield the server-sent events that add up to a message."""
    usage = message["usage"]
    opening = {"content": [], "stop_reason": None, "usage": {**usage, "output_tokens": 1}}
    yield {"type": "message_start", "message": {**message, **opening}}
    for index, block in enumerate(message["content"]):
        if block["type"] == "tool_use":
            start = {**block, "input": {}}
            deltas = [{"type": "input_json_delta", "partial_json": json.dumps(block["input"])}]
        elif block["type"] == "thinking":
            start = {**block, "thinking": "", "signature": ""}
            deltas = [
                {"type": "thinking_delta", "thinking": block["thinking"]},
                {"type": "signature_delta", "signature": block["signature"]},
            ]
        else:
            start = {**block, "text": ""}
            deltas = [{"type": "text_delta", "text": block["text"]}]
        yield {"type": "content_block_start", "index": index, "content_block": start}
        for delta in deltas:
            yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    yield {
        "type": "message_delta",
        "delta": {"stop_reason": message["stop_reason"], "stop_sequence": None},
        "usage": {"output_tokens": usage["output_tokens"]},
    }
    yield {"type": "message_stop"}


class Mock(MockServer):
    """The scripted API and the /hook recorder. Serves while used as a context manager."""

    def __init__(
        self, script: Sequence[Json], on_hook: HookReply | None = None, answer: Answer | None = None
    ) -> None:
        super().__init__(_Handler)
        self.answer: Answer = answer or (lambda body: {})
        self.requests: list[Json] = []
        self.hook_posts: list[Json] = []
        self.unused_turns = list(script)
        self.on_hook: HookReply = on_hook or (lambda payload: {})
        self._lanes = {turn["lane"] for turn in script if "lane" in turn}
        self._lock = threading.Lock()

    def next_turn(self, body: Json) -> Json:
        """Take the next turn for this conversation, or else the one that `answer` gives."""
        opening = json.dumps(body["messages"][0], ensure_ascii=False)
        lane = next((name for name in self._lanes if name in opening), None)
        # Housekeeping calls such as session titles ask for structured output and no tools.
        if not body.get("tools") and body.get("output_config", {}).get("format"):
            return {}
        with self._lock:
            for index, turn in enumerate(self.unused_turns):
                if turn.get("lane") == lane:
                    return self.unused_turns.pop(index)
            return self.answer(body)


class _Handler(MockHandler):
    server: Mock

    def do_POST(self) -> None:
        body = self.read_json()
        record = {
            "time": time.time(),
            "path": self.path,
            "client_port": self.client_address[1],
            "headers": dict(self.headers),
            "body": body,
        }
        route = self.route
        if route.startswith("/hook"):
            self.server.hook_posts.append(record)
            reply = self.server.on_hook(body)
            self.send(*(reply if isinstance(reply, tuple) else (200, json.dumps(reply))))
            return
        self.server.requests.append(record)
        if route == "/v1/messages":
            self._answer(body, self.server.next_turn(body))
        elif route == "/v1/messages/count_tokens":
            self.send(200, json.dumps({"input_tokens": len(json.dumps(body)) // 4}))
        else:
            self.send(404, "{}")

    def _answer(self, body: Json, turn: Json) -> None:
        time.sleep(turn.get("delay", 0))
        if "status" in turn:
            error = {"type": "invalid_request_error", "message": turn.get("text", "scripted")}
            self.send(turn["status"], json.dumps({"type": "error", "error": error}))
            return
        message = build_message(turn, body["model"])
        if not body.get("stream"):
            self.send(200, json.dumps(message))
            return
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.send_header("request-id", f"req_{uuid.uuid4().hex[:24]}")
        self.send_header("Connection", "close")
        self.end_headers()
        for event in stream_events(message):
            self.wfile.write(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n".encode())
            if event["type"] == "content_block_stop":
                time.sleep(turn.get("block_delay", 0))


@dataclass
class Result:
    returncode: int
    timed_out: bool
    requests: list[Json]  # what the model endpoint received
    hook_posts: list[Json]  # what /hook received
    output: list[Json]  # the client's stream-json lines
    stderr: str
    unused_turns: list[Json]


def client_env(home: Path, mock_url: str, extra: Mapping[str, str] | None = None) -> dict[str, str]:
    """The client's whole environment. Nothing is inherited from the caller."""
    return {
        "PATH": os.defpath,
        "LANG": "C.UTF-8",
        "TMPDIR": str(home),
        **(extra or {}),
        "HOME": str(home),
        "CLAUDE_CONFIG_DIR": str(home / ".claude"),
        "ANTHROPIC_API_KEY": "dummy",
        "ANTHROPIC_BASE_URL": mock_url,
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    }


@dataclass
class Hosted:
    mock: Mock
    env: dict[str, str]  # for our command, which hands it on to Claude Code

    @property
    def bodies(self) -> list[Json]:
        requests = self.mock.requests
        return [r["body"] for r in requests if r["path"].partition("?")[0] == "/v1/messages"]


@contextlib.contextmanager
def hosted(claude: str | Path, home: Path, answer: Answer) -> Iterator[Hosted]:
    """A mock, and the environment in which `claude` on PATH is the real client that talks to it."""
    require_isolation()
    (home / ".claude").mkdir(parents=True, exist_ok=True)
    with (
        tempfile.TemporaryDirectory(prefix="claude-rig-") as folder,
        Mock([], None, answer) as mock,
    ):
        Path(folder, "claude").symlink_to(os.path.abspath(claude))
        yield Hosted(mock, client_env(home, mock.url, {"PATH": f"{folder}:{os.defpath}"}))


def fill(value: Any, **names: object) -> Any:
    """Replace {{NAME}} placeholders throughout a JSON value."""
    text = json.dumps(value)
    for name, replacement in names.items():
        text = text.replace("{{" + name + "}}", json.dumps(str(replacement))[1:-1])
    return json.loads(text)


def _converse(client: subprocess.Popen[str], prompts: Sequence[str]) -> list[Json]:
    """Send each prompt once the previous one has its result line; collect the output."""
    stdin, stdout = client.stdin, client.stdout
    assert stdin
    assert stdout
    waiting = list(prompts)

    def send_next() -> None:
        with contextlib.suppress(BrokenPipeError):
            if waiting:
                message = {"role": "user", "content": waiting.pop(0)}
                print(json.dumps({"type": "user", "message": message}), file=stdin, flush=True)
            else:
                stdin.close()

    output: list[Json] = []
    send_next()
    for line in stdout:
        try:
            output.append(json.loads(line))
        except ValueError:
            output.append({"type": "unparsed", "text": line})
        if output[-1].get("type") == "result":
            send_next()
    return output


def run(
    claude: str | Path,
    settings: Json,
    project: str | Path,
    prompts: Sequence[str],
    script: Sequence[Json],
    *,
    args: Sequence[str] = (),
    env: Mapping[str, str] | None = None,
    home: str | Path | None = None,
    on_hook: HookReply | None = None,
    timeout: float = 120,
) -> Result:
    """Run one `claude -p` session. Pass a scratch `home` to keep transcripts or to resume."""
    require_isolation()
    project = Path(project).resolve()
    with contextlib.ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="claude-rig-")))
        home = Path(home).resolve() if home else scratch / "home"
        (home / ".claude").mkdir(parents=True, exist_ok=True)
        mock = stack.enter_context(Mock(fill(script, PROJECT=project), on_hook))
        settings_file = scratch / "settings.json"
        settings_file.write_text(json.dumps(fill(settings, PROJECT=project, MOCK_URL=mock.url)))
        stderr = stack.enter_context((scratch / "stderr").open("w+", encoding="utf-8"))
        command = [os.path.abspath(claude), "-p", "--verbose", "--settings", str(settings_file)]
        command += ["--input-format", "stream-json", "--output-format", "stream-json", *args]
        client = subprocess.Popen(
            command,
            cwd=project,
            env=client_env(home, mock.url, env),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=stderr,
            encoding="utf-8",
            start_new_session=True,
        )
        stack.enter_context(client)
        timed_out = threading.Event()

        def expire() -> None:
            timed_out.set()
            kill_group(client)

        watchdog = threading.Timer(timeout, expire)
        watchdog.start()
        try:
            output = _converse(client, prompts)
            client.wait()
        finally:
            watchdog.cancel()
            if client.poll() is None:
                kill_group(client)
                client.wait()
        stderr.seek(0)
        return Result(
            client.returncode,
            timed_out.is_set(),
            mock.requests,
            mock.hook_posts,
            output,
            stderr.read(),
            mock.unused_turns,
        )
