"""Hide secrets, known by the name that they are given, the option that takes them, or their shape.

The scanners for repositories know vendors' tokens, but not passwords on a command line or in a
sentence, so the rules are ours. Every repetition that could be retried is bounded, so the time is
linear in the text. Quotes are kept, or a command would no longer parse.
"""

from waysd.base.redaction import commands, named, shapes
from waysd.base.redaction.values import MASK

__all__ = ["MASK", "redact"]


def redact(text: str) -> str:
    parts: list[str] = []
    done = 0
    for start, end in sorted([*shapes.find(text), *named.find(text), *commands.find(text)]):
        if start > done or not parts:
            parts += [text[done:start], MASK]
        done = max(done, end)
    return "".join(parts) + text[done:]
