"""Running the hook as Claude Code does."""

import json
import os
import subprocess


def send_prompt(
    command: str, prompt: str, session: str, project: str, timeout: float | None = None
) -> tuple[str, str]:
    """The guidance that Claude would get, and what the command had to say to the user."""
    payload = {
        "hook_event_name": "UserPromptSubmit",
        "session_id": session,
        "cwd": project,
        "prompt": prompt,
    }
    done = subprocess.run(
        command,
        shell=True,
        input=json.dumps(payload).encode(),
        capture_output=True,
        env=os.environ | {"CLAUDE_PROJECT_DIR": project},
        timeout=timeout,
    )
    reply = json.loads(done.stdout or "{}")
    said = done.stderr.decode("utf-8", "replace") or reply.get("systemMessage", "")
    return reply.get("hookSpecificOutput", {}).get("additionalContext", ""), said
