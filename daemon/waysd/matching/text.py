"""Text handling that both matchers use."""

import re

_FENCED = re.compile(r"```.*?```", re.DOTALL)
URL = re.compile(r"https?://\S+")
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

FUNCTION_WORDS = frozenset(
    """a about after all also an and any are as at be been before being but by can could did do does
    for from had has have he her his how i if in into is it its just may me might more my no not of
    on or our out shall she should so some than that the their them then there these they this those
    to up us was we were what when where which who why will with would you your""".split()  # noqa: SIM905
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
