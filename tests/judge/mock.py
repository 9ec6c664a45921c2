"""A hosted model's stand-in on loopback, speaking both APIs over real HTTP."""

import json
import re
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

KEY = "test-key-0123456789"
_GUIDANCE = re.compile(r'<guidance id="(g\d+)">\n(.*)')


def candidates_in(text):
    """Id to way."""
    return {name: way.replace(" \u203a ", "/") for name, way in _GUIDANCE.findall(text)}


def judgements(text, p_yes):
    rated = ((name, p_yes.get(way, 0.9)) for name, way in candidates_in(text).items())
    rows = [{"id": n, "relevant": p >= 0.5, "confidence": max(p, 1 - p)} for n, p in rated]
    return {"judgements": rows}


def message(answer):
    call = {"type": "tool_use", "id": "toolu_1", "name": "record_judgements", "input": answer}
    usage = {"input_tokens": 1000, "output_tokens": 100, "cache_read_input_tokens": 200}
    about = {"id": "msg_1", "type": "message", "role": "assistant", "model": "claude-haiku-4-5"}
    return about | {"content": [call], "stop_reason": "tool_use", "usage": usage}


def completion(answer, **usage):
    function = {"name": "record_judgements", "arguments": json.dumps(answer)}
    calls = [{"id": "call_1", "type": "function", "function": function}]
    said = {"role": "assistant", "content": None, "tool_calls": calls}
    usage |= {"prompt_tokens": 1200, "completion_tokens": 100, "total_tokens": 1300}
    return {
        "id": "c-1",
        "object": "chat.completion",
        "created": 1,
        "model": "small",
        "choices": [{"index": 0, "finish_reason": "tool_calls", "message": said}],
        "usage": usage | {"prompt_tokens_details": {"cached_tokens": 200}},
    }


class MockJudge(ThreadingHTTPServer):
    """Each step of `script` answers one request. After those, ways are rated by `p_yes`, or 0.9.

    A step's keys, all optional: status, headers, body (JSON, or bytes), answer (the tool's
    arguments), until (an event to wait for), drip (send a byte at a time), drop (just hang up).
    """

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests, self.script, self.p_yes = [], [], {}

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *exception):
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        """A client that has given up is expected."""

    @property
    def asked(self):
        """The ways in each request."""
        return [list(candidates_in(request["text"]).values()) for request in self.requests]

    def settings(self, engine="anthropic", mode="enforce", gate="sample: 0", **profile):
        """The text of an agent.yaml that names this server."""
        profile = {"base_url": self.url, "timeout_ms": 7000} | profile
        if engine in ("openai", "ollama"):
            profile = {"model": "small"} | profile
        return (
            f"gate: {{mode: {mode}, engine: {engine}, {gate}}}\n"
            f"profiles:\n  {engine}: {json.dumps(profile)}\n"
        )


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *arguments):
        pass

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        text, server = body["messages"][-1]["content"], self.server
        headers = {name.lower(): value for name, value in self.headers.items()}
        step = server.script.pop(0) if server.script else {}
        seen = {"path": self.path, "headers": headers, "body": body, "text": text}
        server.requests.append(seen | {"time": time.monotonic()})
        if "until" in step:
            step["until"].wait(30)
        if step.get("drop"):
            self.close_connection = True
            return
        wrap = message if self.path.endswith("/v1/messages") else completion
        reply = wrap(step.get("answer", judgements(text, server.p_yes)))
        if "status" in step:
            reply = {"type": "error", "error": {"type": "api_error", "message": "scripted"}}
        reply = step.get("body", reply)
        content = reply if isinstance(reply, bytes) else json.dumps(reply).encode()
        self.send_response(step.get("status", 200))
        sent = {"Content-Type": "application/json", "Content-Length": len(content)}
        for name, value in (sent | step.get("headers", {})).items():
            self.send_header(name, value)
        self.end_headers()
        while step.get("drip") and content:
            self.wfile.write(content[:1])
            content = content[1:]
            time.sleep(0.02)
        self.wfile.write(content)
