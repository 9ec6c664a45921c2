"""How each agent is started against a mock, and how its model's API words a step."""

import json

from tests.agents.steps import Edit, Patch, Read, Say, Shell, Write
from tests.support.home import write_file

REPLY_TOKENS = 25


def _stream(*events):
    return "text/event-stream", "".join(f"data: {json.dumps(event)}\n\n" for event in events)


class Codex:
    """Speaks OpenAI's Responses API."""

    name = "codex"
    window = 258_400
    routes = ("/v1/responses",)
    loads = ("AGENTS.md",)
    transcripts = ".codex/sessions/**/rollout-*.jsonl"

    def prepare(self, home):
        """Its flags say it all."""

    def launch(self, url, project, prompt):
        settings = {
            "model_provider": "scripted",
            "model_providers.scripted.name": "scripted",
            "model_providers.scripted.base_url": f"{url}/v1",
            "model_providers.scripted.env_key": "SCRIPTED_KEY",
            "approval_policy": "never",
            "sandbox_mode": "danger-full-access",
            "model": "gpt-5.5",
        }
        flags = [f"--config={key}={json.dumps(value)}" for key, value in settings.items()]
        # A person approves hooks in /hooks, which a run without a terminal does not have.
        return ["exec", *flags, "--dangerously-bypass-hook-trust", prompt], {
            "SCRIPTED_KEY": "dummy"
        }

    def is_a_turn(self, body):
        return bool(body.get("tools"))

    def messages(self, body):
        return body["input"]

    def is_the_models(self, message):
        return message.get("role") == "assistant" or message["type"].endswith("_call")

    def reply(self, step, number, tokens, project, route):
        item = {"call_id": f"call-{number}", **self._item(step)}
        usage = {"input_tokens": tokens, "output_tokens": REPLY_TOKENS}
        response = {
            "id": f"response-{number}",
            "usage": usage | {"total_tokens": sum(usage.values())},
        }
        return _stream(
            {"type": "response.output_item.done", "item": item},
            {"type": "response.completed", "response": response},
        )

    def _item(self, step):
        match step:
            case Say(text):
                content = [{"type": "output_text", "text": text}]
                return {"type": "message", "role": "assistant", "content": content}
            case Shell(command):
                arguments = json.dumps({"cmd": command})
                return {"type": "function_call", "name": "exec_command", "arguments": arguments}
            case Read(path):
                return self._item(Shell(f"cat {path}"))
            case Patch(changes):
                lines = ["*** Begin Patch", *map(self._hunk, changes), "*** End Patch"]
                return {
                    "type": "custom_tool_call",
                    "name": "apply_patch",
                    "input": "\n".join(lines),
                }
        return self._item(Patch([step]))

    def _hunk(self, change):
        if isinstance(change, Write):
            return f"*** Add File: {change.path}\n+{change.line}"
        return f"*** Update File: {change.path}\n@@\n-{change.old}\n+{change.new}"


class Gemini:
    """Speaks the Gemini API."""

    name = "gemini"
    window = 1_048_576
    routes = (":streamGenerateContent", ":generateContent")
    loads = ("GEMINI.md",)
    transcripts = ".gemini/tmp/*/chats/*.jsonl"

    def prepare(self, home):
        settings = {
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "privacy": {"usageStatisticsEnabled": False},
            "model": {"disableLoopDetection": True},  # or it has another model judge a long turn
        }
        write_file(home / ".gemini/settings.json", json.dumps(settings))

    def launch(self, url, project, prompt):
        variables = {
            "GOOGLE_GEMINI_BASE_URL": url,
            "GEMINI_API_KEY": "dummy",
            "GEMINI_CLI_TRUST_WORKSPACE": "true",
        }
        return ["--model", "gemini-2.5-pro", "--yolo", "--prompt", prompt], variables

    def is_a_turn(self, body):
        return bool(body.get("tools"))

    def messages(self, body):
        return body["contents"]

    def is_the_models(self, message):
        return message["role"] == "model"

    def reply(self, step, number, tokens, project, route):
        part = {"text": step.text} if isinstance(step, Say) else {"functionCall": self._call(step)}
        response = {
            "candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}],
            "usageMetadata": {
                "promptTokenCount": tokens,
                "candidatesTokenCount": REPLY_TOKENS,
                "totalTokenCount": tokens + REPLY_TOKENS,
            },
        }
        return (
            _stream(response) if "stream" in route else ("application/json", json.dumps(response))
        )

    def _call(self, step):
        match step:
            case Shell(command):
                return {"name": "run_shell_command", "args": {"command": command}}
            case Read(path):
                return {"name": "read_file", "args": {"file_path": path}}
            case Write(path, line):
                return {"name": "write_file", "args": {"file_path": path, "content": f"{line}\n"}}
            case Edit(path, old, new):
                change = {"old_string": old, "new_string": new, "instruction": "Change a line"}
                return {"name": "replace", "args": {"file_path": path, **change}}


class Copilot:
    """Speaks OpenAI's Chat Completions API."""

    name = "copilot"
    window = 64_000
    routes = ("/v1/chat/completions",)
    loads = ("AGENTS.md", "CLAUDE.md", "GEMINI.md")
    transcripts = ".copilot/session-state/*/events.jsonl"

    def prepare(self, home):
        """Its variables say it all."""

    def launch(self, url, project, prompt):
        return ["--prompt", prompt], {
            "COPILOT_PROVIDER_BASE_URL": f"{url}/v1",
            "COPILOT_PROVIDER_API_KEY": "dummy",
            "COPILOT_MODEL": "gpt-4.1",
            "COPILOT_OFFLINE": "true",
            "COPILOT_ALLOW_ALL": "true",
        }

    def is_a_turn(self, body):
        """It asks for a summary with the tools listed but forbidden, while the turn goes on."""
        return bool(body.get("tools")) and body.get("tool_choice") != "none"

    def messages(self, body):
        return body["messages"]

    def is_the_models(self, message):
        return message["role"] == "assistant"

    def reply(self, step, number, tokens, project, route):
        if isinstance(step, Say):
            choice = {"delta": {"content": step.text}, "finish_reason": "stop"}
        else:
            name, arguments = self._call(step, project)
            function = {"name": name, "arguments": json.dumps(arguments)}
            call = {"index": 0, "id": f"call-{number}", "type": "function", "function": function}
            choice = {"delta": {"tool_calls": [call]}, "finish_reason": "tool_calls"}
        choice["delta"]["role"] = "assistant"
        usage = {"prompt_tokens": tokens, "completion_tokens": REPLY_TOKENS}
        kind, text = _stream(
            {
                "id": f"completion-{number}",
                "object": "chat.completion.chunk",
                "created": number,
                "model": "gpt-4.1",
                "choices": [{"index": 0, **choice}],
                "usage": usage | {"total_tokens": sum(usage.values())},
            }
        )
        return kind, text + "data: [DONE]\n\n"

    def _call(self, step, project):
        match step:
            case Shell(command):
                return "bash", {"command": command, "description": "Next step"}
            case Read(path):
                return "view", {"path": str(project / path)}
            case Write(path, line):
                return "create", {"path": str(project / path), "file_text": f"{line}\n"}
            case Edit(path, old, new):
                return "edit", {"path": str(project / path), "old_str": old, "new_str": new}


CODEX, GEMINI, COPILOT = Codex(), Gemini(), Copilot()
