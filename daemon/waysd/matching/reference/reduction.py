"""Cut a long text down to the sentences that carry its most repeated terms."""

import math
import re
from collections import Counter

from waysd.engine.words import FUNCTION_WORDS
from waysd.matching.text import sentences

_TERM = re.compile(r"[\w-]+")
_CJK = re.compile("[\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]")
# Words that briefs and reviews repeat whatever their subject.
_BOILERPLATE = frozenset(
    """agent approve approved blocker blockers body branch claude code context description diff file
    files final merge nit nits plan please pr project prompt report result return review scope
    session ship subagent suggestion suggestions summary task title tool tools use user using
    verdict""".split()  # noqa: SIM905
)
_IGNORED = FUNCTION_WORDS | _BOILERPLATE


def size(text: str) -> int:
    """A rough count of tokens."""
    return max(len(text.split()), len(text) // 4, len(_CJK.findall(text)))


def reduce(text: str, budget: int) -> str:
    if size(text) <= budget:
        return text
    counts = Counter(_terms(text))
    if not counts:
        return text[: budget * 4]
    # A softmax, less its denominator, which changes no ranking.
    top = max(counts.values())
    weights = {term: math.exp(count - top) for term, count in counts.items()}
    parts = sentences(text)
    if len(parts) > 1 and (kept := _best_sentences(parts, weights, budget)):
        return " ".join(kept)
    heaviest = {term for term, _ in counts.most_common(budget)}
    return " ".join(term for term in counts if term in heaviest)


def _terms(text: str) -> list[str]:
    return [term for term in _TERM.findall(text.lower()) if term not in _IGNORED]


def _best_sentences(parts: list[str], weights: dict[str, float], budget: int) -> list[str]:
    def mean_weight(at: int) -> float:
        terms = _terms(parts[at])
        return sum(weights[term] for term in terms) / len(terms) if terms else 0.0

    kept = []
    for at in sorted(range(len(parts)), key=mean_weight, reverse=True):
        cost = max(size(parts[at]), 1)
        if cost <= budget:
            budget -= cost
            kept.append(at)
    return [parts[at] for at in sorted(kept)]
