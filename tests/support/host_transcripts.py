"""Small transcripts in the shapes that Codex, Gemini CLI and Copilot CLI write."""

import json
import uuid
from datetime import UTC, datetime
from html import escape


def now(value):
    """A function is asked only once the call has been written, as a hook is."""
    return value() if callable(value) else value


class Written:
    """Each step is one request to the model, which finds the context 1,000 tokens larger."""

    def __init__(self, project, session=None):
        self.project, self.id = project, session or str(uuid.uuid4())
        self.rows, self.tokens, self.calls = [], 10_000, 0
        self.open()

    def add(self, **row):
        self.rows.append({"timestamp": datetime.now(UTC).isoformat(), **row})
        return self

    def next_call(self):
        self.calls += 1
        return f"call_{self.calls}"

    def grow(self):
        self.tokens += 1_000
        return self.tokens

    def save(self, folder):
        """`folder` is the host's own, such as `~/.codex`."""
        path = folder / self.name()
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("".join(json.dumps(row) + "\n" for row in self.rows))
        return path


class Codex(Written):
    host, home, variable, beneath = "codex", ".codex", "CODEX_HOME", ""

    def name(self):
        return f"sessions/2026/01/02/rollout-2026-01-02T03-04-05-{self.id}.jsonl"

    def item(self, kind, **body):
        return self.add(type="response_item", payload={"type": kind, **body})

    def event(self, kind, **body):
        return self.add(type="event_msg", payload={"type": kind, **body})

    def message(self, role, text):
        return self.item("message", role=role, content=[{"type": "input_text", "text": text}])

    def open(self):
        body = {"id": self.id, "cwd": str(self.project), "git": {"branch": "main"}}
        self.add(type="session_meta", payload=body).message("user", "# AGENTS.md instructions")

    def prompt(self, text="go on", added=""):
        typed = {"type": "UserMessage", "content": [{"type": "text", "text": text}]}
        self.message("user", text).event("item_completed", item=typed)
        return self.message("developer", added) if added else self

    def measure(self):
        usage = {"input_tokens": self.grow(), "total_tokens": self.tokens}
        self.add(type="token_usage_record", payload={"model": "m", "usage": usage})
        return {"last_token_usage": usage, "model_context_window": 64_000}

    def call(self, kind, output, added="", **body):
        call_id = self.next_call()
        info = self.item(kind, call_id=call_id, **body).measure()
        if added:
            self.message("developer", added)
        self.item(f"{kind}_output", call_id=call_id, output=now(output))
        return self.event("token_count", info=info)

    def shell(self, output, added="", **arguments):
        told = json.dumps(arguments)
        return self.call("function_call", output, added, name="exec_command", arguments=told)

    def bash(self, command, output="", code=0, added=""):
        header = f"Chunk ID: a1\nWall time: 0.1 seconds\nProcess exited with code {code}\n"
        return self.shell(f"{header}Output:\n{output}", added, cmd=command)

    def denied(self, command, reason):
        return self.shell(lambda: f"Command blocked by PreToolUse hook: {now(reason)}", cmd=command)

    def edit(self, path, old="a", new="b"):
        patch = f"*** Begin Patch\n*** Update File: {path}\n@@\n-{old}\n+{new}\n*** End Patch\n"
        output = "Exit code: 0\nWall time: 0 seconds\nOutput:\nDone\n"
        return self.call("custom_tool_call", output, name="apply_patch", input=patch)

    def reply(self, text="Done."):
        return self.event("token_count", info=self.message("assistant", text).measure())

    def continued(self, reason):
        return self.message("user", f'<hook_prompt hook_run_id="1">{escape(reason)}</hook_prompt>')

    def compact(self):
        self.message("assistant", "The summary.").rows[-1]["metadata"] = {"compaction_output": True}
        self.tokens = 2_000
        return self.add(type="compacted", payload={"message": "The summary."})


class Gemini(Written):
    host, home, variable, beneath = "gemini", ".gemini", "GEMINI_CLI_HOME", ".gemini"

    def name(self):
        return f"tmp/shop/chats/session-2026-01-02T03-04-{self.id[:8]}.jsonl"

    def message(self, kind, content, **rest):
        return self.add(id=uuid.uuid4().hex, type=kind, content=content, **rest)

    def updated(self):
        self.rows.append({"$set": {"lastUpdated": self.rows[-1]["timestamp"]}})
        return self

    def open(self):
        self.rows.append({"sessionId": self.id, "projectHash": "0", "kind": "main"})
        place = f"<session_context>\n- **Workspace Directories:**\n  - {self.project}\n"
        self.message("user", [{"text": place}]).updated()

    def prompt(self, text="go on", added=""):
        more = [{"text": f"<hook_context>{added}</hook_context>"}] if added else []
        return self.message("user", [{"text": text}, *more]).updated()

    def reply(self, text="Done."):
        return self.message("gemini", text, tokens={"input": self.grow()}, model="m").updated()

    def call(self, tool, arguments, response):
        message = self.reply("").rows[-2]
        call = {"id": self.next_call(), "name": tool, "args": arguments}
        result = [{"functionResponse": {"id": call["id"], "response": now(response)}}]
        ended = call | {"result": result, "timestamp": datetime.now(UTC).isoformat()}
        self.rows += [message | {"toolCalls": [each]} for each in (call, ended)]
        return self.message("user", result).updated()

    def bash(self, command, output="", code=0, added=""):
        told = f"Output: {output}" + f"\nExit Code: {code}" * bool(code)
        told = f"<untrusted_context>\n{told}\nProcess Group PGID: 7\n</untrusted_context>"
        told += f"\n\n<hook_context>{added}</hook_context>" * bool(added)
        return self.call("run_shell_command", {"command": command}, {"output": told})

    def denied(self, command, reason):
        arguments = {"command": command}
        return self.call("run_shell_command", arguments, lambda: {"error": now(reason)})

    def edit(self, path, old="a", new="b"):
        arguments = {"file_path": path, "old_string": old, "new_string": new}
        return self.call("replace", arguments, {"output": "Done"})

    def continued(self, reason):
        return self.prompt(reason)

    def compact(self):
        earlier = [row for row in self.rows if "id" in row]
        self.message("user", [{"text": "The summary."}]).message("gemini", [{"text": "Noted."}])
        self.message("user", [{"text": "a prompt that is kept"}])
        self.rows.append({"$patch": {"removeIds": [row["id"] for row in earlier]}})
        self.tokens = 2_000
        return self


class Copilot(Written):
    host, home, variable, beneath = "copilot", ".copilot", "COPILOT_HOME", ""

    def name(self):
        return f"session-state/{self.id}/events.jsonl"

    def event(self, kind, **data):
        return self.add(type=kind, data=data)

    def hook(self, name, **output):
        return self.event("hook.end", hookType=name, output=output)

    def open(self):
        place = {"cwd": str(self.project), "branch": "main"}
        self.event("session.start", sessionId=self.id, context=place)

    def prompt(self, text="go on", added=""):
        self.hook("userPromptSubmitted", additionalContext=added)
        return self.event("user.message", content=text)

    def reply(self, text="Done.", calls=()):
        usage = {"model": "m", "inputTokens": self.grow(), "maxPromptTokens": 64_000}
        self.event("session.usage_record", usage=usage)
        return self.event("assistant.message", content=text, toolRequests=list(calls))

    def call(self, tool, arguments, ending, added=""):
        call_id = self.next_call()
        self.reply("", [{"toolCallId": call_id, "name": tool, "arguments": arguments}])
        ending = now(ending)
        self.hook("postToolUse", additionalContext=added)
        is_good = "result" in ending
        return self.event("tool.execution_complete", toolCallId=call_id, success=is_good, **ending)

    def bash(self, command, output="", code=0, added=""):
        told = f"{output}\n<shellId: 0 completed with exit code {code}>"
        told += f'\n\nTool "bash" succeeded. Additional guidance from hooks:\n{added}' * bool(added)
        return self.call("bash", {"command": command}, {"result": {"content": told}}, added)

    def denied(self, command, reason):
        return self.call("bash", {"command": command}, lambda: {"error": {"message": now(reason)}})

    def edit(self, path, old="a", new="b"):
        arguments = {"path": str(self.project / path), "old_str": old, "new_str": new}
        return self.call("edit", arguments, {"result": {"content": "Done"}})

    def continued(self, reason):
        return self.hook("agentStop", decision="block", reason=reason).prompt(reason)

    def compact(self):
        self.tokens = 2_000
        return self.event("session.compaction_complete", success=True, postCompactionTokens=2_000)


WRITERS = [Codex, Gemini, Copilot]
