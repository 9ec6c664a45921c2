"""What a provider hands back, and reading JSON whose shape cannot be trusted."""

from dataclasses import dataclass
from typing import Any

from waysd.judge.cost import CallUsage, count


@dataclass(frozen=True, slots=True)
class ProviderReply:
    answer: object  # the tool call's arguments. Never prose, which could echo the prompt
    usage: CallUsage


def dig(value: object, *path: str | int) -> Any:
    """None if any step is missing."""
    for step in path:
        if isinstance(value, list):
            value = dict(enumerate(value))
        value = value.get(step) if isinstance(value, dict) else None
    return value


def first_with(items: object, wanted: str, *path: str) -> Any:
    listed = items if isinstance(items, list) else []
    return next((item for item in listed if dig(item, *path) == wanted), None)


def anthropic_usage(usage: object) -> CallUsage:
    names = "input", "output", "cache_read_input", "cache_creation_input"
    given, written, read, kept = (count(dig(usage, f"{name}_tokens")) for name in names)
    return CallUsage(given, written, read, kept)
