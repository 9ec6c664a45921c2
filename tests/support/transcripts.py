"""Transcripts as Claude Code writes them."""

import json
import time
import uuid
from datetime import UTC, datetime


class Transcript:
    def __init__(self, project, session=None, branch="feature"):
        self.id, self.rows, self.cwd = session or str(uuid.uuid4()), [], str(project)
        self._branch = branch

    def row(self, kind, content, **more):
        now = datetime.fromtimestamp(time.time(), UTC).isoformat()
        common = {"sessionId": self.id, "cwd": self.cwd, "gitBranch": self._branch}
        own = {"type": kind, "uuid": str(uuid.uuid4()), "timestamp": now}
        self.rows.append(common | own | {"message": {"role": kind, "content": content}} | more)
        return self

    def prompt(self, text="go on"):
        return self.row("user", text)

    def reply(self, text="Done."):
        return self.row("assistant", [{"type": "text", "text": text}])

    def using(self, tokens):
        """The size of the context at the reply just made."""
        self.rows[-1]["message"] |= {
            "model": "claude-sonnet-4-5",
            "usage": {"input_tokens": tokens},
        }
        return self

    def call(self, tool, arguments, output="", *, failed=False, call_id=None):
        call_id = call_id or f"toolu_{uuid.uuid4().hex}"
        self.row(
            "assistant", [{"type": "tool_use", "id": call_id, "name": tool, "input": arguments}]
        )
        result = {"type": "tool_result", "tool_use_id": call_id, "content": output}
        return self.row("user", [result | {"is_error": failed}])

    def bash(self, command, output="", **how):
        return self.call("Bash", {"command": command}, output, **how)

    def edit(self, path, old="a", new="b"):
        change = {"file_path": f"{self.cwd}/{path}", "old_string": old, "new_string": new}
        return self.call("Edit", change, "The file has been updated.")

    def save(self, folder, name=None):
        folder.mkdir(parents=True, exist_ok=True)
        path = folder / f"{name or self.id}.jsonl"
        path.write_text("".join(json.dumps(row) + "\n" for row in self.rows))
        return path
