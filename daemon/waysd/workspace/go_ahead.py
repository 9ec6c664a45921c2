"""A go-ahead, such as "yes, do it", sets off the work that the agent's last reply offered."""

import re
from collections import ChainMap
from collections.abc import Callable, Collection
from dataclasses import replace

from waysd.engine.evidence import Evidence, Topic
from waysd.engine.fire_rule import lowest_of_note, semantic_bar
from waysd.engine.frame import Frame, Lane
from waysd.engine.scores import GoAhead, Score, Scores
from waysd.engine.settings import Settings
from waysd.engine.way import Way
from waysd.matching.fused.cutting import is_short, reply_end

GO_AHEAD = "go_ahead"  # among the signals: the factor by which the offer's probability was taken
_PLAIN_ASSENT = 0.9
# The gate takes most short answers for a yes. "No problem" and "no, go ahead" are one.
_REFUSAL = re.compile(
    r"(?!.*\b(?:go ahead|go for it|proceed)\W*$)"
    r"\W*(?:(?:no|n|nope|nah|stop|cancel)(?:\s*[,.!;]|\W*$|\s+(?:no|thanks?|please|not|stop)\b)"
    r"|(?:no\s+)?(?:don['\u2019]?t|do not)\b(?! forget)|not (?:now|yet)\b"
    r"|(?:hm+|thanks|thank you)\W*$|I(?:['\u2019]ll| will) .*\bmyself\b)",
    re.IGNORECASE,
)
# The gate was trained on English alone, and a model that the user names has none.
_ASSENT = re.compile(
    r"\W*(?:(?:yes|please|do it|go ahead|proceed|s[iíì]|vale|dale|hazlo|adelante|por favor"
    r"|oui|vas-y|allez-y|d'accord|ja|bitte|mach das|weiter"
    r"|sim|pode|vai|procedi|tak|evet|да|давай|так|はい|お願いします|好的?|是的?"
    r"|可以|继续|繼續|네|응)\W*)+",
    re.IGNORECASE,
)


def with_offer(
    own: Evidence, frame: Frame, settings: Settings, examine: Callable[[Frame], Evidence]
) -> Evidence:
    """What the prompt matches by itself, and what the offer would if it had been typed."""
    if frame.lane is not Lane.PROMPT or settings.matcher != "fused" or not is_short(frame.text):
        return own
    known = own.scores.go_ahead
    if _REFUSAL.match(frame.text):
        known = GoAhead()
    elif _ASSENT.fullmatch(frame.text):
        known = replace(known, chance=max(known.chance, _PLAIN_ASSENT))
    offer = reply_end(frame.context) if known.chance >= lowest_of_note(settings) else ""
    if not offer:
        return replace(own, scores=replace(own.scores, go_ahead=known))

    offered = examine(replace(frame, text=offer, context=""))
    ways = (*own.ways, *own.unheard)
    unmatched = {way.id: way for way in ways if not _is_matched(way, own, settings)}
    corrected = {
        way: is_wanted
        for way, is_wanted in offered.corrected.items()
        if way in unmatched and (known.is_likely or not is_wanted)
    }
    hits = {
        way: hit
        for way, hit in offered.hits.items()
        if known.is_likely and way in unmatched and _hears_offers(unmatched[way])
    }
    scores = _lifted(own.scores, offered.scores, known.chance, unmatched)
    lifted = (way for way in unmatched if scores.best(way)[0] > own.scores.best(way)[0])
    owed = known.ways.union(lifted, hits, corrected)
    tokens = own.scores.tokens + offered.scores.tokens
    if known.is_likely:
        topic = own.topic and _nearer(own.topic, offered.topic or {})
        own = replace(own, subject=f"{own.subject} {offer}", topic=topic)
    return replace(
        own,
        scores=replace(scores, tokens=tokens, go_ahead=GoAhead(known.chance, offer, owed)),
        hits={**own.hits, **hits},
        corrected={**own.corrected, **corrected},
    )


def _nearer(own: Topic, offered: Topic) -> Topic:
    """The calls that follow do what was offered, and whatever the prompt added to it."""
    pairs = ((section, pair, offered.get(section, pair)) for section, pair in own.items())
    return {section: (max(a[0], b[0]), max(a[1], b[1])) for section, a, b in pairs}


def _is_matched(way: Way, own: Evidence, settings: Settings) -> bool:
    """Such a way stays the prompt's, so that feedback on it reaches what made it fire."""
    if way.id in own.corrected:
        return True
    its, support = settings.of(way), own.scores.keyword_support(way.id)
    if (hit := own.hits.get(way.id)) and (
        not hit.needs_floor or support is None or support >= its.keyword_floor_probability
    ):
        return True
    return own.scores.best(way.id)[0] >= semantic_bar(its, boosted=False)


def _hears_offers(way: Way) -> bool:
    """A bundled pattern is a common word, and a hookify condition is on what the user typed."""
    return way.root.name != "bundled" and not way.prompt_tests


def _lifted(own: Scores, offered: Scores, chance: float, ways: Collection[str]) -> Scores:
    """For each model: the prompt and the offer may be in different languages."""
    by_way = dict(own.by_way)
    for way, score in offered.by_way.items():
        probability = chance * score.probability
        if way in ways and (way not in by_way or probability > by_way[way].probability):
            signals = ChainMap({GO_AHEAD: chance}, score.signals)  # type: ignore[arg-type]
            by_way[way] = Score(probability, chance * score.keyword_probability, signals)
    second = own.multilingual
    if offered.multilingual:
        second = _lifted(second or Scores(), offered.multilingual, chance, ways)
    return replace(own, by_way=by_way, trigger=own.trigger or offered.trigger, multilingual=second)
