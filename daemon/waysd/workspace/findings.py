"""What the rules found in a frame, kept among its facts so that it can be decided again."""

import hashlib
from collections.abc import Iterable
from dataclasses import replace

from waysd.engine.evidence import ABOUT_TEXT, Evidence, Facts
from waysd.engine.rules.values import TRIGGER, Occasion
from waysd.engine.scores import RegexHit

RULES = "rules"  # way to its digest, and `breach`, `unmet` and `unknown` where they apply
RULE_WORDS = ABOUT_TEXT + RULES  # way to its fault or note
_AHEAD_OF_ANY_REGEX = 1_000_000


def keep(findings: Iterable[Occasion], facts: Facts, salt: str = "") -> None:
    """The first breach of each rule stands, among the calls of a batch."""
    for each in findings:
        if facts.answers.get(RULES, {}).get(each.way.id, {}).get("breach"):
            continue
        kept: dict[str, object] = {"digest": each.way.digest}
        if each.fault:
            told = f"{salt} {each.fault} {each.since}".encode("utf-8", "replace")
            kept |= {"breach": hashlib.sha256(told).hexdigest()[:8], "length": len(each.fault)}
        elif each.unmet:
            kept |= {"unmet": each.unmet, "unknown": each.unknown}
        facts.answers.setdefault(RULES, {})[each.way.id] = kept
        if words := each.fault or each.note:
            facts.answers.setdefault(RULE_WORDS, {})[each.way.id] = words


def with_breaches(evidence: Evidence, facts: Facts) -> Evidence:
    """Where no text was stored, a fault still takes up its room."""
    found, words = facts.answers.get(RULES, {}), facts.answers.get(RULE_WORDS, {})
    rules = [way.id for way in evidence.ways if way.rule and way.id in found] if found else []
    breaches = {way: found[way]["breach"] for way in rules if found[way].get("breach")}
    faults = {way: words.get(way) or "x" * found[way].get("length", 1) for way in breaches}
    hits = {
        way: RegexHit(TRIGGER, fault, _AHEAD_OF_ANY_REGEX, on_the_act=True)
        for way, fault in faults.items()
    }
    return (
        replace(evidence, hits={**evidence.hits, **hits}, breaches=breaches) if hits else evidence
    )
