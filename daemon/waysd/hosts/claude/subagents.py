"""What Claude Code's files say about subagents."""

import glob
import json
import os

from waysd.base.reading import FileWatch


def transcript_of(session_transcript: str, agent: str) -> str:
    folder, name = f"{session_transcript.removesuffix('.jsonl')}/subagents", f"agent-{agent}.jsonl"
    if os.path.exists(usual := f"{folder}/{name}"):
        return usual
    return next(glob.iglob(f"{glob.escape(folder)}/workflows/*/{glob.escape(name)}"), usual)


def dispatching_call(transcript: str) -> str | None:
    text = FileWatch().read_or_report(transcript.removesuffix("jsonl") + "meta.json", [])
    try:
        return str(json.loads(text or "").get("toolUseId", ""))
    except (ValueError, AttributeError, RecursionError):
        return None


def has_own_instructions(agent_type: str, project: str, host_dir: str) -> bool:
    """A plugin's agents are named `plugin:name`."""
    folders = f"{project}/.claude/agents", f"{host_dir}/agents"
    return ":" in agent_type or any(os.path.isfile(f"{at}/{agent_type}.md") for at in folders)
