"""Which ways the judge is asked about. No I/O."""

import heapq
import zlib
from collections.abc import Sequence

from waysd.engine.decision import Decision, Outcome
from waysd.engine.evidence import Evidence
from waysd.engine.way import Way

_SAMPLED_WAYS = 5
_MISSES = (Outcome.NEAR_MISS, Outcome.KEYWORD_GATED)
_SILENT = (*_MISSES, Outcome.HELD_REFIRE)


def candidates(decisions: Sequence[Decision]) -> list[Way]:
    """Matches past their cooldown, best first. One with no room stays in: a block may make some."""
    return [d.way for d in decisions if d.outcome not in _SILENT and d.can_be_vetoed]


def sampled(
    prompt: str, evidence: Evidence, decisions: Sequence[Decision], rate: float
) -> list[Way]:
    """The likeliest ways that did not match, for a share of prompts that were silent or close.

    The draw is by the text, so a prompt that is repeated is not in the end certain to be sent.
    """
    matched = {d.way.id for d in decisions if d.outcome not in _MISSES}
    missed = {d.way.id for d in decisions if d.outcome in _MISSES}
    is_silent = all(d.trigger == "state" for d in decisions)
    if not (missed or is_silent) or zlib.crc32(prompt.encode()) >= rate * 2**32:
        return []
    ranks = {way: (way.id in missed, evidence.scores.best(way.id)[0]) for way in evidence.ways}
    scored = (way for way, rank in ranks.items() if rank[1] >= 0 and way.id not in matched)
    return heapq.nlargest(_SAMPLED_WAYS, scored, key=ranks.__getitem__)
