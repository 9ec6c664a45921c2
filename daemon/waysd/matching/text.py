"""Text handling that both matchers use."""

import re

from waysd.engine.words import URL

REPLY_START = 2_000  # characters; all that the reference matcher reads of a reply
_REPLY_END = 600
_FENCED = re.compile(r"```.*?```", re.DOTALL)
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|\n[ \t]*\n\s*")
_MACHINE_OPENINGS = (
    "<task-notification",
    "<agent-message",
    "<cross-session-message",
    "<teammate-message",
    "<ci-monitor-event",
    "<channel source=",
    "<system-reminder",
    "<local-command",
    "<command-",
    "<persisted-output",
    "[attend",
    "base directory for this skill:",
)
_RELAYED = re.compile(
    r"(?:an?|another|the|your) (?:\w+ ){0,2}(?:session|agent|teammate|coordinator)"
    r" sent (?:you )?a message[^\n:]{0,80}:\s*"
)


def is_machine_made(prompt: str) -> bool:
    """Claude Code submits notifications and other agents' messages as prompts, unmarked."""
    start = prompt.lstrip()[:200].lower()
    relayed = _RELAYED.match(start)
    return start.startswith(_MACHINE_OPENINGS, relayed.end() if relayed else 0)


def both_ends(reply: str) -> str:
    """All that is kept of an agent's reply, which must have been redacted."""
    reply = reply.rstrip()
    if len(reply) <= REPLY_START + _REPLY_END:
        return reply
    return f"{reply[:REPLY_START]}\n\n{reply[-_REPLY_END:]}"


def mask(text: str) -> str:
    """Blank out code blocks and URLs, whose words the user did not choose."""
    return URL.sub(" ", _FENCED.sub(" ", text))


def collapse(text: str) -> str:
    return " ".join(text.split())


def sentences(text: str) -> list[str]:
    return [sentence for part in _SENTENCE_END.split(text) if (sentence := part.strip())]
