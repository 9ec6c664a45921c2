"""Text handling that both matchers use."""

import re

from waysd.engine.words import URL

_FENCED = re.compile(r"```.*?```", re.DOTALL)
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|\n[ \t]*\n\s*")
_MACHINE_OPENINGS = (
    "<task-notification",
    "<agent-message",
    "<cross-session-message",
    "<system-reminder",
    "<local-command",
    "<command-",
    "<persisted-output",
    "[attend",
    "base directory for this skill:",
)


def is_machine_made(prompt: str) -> bool:
    """Claude Code submits its own notifications as prompts, and nothing else marks them."""
    return prompt.lstrip()[:40].lower().startswith(_MACHINE_OPENINGS)


def mask(text: str) -> str:
    """Blank out code blocks and URLs, whose words the user did not choose."""
    return URL.sub(" ", _FENCED.sub(" ", text))


def collapse(text: str) -> str:
    return " ".join(text.split())


def sentences(text: str) -> list[str]:
    return [sentence for part in _SENTENCE_END.split(text) if (sentence := part.strip())]
