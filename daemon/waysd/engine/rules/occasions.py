"""The one entry to the rules, for the hook, the audit, what-if and the testers."""

from collections.abc import Iterable

from waysd.engine.rules.conditions import on_the_act
from waysd.engine.rules.ledger import Ledger
from waysd.engine.rules.obligations import on_what_is_owed
from waysd.engine.rules.values import Act, Occasion, World
from waysd.engine.way import Way


def occasions(ways: Iterable[Way], act: Act, ledger: Ledger, world: World) -> list[Occasion]:
    """At most one for each rule. An act with a result is for what only that could show."""
    return [each for each in findings(ways, act, ledger, world) if not each.unmet]


def findings(ways: Iterable[Way], act: Act, ledger: Ledger, world: World) -> list[Occasion]:
    """The occasions, and the rules that the act came near, each with the key that excused it."""
    found = (
        on_what_is_owed(way, act, ledger, world)
        if way.rule.is_obligation
        else on_the_act(way, act, world)
        for way in ways
        if way.rule
    )
    return list(filter(None, found))
