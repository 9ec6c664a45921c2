"""Guidance as it was sent. The store keeps each distinct text once, while a turn refers to it."""

import hashlib
import sys
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from waysd.base.redaction import encodable, redact
from waysd.engine import rendering
from waysd.engine.decide import Decided
from waysd.engine.decision import Decision

_SLOT = "\0macro\0"
_EXCERPT_NOTE = "\n\n[Excerpt: "
_UNLIMITED = rendering.Room(sys.maxsize, "utf-16-le")
_OUTPUT = "[The macro's output stood here. It is never stored.]"
_REST = "[The rest may hold a macro's output, which is never stored.]"


def as_sent(decision: Decision, verdict: Decided) -> str:
    """Less secrets and any macro's output."""
    text = _without_output(decision) if decision.way.macro and not decision.check else decision.text
    if decision.interrupts and decision is [d for d in verdict.shown if d.interrupts][-1]:
        text += "".join(verdict.interruption.rpartition(rendering.SEPARATOR)[1:])
    return _redacted(text)


def _without_output(decision: Decision) -> str:
    """Only what the way's own file accounts for is kept."""

    def rendered(output: str) -> str:
        return rendering.render(decision.way, output, fault=decision.fault, room=_UNLIMITED)

    if (text := decision.text) == rendered(""):
        return text
    before, _, after = rendered(_SLOT).partition(_SLOT)
    excerpt, is_cut, _ = text.rpartition(_EXCERPT_NOTE)
    if not is_cut and text.startswith(before) and text.endswith(after):
        return before + _OUTPUT + after
    if is_cut and before.startswith(excerpt):  # it ends before the output begins
        return text
    return before * text.startswith(before) + _REST


@lru_cache(64)
def _redacted(text: str) -> str:
    return redact(encodable(text))


def set_apart(detail: Mapping[str, Any]) -> tuple[Mapping[str, Any], dict[str, str]]:
    """A frame whose decisions name their texts by checksum, and those of them that may be kept."""
    if not detail.get("decisions"):
        return detail, {}
    decisions, texts = [dict(decision) for decision in detail["decisions"]], {}
    may_keep = detail.get("delivered", True) and not detail.get("no_text")
    for decision in decisions:
        if (text := decision.pop("text", "")) and may_keep:
            decision["sent"] = hashlib.sha256(text.encode()).hexdigest()[:24]
            texts[decision["sent"]] = text
    return {**detail, "decisions": decisions}, texts
