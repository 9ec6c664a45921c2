"""What a call used, and what that costs."""

import math
from dataclasses import dataclass, replace

from waysd.judge.question import INSTRUCTION, Question, dig
from waysd.judge.settings import Profile

# Dollars for a million tokens in and out, by the start of the model's name.
_PRICES = {"claude-haiku-4-5": (1.0, 5.0), "anthropic/claude-haiku-4.5": (1.0, 5.0)}
_CACHE_READ, _CACHE_WRITE = 0.1, 1.25  # times the input price
_SCHEMA_TOKENS = 800  # the schema, and what a provider adds to explain it


@dataclass(frozen=True, slots=True)
class CallUsage:
    """None where the provider did not say."""

    input_tokens: int | None = None  # less those read from or written to the provider's cache
    output_tokens: int | None = None
    cache_read_tokens: int | None = None
    cache_write_tokens: int | None = None
    cost_usd: float | None = None
    cost_source: str = "unknown"


# The tool call's arguments, and what they took. Never prose, which could echo the prompt.
Answer = tuple[object, CallUsage]


def count(value: object) -> int | None:
    return value if type(value) is int and 0 <= value < 1 << 32 else None


def _dollars(value: object) -> float | None:
    if isinstance(value, bool) or not isinstance(value, int | float):
        return None
    return float(value) if 0 <= value < 1e6 else None


def anthropic_usage(usage: object) -> CallUsage:
    names = "input", "output", "cache_read_input", "cache_creation_input"
    given, written, read, kept = (count(dig(usage, f"{name}_tokens")) for name in names)
    return CallUsage(given, written, read, kept)


def openai_usage(usage: object) -> CallUsage:
    given = count(dig(usage, "prompt_tokens"))  # cached ones included
    read = count(dig(usage, "prompt_tokens_details", "cached_tokens"))
    kept = count(dig(usage, "prompt_tokens_details", "cache_write_tokens"))
    fresh = given and max(given - (read or 0) - (kept or 0), 0)
    cost = _dollars(dig(usage, "cost"))  # OpenRouter's addition
    source = "unknown" if cost is None else "provider"
    return CallUsage(fresh, count(dig(usage, "completion_tokens")), read, kept, cost, source)


def prices(profile: Profile) -> tuple[float, float] | None:
    if profile.input_usd_per_mtok is not None and profile.output_usd_per_mtok is not None:
        return profile.input_usd_per_mtok, profile.output_usd_per_mtok
    return next((pair for name, pair in _PRICES.items() if profile.model.startswith(name)), None)


def _by_price_table(usage: CallUsage, profile: Profile) -> float | None:
    known = prices(profile)
    if known is None or usage.input_tokens is None or usage.output_tokens is None:
        return None
    cached = _CACHE_READ * (usage.cache_read_tokens or 0)
    cached += _CACHE_WRITE * (usage.cache_write_tokens or 0)
    return ((usage.input_tokens + cached) * known[0] + usage.output_tokens * known[1]) / 1e6


def priced(usage: CallUsage, profile: Profile) -> CallUsage:
    """The provider's own figure comes first."""
    if usage.cost_usd is not None:
        return usage
    cost = _by_price_table(usage, profile)
    return replace(usage, cost_usd=cost, cost_source="unknown" if cost is None else "price_table")


def estimate(question: Question, profile: Profile) -> float:
    """A generous guess, held against the cap until the real cost is known."""
    tokens = _SCHEMA_TOKENS + math.ceil(len((INSTRUCTION + question.text).encode()) / 3)
    return _by_price_table(CallUsage(tokens, question.max_tokens(profile)), profile) or 0.0
