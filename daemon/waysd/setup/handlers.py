"""Handlers in a `hooks` object. An event lists groups of them or, in Copilot, bare ones."""

import copy
from collections.abc import Callable, Iterator
from typing import Any

from waysd.hosts.claude.entries import Json


def command_of(handler: Json) -> str:
    return str(handler.get("command") or handler.get("bash"))


def each(hooks: Json) -> Iterator[tuple[str, Json, Json]]:
    """The event, group and handler, in what `take_out` has taken."""
    for event, groups in hooks.items():
        yield from ((event, group, handler) for group in groups for handler in _within(group))


def take_out(settings: Json, chosen: Callable[[str], bool]) -> tuple[Json, Json]:
    """The settings less the handlers whose command is chosen, and those as a `hooks` object."""
    kept: Json = {}
    taken: Json = {}
    for event, groups in settings.get("hooks", {}).items():
        remaining = []
        for group in groups if isinstance(groups, list) else ():
            handlers = _within(group)
            out = [h for h in handlers if isinstance(h, dict) and chosen(command_of(h))]
            if not out:
                remaining.append(group)
                continue
            taken.setdefault(event, []).append(_holding(group, out))
            if rest := [handler for handler in handlers if handler not in out]:
                remaining.append(_holding(group, rest))
        if event not in taken:
            kept[event] = groups
        elif remaining:
            kept[event] = remaining
    if not taken:
        return settings, {}
    result = settings | {"hooks": kept}
    if not kept:
        del result["hooks"]
    return result, taken


def put_in(settings: Json, hooks: Json, places: dict[str, int] | None = None) -> Json:
    """Add the handlers of a `hooks` object that are not there already: last, or at `places`."""
    result = copy.deepcopy(settings)
    for event, groups in hooks.items():
        present = result.setdefault("hooks", {}).setdefault(event, [])
        at = (places or {}).get(event, len(present))
        for group in groups:
            alike = (g for g in present if _within(g) and g.get("matcher") == group.get("matcher"))
            known = [handler for other in alike for handler in _within(other)]
            if new := [handler for handler in _within(group) if handler not in known]:
                present.insert(at, _holding(group, new))
                at += 1
    return result


def places(settings: Json, taken: Json) -> dict[str, int]:
    """Where in each event's list the groups that were taken out whole began."""
    return {
        event: settings["hooks"][event].index(groups[0])
        for event, groups in taken.items()
        if groups[0] in settings["hooks"][event]
    }


def _within(group: object) -> list[Any]:
    if not isinstance(group, dict):
        return []
    if isinstance(handlers := group.get("hooks"), list):
        return handlers
    return [group] if "bash" in group else []


def _holding(group: Json, handlers: list[Any]) -> Json:
    return group if handlers == [group] else group | {"hooks": handlers}
