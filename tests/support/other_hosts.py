"""Sessions of the other hosts. Each sends its host's payloads and reads a reply as that does."""

import itertools
import json
import time
import uuid
from datetime import UTC, datetime

from waysd.hosts.claude.entries import hook_command

_MOMENTS = itertools.count(round(time.time() * 1000))


def dated(milliseconds):
    moment = datetime.fromtimestamp(milliseconds / 1000, UTC)
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")


def patch(*parts):
    return "\n".join(["*** Begin Patch", *parts, "*** End Patch\n"])


class Agent:
    """Each step gives the text that the model would get, with `STOPPED` before a refusal."""

    installed_for = ""

    def __init__(self, home, api, project):
        self.home, self.api, self.project, self.id = home, api, project, str(uuid.uuid4())
        self.variables, self.transcript = {}, None

    def post(self, payload, event="", installed_for=None):
        headers = {f"X-Variable-{name}": value for name, value in self.variables.items()}
        headers |= {"X-Ways-Event": event, "X-Hook-Process": uuid.uuid4().hex}
        headers["X-Ways-Host"] = self.installed_for if installed_for is None else installed_for
        response = self.api.post("/v1/hook", json=payload, headers=headers)
        assert "x-ways-ignored" not in response.headers
        return json.loads(response.text or "{}")

    def through_the_hook(self):
        def post(payload, event=""):
            options = f" --host {self.installed_for}" * bool(self.installed_for)
            options += f" --event {event}" * bool(event)
            command = hook_command(20).replace("--deadline 20", f"--deadline 20{options}")
            return json.loads(self.home.hook(payload, command, **self.variables) or "{}")

        self.post = post
        return self

    def log(self, *rows):
        self.transcript.parent.mkdir(parents=True, exist_ok=True)
        with self.transcript.open("a") as file:
            file.writelines(json.dumps(row) + "\n" for row in rows)

    def events(self, **having):
        return self.home.events(session=self.id, **having)

    def fired(self):
        shown = ("way_fired", "way_redisclosed")
        return [event["way"] for event in self.events() if event["event"] in shown]


def nested(reply):
    assert reply.keys() <= {"hookSpecificOutput", "systemMessage"}
    output = reply.get("hookSpecificOutput", {})
    if output.get("permissionDecision") == "deny":
        return "STOPPED " + output["permissionDecisionReason"]
    return output.get("additionalContext", "")


def continued(reply):
    return reply["reason"] if reply.get("decision") == "block" else ""


class Codex(Agent):
    name = installed_for = "codex"

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.transcript = self.home.path / f".codex/sessions/rollout-{self.id}.jsonl"

    def send(self, event, **fields):
        common = {"session_id": self.id, "transcript_path": str(self.transcript), "model": "m"}
        common |= {"cwd": str(self.project), "turn_id": uuid.uuid4().hex}
        return self.post(common | {"hook_event_name": event, **fields})

    def begin(self, source="startup"):
        return nested(self.send("SessionStart", source=source))

    def prompt(self, text):
        return nested(self.send("UserPromptSubmit", prompt=text))

    def call(self, tool, command, code=0, output="", **fields):
        name = uuid.uuid4().hex
        call = {"tool_name": tool, "tool_input": {"command": command}, "tool_use_id": name}
        made = {"type": "function_call", "call_id": name, "name": "exec_command"}
        made["arguments"] = json.dumps({"cmd": command})
        if tool == "apply_patch":
            made = {"type": "custom_tool_call", "call_id": name, "name": tool, "input": command}
        self.log({"type": "response_item", "payload": made})
        if (said := nested(self.send("PreToolUse", **call, **fields))).startswith("STOPPED"):
            told = {"type": "function_call_output", "call_id": name}
            told["output"] = "Command blocked by PreToolUse hook"
            self.log({"type": "response_item", "payload": told})
            return said
        item = {"type": "CommandExecution", "id": name, "exit_code": code}
        self.log({"type": "event_msg", "payload": {"type": "item_completed", "item": item}})
        return said + nested(self.send("PostToolUse", **call, **fields, tool_response=output))

    def run(self, command, code=0, output=""):
        return self.call("Bash", command, code, output)

    def read(self, path):
        return self.run(f"nl -ba {path} | sed -n '1,80p'")

    def write(self, path, text):
        return self.apply(f"*** Add File: {path}", f"+{text}")

    def edit(self, path, old, new):
        return self.apply(f"*** Update File: {path}", "@@", f"-{old}", f"+{new}")

    def apply(self, *parts):
        return self.call("apply_patch", patch(*parts))

    def stop(self, is_again=False):
        return continued(self.send("Stop", stop_hook_active=is_again, last_assistant_message="Ok."))

    def reach(self, tokens):
        info = {"last_token_usage": {"input_tokens": tokens, "total_tokens": tokens}}
        body = {"type": "token_count", "info": info | {"model_context_window": 200_000}}
        self.log({"type": "event_msg", "payload": body})

    def compact(self):
        self.log({"type": "compacted", "payload": {}})
        self.begin("compact")


class Gemini(Agent):
    name = installed_for = "gemini"

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.transcript = self.home.path / f".gemini/tmp/p/chats/session-{self.id}.jsonl"
        self.variables = {"GEMINI_SESSION_ID": self.id}

    def send(self, event, **fields):
        common = {"session_id": self.id, "transcript_path": str(self.transcript)}
        common |= {"cwd": str(self.project), "timestamp": dated(next(_MOMENTS))}
        return self.post(common | {"hook_event_name": event, **fields})

    def begin(self):
        return nested(self.send("SessionStart", source="startup"))

    def prompt(self, text):
        return nested(self.send("BeforeAgent", prompt=text))

    def call(self, tool, arguments, told="Done.", **response):
        before = self.send("BeforeTool", tool_name=tool, tool_input=arguments)
        if before.get("decision") == "deny":
            return "STOPPED " + before["reason"]
        assert "hookSpecificOutput" not in before  # it would be lost
        response["llmContent"] = told
        after = self.send("AfterTool", tool_name=tool, tool_input=arguments, tool_response=response)
        return nested(after)

    def run(self, command, code=0, output=""):
        told = f"Output: {output}" + f"\nExit Code: {code}" * bool(code) + "\nProcess Group PGID: 7"
        told = f"<untrusted_context>\n{told}\n</untrusted_context>"
        return self.call("run_shell_command", {"command": command}, told)

    def read(self, path, **response):
        return self.call("read_file", {"file_path": path}, **response)

    def write(self, path, text):
        return self.call("write_file", {"file_path": path, "content": text + "\n"})

    def edit(self, path, old, new):
        change = {"old_string": old, "new_string": new, "instruction": uuid.uuid4().hex}
        return self.call("replace", {"file_path": path, **change})

    def stop(self, is_again=False):
        """It says of no stop that it is a second one."""
        reason = continued(self.send("AfterAgent", stop_hook_active=False, prompt_response="Ok."))
        return reason + (self.prompt(reason) if reason else "")

    def reach(self, tokens):
        self.log({"id": uuid.uuid4().hex, "type": "gemini", "tokens": {"input": tokens}})

    def compact(self):
        kept = {"id": "kept", "type": "gemini", "content": [{"text": "Got it."}]}
        self.log(kept, {"$patch": {"removeIds": ["old"]}})


class Copilot(Agent):
    """`hooks` are those that it runs for each event, in order."""

    name = installed_for = "copilot"
    hooks = ("own",)

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.transcript = self.home.path / f"copilot/session-state/{self.id}/events.jsonl"
        self.variables = {"COPILOT_CLI": "1", "COPILOT_HOME": f"{self.home.path}/copilot"}

    def send(self, event, claudes_event, own, claudes=None):
        moment, said = next(_MOMENTS), []
        for hook in self.hooks:
            if hook == "own":
                common = {"sessionId": self.id, "timestamp": moment, "cwd": str(self.project)}
                reply = self.post(common | own, event)
            else:
                common = {"session_id": self.id, "timestamp": dated(moment)}
                common |= {"cwd": str(self.project), "hook_event_name": claudes_event}
                reply = self.post(common | (claudes or own), installed_for="")
            if reply.get("permissionDecision") == "deny":
                return "STOPPED " + reply["permissionDecisionReason"]
            said.append(reply.get("additionalContext", "") or continued(reply))
        return "".join(said)

    def begin(self):
        return self.send("sessionStart", "SessionStart", {"source": "new"})

    def prompt(self, text):
        return self.send("userPromptSubmitted", "UserPromptSubmit", {"prompt": text})

    def call(self, tool, claudes_tool, arguments, told="Done."):
        own = {"toolName": tool, "toolArgs": arguments}
        claudes = {"tool_name": claudes_tool, "tool_input": arguments}
        if (said := self.send("preToolUse", "PreToolUse", own, claudes)).startswith("STOPPED"):
            return said
        own["toolResult"] = {"textResultForLlm": told}
        claudes["tool_result"] = {"text_result_for_llm": told}
        return said + self.send("postToolUse", "PostToolUse", own, claudes)

    def run(self, command, code=0, output=""):
        told = f"{output}\n<shellId: 0 completed with exit code {code}>"
        return self.call("bash", "Bash", {"command": command, "description": "Run it"}, told)

    def read(self, path):
        return self.call("view", "Read", {"path": f"{self.project}/{path}"})

    def write(self, path, text):
        return self.call("create", "Write", {"path": f"{self.project}/{path}", "file_text": text})

    def edit(self, path, old, new):
        change = {"path": f"{self.project}/{path}", "old_str": old, "new_str": new}
        return self.call("edit", "Edit", change)

    def apply(self, *parts):
        return self.call("apply_patch", "Edit", patch(*parts))

    def stop(self, is_again=False):
        reason = self.send("agentStop", "Stop", {"stop_hook_active": is_again})
        return reason + (self.prompt(reason) if reason else "")

    def reach(self, tokens):
        usage = {"inputTokens": tokens, "maxPromptTokens": 200_000}
        self.log({"type": "session.usage_record", "data": {"usage": usage}})

    def compact(self):
        done = {"success": True, "postCompactionTokens": 3_000}
        self.log({"type": "session.compaction_complete", "data": done})


class CopilotWithClaudesHooks(Copilot):
    hooks = ("claude",)


class CopilotWithBoth(Copilot):
    hooks = ("own", "claude")


class Cursor(Agent):
    name = "cursor"

    def send(self, event, **fields):
        common = {"conversation_id": self.id, "generation_id": uuid.uuid4().hex}
        common |= {"cursor_version": "2.5", "workspace_roots": [str(self.project)]}
        return self.post(common | {"hook_event_name": event, **fields})

    def begin(self):
        return self.send("sessionStart").get("additional_context", "")

    def prompt(self, text):
        assert not self.send("beforeSubmitPrompt", prompt=text)
        return ""

    def run(self, command, code=0, output=""):
        call = {"tool_name": "Shell", "tool_input": {"command": command}}
        if before := self.send("preToolUse", **call):
            assert nested(before).startswith("STOPPED")
            return nested(before)
        told = json.dumps({"exitCode": code, "stdout": output})
        return self.send("postToolUse", **call, tool_output=told).get("additional_context", "")


class VSCode(Agent):
    name, installed_for = "vscode", "copilot"

    def send(self, event, **fields):
        common = {"session_id": self.id, "timestamp": dated(next(_MOMENTS))}
        return self.post(common | {"cwd": str(self.project), "hook_event_name": event, **fields})

    def begin(self):
        return nested(self.send("SessionStart", source="new"))

    def prompt(self, text):
        assert not self.send("UserPromptSubmit", prompt=text)
        return ""

    def run(self, command, code=0, output=""):
        call = {"tool_name": "run_in_terminal", "tool_input": {"command": command}}
        said = nested(self.send("PreToolUse", **call))
        return said + nested(self.send("PostToolUse", **call, tool_response=output))
