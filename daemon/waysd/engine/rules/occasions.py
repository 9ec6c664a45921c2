"""The one entry to the rules, for the hook, the audit, what-if and the testers."""

from collections.abc import Iterable
from typing import Any

from waysd.engine.rules.conditions import on_the_act
from waysd.engine.rules.values import Act, Occasion, World
from waysd.engine.way import Way


def occasions(ways: Iterable[Way], act: Act, ledger: Any, world: World) -> list[Occasion]:
    """At most one for each rule. An act with a result is for the rules on `output` alone."""
    return [each for each in findings(ways, act, ledger, world) if not each.unmet]


def findings(ways: Iterable[Way], act: Act, ledger: Any, world: World) -> list[Occasion]:
    """The occasions, and the rules that the act came near, each with the key that excused it."""
    rules = (way for way in ways if way.rule and not way.rule.is_obligation)
    return [found for way in rules if (found := on_the_act(way, act, world))]
