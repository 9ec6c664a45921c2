"""What each provider and model takes. No temperature, effort or limit's field suits them all."""

import re
from typing import Any

CLAUDE_CODE = "claude-code"
OMIT = "omit"
_HAIKU = "claude-haiku-4-5"
PRESETS: dict[str, dict[str, Any]] = {
    "anthropic": {"base_url": "https://api.anthropic.com", "model": _HAIKU},
    "openrouter": {
        "base_url": "https://openrouter.ai/api/v1",
        "model": "anthropic/claude-haiku-4.5",
    },
    "ollama": {
        "base_url": "http://127.0.0.1:11434/v1",
        "effort": "none",
        "limit_field": "max_tokens",
    },
    "openai": {},
    CLAUDE_CODE: {"model": _HAIKU, "background_timeout_ms": 90_000},
}
_ROOM_TO_THINK = 2048
# These are searched for in a model's name, with dashes for its dots. The first match counts.
_NEVER_THINKS_UNASKED = r"claude-(3|\w+-4)|gpt-[34]"
_REFUSES_TEMPERATURE = r"claude-(?!3|\w+-4-[0-6])|gpt-(?![34]|oss)|(^|/)o\d"
_MESSAGES = {
    r"claude-haiku-5-5": {"thinking": "disabled"},
    r"claude-sonnet-5-5": {"thinking": "between_tools"},
    r"claude-(opus-5|fable|mythos)": {"effort": "low"},
}
_CHAT = {
    r"gpt-[34]|gpt-.*-(pro|chat)": {"effort": OMIT},
    r"gpt-5-[1-9](?!\d|.*codex)|gpt-6-sol": {"effort": "none"},
    r"gpt-|(^|/)o\d": {"effort": "low"},
}


def with_presets(provider: str, own: dict[str, Any]) -> dict[str, Any]:
    """A profile's own values over those of its model, over those of its provider."""
    preset = {"provider": provider} | PRESETS.get(provider, {})
    if provider == CLAUDE_CODE:
        return preset | own
    model = str((preset | own).get("model", "")).lower().replace(".", "-")
    known = _MESSAGES if provider == "anthropic" else _CHAT
    preset |= next((values for name, values in known.items() if re.search(name, model)), {})
    values = preset | own
    effort, thinking = values.get("effort", OMIT), values.get("thinking", OMIT)
    is_stopped = effort == "none" or thinking in ("disabled", "between_tools")
    is_asked = effort != OMIT or thinking != OMIT
    if not is_stopped and (is_asked or not re.search(_NEVER_THINKS_UNASKED, model)):
        values.setdefault("thinking_tokens", _ROOM_TO_THINK)  # thinking spends the answer's limit
    if effort != "none" and re.search(_REFUSES_TEMPERATURE, model):
        values.setdefault("temperature", OMIT)
    return values
