"""A hosted model's stand-in on loopback, speaking both APIs over real HTTP."""

import json
import re
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

KEY = "test-key-0123456789"
_GUIDANCE = re.compile(r'<guidance id="(g\d+)">\n(.*)')
_STOPS = {"claude-haiku-5-5": "disabled", "claude-sonnet-5-5": "between_tools"}


def candidates_in(text):
    """Id to way."""
    return {name: way.replace(" \u203a ", "/") for name, way in _GUIDANCE.findall(text)}


def judgements(text, p_yes):
    rated = ((name, p_yes.get(way, 0.9)) for name, way in candidates_in(text).items())
    rows = [{"id": n, "relevant": p >= 0.5, "confidence": max(p, 1 - p)} for n, p in rated]
    return {"judgements": rows}


def message(answer, ending="end_turn"):
    blocks = [
        {"type": "thinking", "thinking": "Hm.", "signature": "s"},
        {"type": "text", "text": json.dumps(answer)},
    ]
    usage = {"input_tokens": 1000, "output_tokens": 100, "cache_read_input_tokens": 200}
    about = {"id": "msg_1", "type": "message", "role": "assistant", "model": "claude-haiku-4-5"}
    return about | {"content": blocks, "stop_reason": ending, "usage": usage}


def completion(answer, ending="stop", **usage):
    said = {"role": "assistant", "content": json.dumps(answer)}
    usage |= {"prompt_tokens": 1200, "completion_tokens": 100, "total_tokens": 1300}
    return {
        "id": "c-1",
        "object": "chat.completion",
        "created": 1,
        "model": "small",
        "choices": [{"index": 0, "finish_reason": ending, "message": said}],
        "usage": usage | {"prompt_tokens_details": {"cached_tokens": 200}},
    }


def objection(body):
    """Why the provider of this model answers 400, by its documentation and users' reports."""
    model, effort = body["model"].rpartition("/")[2], body.get("reasoning_effort")
    thinking = body.get("thinking", {}).get("type")
    is_new_gpt = model.startswith(("gpt-5.6", "gpt-6"))
    is_new_claude = re.match(r"claude-((opus|sonnet)-5.5|fable|mythos)", model)
    refused = {
        "tool_choice": is_new_claude and body.get("tool_choice", {}).get("type") in ("tool", "any"),
        "thinking": thinking in ("disabled", "between_tools") and thinking != _STOPS.get(model),
        "effort": model == "claude-haiku-4-5" and "effort" in body.get("output_config", {}),
        "tools": is_new_gpt and "tools" in body and effort != "none",
        "reasoning_effort": (model, effort) == ("gpt-6-astra", "none")
        or (model.startswith("gpt-4") and effort),
        "temperature": is_new_gpt and effort != "none" and body.get("temperature", 1) != 1,
        "max_tokens": model == "gpt-6-astra" and "max_tokens" in body,
    }
    return next((name for name, is_refused in refused.items() if is_refused), None)


def runs_out(body):
    """Whether the model spends the whole limit on thinking."""
    thinks = re.search(r"claude-\w+-5|gpt-[56]|qwen3", body["model"])
    stopped = body.get("reasoning_effort") == "none" or "thinking" in body
    limit = body.get("max_tokens") or body["max_completion_tokens"]
    return thinks and not stopped and limit < 1000


class MockJudge(ThreadingHTTPServer):
    """Each step of `script` answers one request. After those, ways are rated by `p_yes`, or 0.9.

    A step's keys, all optional: status, headers, body (JSON, or bytes), answer, ending,
    until (an event to wait for), drip (send a byte at a time), drop (just hang up).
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
        if field := objection(body):
            step = {"status": 400, "body": {"error": {"message": f"`{field}` is not supported"}}}
        elif runs_out(body):
            step = {"ending": "max_tokens" if wrap is message else "length"}
        ending = [step["ending"]] if "ending" in step else []
        reply = wrap(step.get("answer", judgements(text, server.p_yes)), *ending)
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
