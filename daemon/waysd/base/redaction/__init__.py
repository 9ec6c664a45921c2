"""Hide secrets, known by the name that they are given, the option that takes them, or their shape.

The scanners for repositories know vendors' tokens, but not passwords on a command line or in a
sentence, so the rules are ours. Every repetition that could be retried is bounded, so the time is
linear in the text. Quotes are kept, or a command would no longer parse.
"""

from waysd.base.redaction import commands, named, shapes
from waysd.base.redaction.values import MASK

__all__ = ["MASK", "MAX_TEXT_CHARACTERS", "clean", "encodable", "redact"]

# A request stands at the start or the end of a paste, so the middle is what is dropped.
MAX_TEXT_CHARACTERS = 16_000
# Redacted at each end before the cut, so that no cut parts a secret from what gives it away.
_REDACTED_CHARACTERS = 2 * MAX_TEXT_CHARACTERS


def redact(text: str) -> str:
    parts: list[str] = []
    done = 0
    for start, end in sorted([*shapes.find(text), *named.find(text), *commands.find(text)]):
        if start > done or not parts:
            parts += [text[done:start], MASK]
        done = max(done, end)
    return "".join(parts) + text[done:]


def clean(text: str) -> str:
    """Text as it may be stored, scored and shown."""
    if len(text) > 2 * _REDACTED_CHARACTERS:
        head, tail = text[:_REDACTED_CHARACTERS], text[-_REDACTED_CHARACTERS:]
        # The line at each cut is broken. If there is no other, what is kept lies far from the cut.
        head = head[: head.rfind("\n", MAX_TEXT_CHARACTERS) + 1 or None]
        tail = tail[tail.find("\n", 0, MAX_TEXT_CHARACTERS) + 1 :]
        text = f"{redact(encodable(head))}\n\n{redact(encodable(tail))}"
    else:
        text = redact(encodable(text))
    half = MAX_TEXT_CHARACTERS // 2
    return text if len(text) <= MAX_TEXT_CHARACTERS else f"{text[:half]}\n\n{text[-half:]}"


def encodable(text: str) -> str:
    return text.replace("\0", " ").encode("utf-8", "replace").decode()
