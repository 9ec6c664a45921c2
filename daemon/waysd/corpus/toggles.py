"""The `ways:` map in the settings, which switches ways on and off by id or by pattern."""

from collections.abc import Mapping, Sequence


def is_on(way_id: str, toggles: Mapping[str, bool]) -> bool:
    """An exact id wins, then more literal segments, then fewer `**`. A tie goes to off."""
    if way_id in toggles:
        return toggles[way_id]
    ranks = [
        (sum(part not in ("*", "**") for part in parts), -parts.count("**"), not on)
        for key, on in toggles.items()
        if _covers(parts := key.strip("/").split("/"), way_id.split("/"))
    ]
    return not max(ranks)[2] if ranks else True


def _covers(pattern: Sequence[str], segments: Sequence[str]) -> bool:
    """`*` stands for one segment, and `**` for one or more."""
    reached = {0}
    for part in pattern:
        if part == "**":
            reached = set(range(min(reached, default=len(segments)) + 1, len(segments) + 1))
        else:
            reached = {
                at + 1 for at in reached if at < len(segments) and part in ("*", segments[at])
            }
    return len(segments) in reached
