"""The hosts, and which of them is calling. A hook that was installed for one may run in another."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from waysd.engine.frame import Frame
from waysd.engine.habits import Habits
from waysd.hosts.claude.adapter import ClaudeCode
from waysd.hosts.codex.adapter import Codex
from waysd.hosts.copilot.adapter import Copilot
from waysd.hosts.cursor.adapter import Cursor
from waysd.hosts.gemini.adapter import Gemini
from waysd.hosts.host import Host, PayloadError, Signs
from waysd.hosts.jsonl import Row
from waysd.hosts.vscode.adapter import VSCode
from waysd.record.formats import DEFAULT_HOST

# Those with the surest signs are asked first.
HOSTS: dict[str, Host] = {
    host.name: host for host in (Cursor(), Codex(), Gemini(), VSCode(), Copilot(), ClaudeCode())
}


class UnknownCallerError(PayloadError):
    pass


def recognise(payload: Row, signs: Signs) -> Host:
    if signs.host and signs.host not in HOSTS:
        raise UnknownCallerError("the request names a host that this version does not know")
    found = next((host for host in HOSTS.values() if host.is_caller(payload, signs)), None)
    if host := found or HOSTS.get(signs.host):
        return host
    raise UnknownCallerError("the hook was run by an agent that Ways does not know")


def title_of(host: str) -> str:
    return HOSTS[host].title if host in HOSTS else host


def habits_of(host: str) -> Habits:
    return HOSTS.get(host, HOSTS[DEFAULT_HOST]).habits


def as_recorded(frame: Frame, detail: Mapping[str, Any]) -> Frame:
    """A stored frame, as its host sent it."""
    habits = habits_of(detail.get("host", ""))
    return replace(frame, habits=habits, carries_text=not detail.get("mute"))
