"""Which bundled ways speak of the same work as a way of the team's.

It is told from words alone, so it holds under any model or none, and lint needs no index.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise

from waysd.engine.way import Kind, Way
from waysd.engine.words import stems

NOTHING = "none"  # as the value of `covers`

# The share of a way's words that must point to a bundled way, if it names that work and if not.
_OVERLAP, _UNNAMED_OVERLAP = 0.08, 0.25
_OF_BEST = 0.35  # and this much of the share that points to the nearest one
_SAME_WORK = 0.14  # and to all that it names together, for it to stand in for them
_ABOUT_WAYS = "meta/knowledge"  # this product's manual, which is no team's work
# The share of a bundled way's examples that have a word: for it to be usual, and to name the work.
_USUAL, _NAMING = 0.08, 0.15
_TITLE_SHARE = 0.04  # what a word of its own description or triggers counts for, beside those
_RARE = 0.04  # a word with about this share among all ways says little of any
# These say whose guidance it is and that it is guidance, but not what it is about.
_FILLER = frozenset(
    stems(
        """team project repo repository company org house local own custom personal internal shared
        general common default standard convention rule guideline guide guidance policy practice
        style format etiquette hygiene process procedure workflow checklist instruction note tip way
        best good proper new every always never use using used follow work working write writing
        make making create creating add adding run running do doing handle handling manage managing
        change changing update updating keep get need want one thing code codebase src lib app main
        dev"""
    )
)
_REGEX_SYNTAX = re.compile(r"\\[a-zA-Z]|\[[^\]]*\]|\(\?[-\w]*:?|(?<=\w)s\?")
_FILE_ENDING = re.compile(r"\.[({]?[\w|,?]{1,30}[)}]?\$?(?=$|[,|])")
_HEADING = re.compile(r"^#+ +(.+)", re.MULTILINE)
_CLAUSE_END = re.compile(r"[,:;(]|\.\s|\s[-\u2013\u2014]\s|\s(?:with|using|at)\s")
_PART_OF = re.compile(r"\s(?:for|of|under|inside|within)\s")
_OPTION = re.compile(r"(?<![\w\[-])--?[a-z]")


@dataclass(frozen=True, slots=True)
class Cover:
    way: Way  # the team's
    bundled: Way
    # It fires wherever the bundled way would. If not, it silences that only where it fires anyway.
    is_whole: bool


def covers_among(ways: Iterable[Way], bundled: Sequence[Way]) -> list[Cover]:
    """`bundled` includes those that a way of the same id has replaced."""
    own = [way for way in ways if way.root.name != "bundled" and not way.section]
    others = tuple(way for way in bundled if way.kind is Kind.WAY)
    if not (own and others):
        return []
    lexicon, replaced = _lexicon(others), {way.id for way in own}
    found = (cover for way in own if way.kind is not Kind.CHECK for cover in _of(way, lexicon))
    return [cover for cover in found if cover.bundled.id not in replaced]


def named(name: str, bundled: Iterable[Way]) -> list[Way]:
    """By its id, or the end of that."""
    return [w for w in bundled if w.kind is Kind.WAY and f"/{w.id}".endswith(f"/{name.strip('/')}")]


class _Lexicon:
    """How often each word is used of each bundled way's work."""

    def __init__(self, ways: Sequence[Way]) -> None:
        self.ways = ways
        self.shares: defaultdict[str, dict[Way, float]] = defaultdict(dict)
        for way in ways:
            if way.state_trigger or not way.alias or way.id.startswith(_ABOUT_WAYS):
                continue
            prompts = [example.prompt for example in way.examples if example.relevant]
            counts = Counter(stem for prompt in prompts for stem in set(stems(prompt)))
            titles = (way.description.lower(), way.vocabulary, _triggers(way), _places(way))
            for stem, share in (
                *((stem, count / len(prompts)) for stem, count in counts.items()),
                *((stem, _TITLE_SHARE) for text in titles for stem in set(stems(text))),
                *((stem, _NAMING) for stem in stems(_name(way))),
            ):
                self.shares[stem][way] = self.share(stem, way) + share

    def share(self, stem: str, way: Way) -> float:
        return self.shares.get(stem, {}).get(way, 0.0)

    def names(self, stem: str, way: Way) -> bool:
        share = self.share(stem, way)
        return share >= _NAMING and (
            stem in stems(_name(way)) or 3 * share >= sum(self.shares[stem].values())
        )

    def pointed_to(self, words: Counter[str]) -> dict[Way, float]:
        """Each word is divided among the ways that use it."""
        found: defaultdict[Way, float] = defaultdict(float)
        for stem, count in words.items():
            shares = self.shares.get(stem, {})
            part = count / words.total() / (sum(shares.values()) + _RARE)
            for way, share in shares.items():
                found[way] += part * share
        return found


_lexicon = lru_cache(maxsize=2)(_Lexicon)


@lru_cache(maxsize=4_096)
def _of(way: Way, lexicon: _Lexicon) -> tuple[Cover, ...]:
    if way.covers:
        chosen = (other for name in way.covers for other in named(name, lexicon.ways))
        return tuple(Cover(way, other, not way.rule) for other in dict.fromkeys(chosen))
    is_replacement = any(other.id == way.id for other in lexicon.ways)
    return () if way.rule or is_replacement else tuple(_guessed(way, lexicon))


def _guessed(way: Way, lexicon: _Lexicon) -> Iterator[Cover]:
    heading = _HEADING.search(way.body)
    about = (way.description or (heading[1] if heading else "")).lower()
    stated = _words(f"{_name(way)} {way.description or f'{about} {_triggers(way)} {_places(way)}'}")
    texts = (_name(way), about, about, way.vocabulary, _triggers(way), _places(way))
    pointed = lexicon.pointed_to(Counter(stem for text in texts for stem in _words(text)))
    best = max(pointed.values(), default=0.0)
    near = [other for other, share in pointed.items() if share >= max(_OVERLAP, best * _OF_BEST)]
    subjects = [other for other in near if any(lexicon.names(stem, other) for stem in stated)]
    # "A/B tests" names the work, and its vocabulary shows that it is another.
    vocabulary = _words(way.vocabulary) if way.kind is Kind.WAY else []
    typed = lexicon.pointed_to(Counter(vocabulary))
    is_general = (
        _may_be_general(way)
        and sum(pointed[other] for other in subjects) >= _SAME_WORK
        and (not vocabulary or sum(typed.get(other, 0) for other in subjects) >= _OVERLAP)
        and not _is_limited(way, about, subjects, lexicon)
    )
    # What is only mentioned after the way's subject is not a subject too.
    leading = _words(f"{_name(way)} {_opening(about)}")
    first = [other for other in subjects if any(lexicon.names(stem, other) for stem in leading)]
    if len(first) > 1 and " and " not in _opening(about):  # "testing API endpoints" is both at once
        is_general = False
    first = [other for other in first if pointed[other] >= best / 2]
    for other in sorted(near, key=lambda other: other.id):
        if other in subjects:
            yield Cover(way, other, is_general and other in (first or subjects))
        elif pointed[other] == best >= _UNNAMED_OVERLAP:
            yield Cover(way, other, is_whole=False)


def _may_be_general(way: Way) -> bool:
    """One that waits for certain files or options, or is there to stop a call, keeps to that."""
    if way.kind not in (Kind.WAY, Kind.CURSOR_RULE, Kind.COPILOT_INSTRUCTIONS):
        return False
    if way.interrupt or way.awaited_files or way.threshold:
        return False
    is_for_program = way.commands and not _OPTION.search(way.commands.source)
    return bool(way.alias or way.state_trigger or way.pattern or is_for_program)


def _is_limited(way: Way, about: str, subjects: Collection[Way], lexicon: _Lexicon) -> bool:
    """Whether it is about some of that work only: "billing tests", "tests of the importer"."""

    def is_subject(stem: str) -> bool:
        return any(lexicon.names(stem, other) for other in subjects)

    def is_beyond(words: Iterable[str], share: float) -> bool:
        foreign = set(words).difference(stems(way.root.project.rpartition("/")[2]))
        return any(all(lexicon.share(stem, it) < share for it in subjects) for stem in foreign)

    opening = _opening(about)
    said = _words(opening)
    listed = {stem for other in subjects for stem in stems(other.alias)}
    modifiers = {before for before, stem in pairwise(stems(opening)) if is_subject(stem)}
    # A word that its author gave twice is what the way is about, and not just its wording.
    repeated = _words(f"{way.id} {way.vocabulary} {_triggers(way)} {_places(way)}")
    limits = {s for s in said if s in repeated and (s in modifiers or s not in listed)}
    for found in _PART_OF.finditer(opening):
        before = stems(opening[: found.start()])
        # "Commit conventions for Acme" tells whose they are.
        if any(map(is_subject, before)) and before[-1] not in _FILLER:
            limits.update(set(_words(opening[found.end() :])) - listed)
    if not way.description:
        limits.update(_words(_triggers(way)))
    return is_beyond(limits, _USUAL) or is_beyond(_words(_places(way)), _TITLE_SHARE)


def _opening(about: str) -> str:
    return _CLAUSE_END.split(about, maxsplit=1)[0]


def _words(text: str) -> list[str]:
    return [stem for stem in dict.fromkeys(stems(text)) if stem not in _FILLER]


def _name(way: Way) -> str:
    return way.id.rpartition("/")[2]


def _triggers(way: Way) -> str:
    return " ".join(_REGEX_SYNTAX.sub(" ", it.source) for it in (way.pattern, way.commands) if it)


def _places(way: Way) -> str:
    sources = (_FILE_ENDING.sub(" ", it.source) for it in (way.files, way.paths) if it)
    return " ".join(_REGEX_SYNTAX.sub(" ", source) for source in sources)
