"""Whether a host is willing to run our hooks. Its switches and approvals are only ever read."""

from typing import Any

from waysd.hosts.claude.entries import Json
from waysd.setup.hook_files import CODEX, GEMINI, LABEL, HookFile


def off_switch(host: HookFile, settings: Json) -> str:
    """The key that keeps our hooks from running, if these settings have one."""
    if host is not GEMINI:
        return "disableAllHooks" if host is not CODEX and settings.get("disableAllHooks") else ""
    if _at(settings, "hooksConfig", "enabled") is False:
        return "hooksConfig.enabled to false"
    disabled = _at(settings, "hooksConfig", "disabled")
    return "hooksConfig.disabled" if isinstance(disabled, list) and LABEL in disabled else ""


def _at(value: Any, *keys: str) -> Any:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value
