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
    """The id of the Agent call that started a subagent. None until its file is written."""
    text = FileWatch().read_or_report(transcript.removesuffix("jsonl") + "meta.json", [])
    try:
        return str(json.loads(text or "").get("toolUseId", ""))
    except (ValueError, AttributeError, RecursionError):
        return None


def scopes(team: str, *, in_brief: bool) -> frozenset[str]:
    """A way needs one of these to reach an agent. In its own calls a subagent is an agent."""
    if in_brief:
        return frozenset({"subagent", "teammate"} if team else {"subagent"})
    return frozenset({"teammate" if team else "agent"})


def has_own_instructions(agent_type: str, project: str, claude_dir: str) -> bool:
    """Whether the user or a plugin (`plugin:name`) defined this kind of agent."""
    folders = f"{project}/.claude/agents", f"{claude_dir}/agents"
    return ":" in agent_type or any(os.path.isfile(f"{at}/{agent_type}.md") for at in folders)
