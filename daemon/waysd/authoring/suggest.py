"""A way's vocabulary beside the words of its body."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass

from waysd.engine.way import Way
from waysd.engine.words import URL, stems

_WORD = re.compile(r"[^\W\d_]{3,}")
_COMMENT = re.compile(r"<!--.*?-->", re.DOTALL)
# Frequent in any advice, and so of no use for telling one way from another.
_FILLER = frozenset(
    """already always another because between both doesn each else even every get gets instead isn
    like make makes many most much need needs never often once one only other own rather same see
    still such through two unless until use used uses using whether while without""".split()  # noqa: SIM905
)


@dataclass(frozen=True, slots=True)
class Term:
    word: str  # the commonest spelling
    count: int
    stem: str


@dataclass(frozen=True, slots=True)
class Suggestion:
    gaps: list[Term]  # frequent in the body, and absent from the alias
    coverage: list[Term]  # in both
    unused: list[str]  # vocabulary that the body lacks
    vocabulary: str  # as it is, and the gaps


def terms(text: str) -> list[Term]:
    """Most frequent first."""
    spellings: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for word in _WORD.findall(URL.sub(" ", _COMMENT.sub(" ", text)).lower()):
        for stem in stems(word) if word not in _FILLER else ():
            spellings[stem][word] += 1
    found = (Term(seen.most_common(1)[0][0], seen.total(), s) for s, seen in spellings.items())
    return sorted(found, key=lambda term: (-term.count, term.word))


def suggest(way: Way, min_frequency: int) -> Suggestion:
    known = set(stems(f"{way.description} {way.vocabulary}".lower()))
    body = terms(f"{way.anchor}\n{way.body}")
    in_body = set(stems(f"{way.anchor}\n{way.body}".lower()))
    gaps = [term for term in body if term.count >= min_frequency and term.stem not in known]
    words = way.vocabulary.split()
    return Suggestion(
        gaps,
        [term for term in body if term.stem in known],
        [word for word in words if not in_body.issuperset(stems(word.lower()))],
        " ".join([*words, *(term.word for term in gaps)]),
    )
