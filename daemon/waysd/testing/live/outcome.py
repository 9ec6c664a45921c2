"""How one row went, and the name for how it went wrong. No I/O."""

import re
from dataclasses import dataclass
from enum import StrEnum

from waysd.hosts.claude.reply import Failure, Reply
from waysd.testing.live.subject import Delivery
from waysd.testing.matrix import NONE, MatrixRow

ERROR, NOT_RUN = "ERROR", "NOT-RUN"
_ABOUT_ROUTING = re.compile(
    r"^\s*\|.*\bskills?\b.*\||\b(?:would|should) (?:invoke|route to|trigger|fire)\b.*\bskill"
    r"|\bskills?\b.*\bwould (?:fire|trigger|be invoked)|\brouting (?:table|test|decision)",
    re.IGNORECASE | re.MULTILINE,
)


class Shape(StrEnum):
    META_ROUTING_TABLE = "meta-routing-table"
    DECLINED = "declined-to-invoke"
    COLD_CACHE = "cold-cache"
    DIFFERENT_SKILL = "different-skill"
    DIFFERENT_PLUGIN = "different-plugin"
    DIFFERENT_WAY = "different-way"
    NOT_INJECTED = "not-injected"
    OVER_TRIGGERED = "over-triggered"


@dataclass(frozen=True, slots=True)
class RowRun:
    row: MatrixRow
    reply: Reply
    answer: Delivery

    @property
    def got(self) -> str:
        """Several ways can fire together, and the expected one need only be among them."""
        if self.answer.error:
            return NOT_RUN if self.reply.cut_short else ERROR
        names = self.answer.names
        return self.row.expected if self.row.expected in names else ",".join(names) or NONE

    @property
    def passed(self) -> bool:
        if self.answer.error:
            return False
        names = self.answer.names
        return not names if self.row.expected == NONE else self.row.expected in names

    def shape(self, noun: str, *, opens_the_run: bool) -> Shape | Failure:
        """Of an attempt that did not pass."""
        if self.answer.error:
            return self.reply.failure or Failure.ERROR
        if self.row.expected == NONE:
            return Shape.OVER_TRIGGERED
        if noun == "way":
            return Shape.DIFFERENT_WAY if self.answer.names else Shape.NOT_INJECTED
        if self.answer.names or self.answer.foreign:
            return Shape.DIFFERENT_SKILL if self.answer.names else Shape.DIFFERENT_PLUGIN
        if _ABOUT_ROUTING.search(self.reply.text):
            return Shape.META_ROUTING_TABLE
        return Shape.COLD_CACHE if opens_the_run and self.reply.cold_cache else Shape.DECLINED


@dataclass(frozen=True, slots=True)
class RowResult:
    id: str
    expected: str
    got: str
    verdict: str

    def passes(self, row: MatrixRow) -> bool:
        return (self.expected, self.verdict) == (row.expected, "PASS")


@dataclass(frozen=True, slots=True)
class RowOutcome:
    first: RowRun
    retry: RowRun | None = None
    shape: str = ""  # of the first attempt, if that failed

    @property
    def final(self) -> RowRun:
        return self.retry or self.first

    @property
    def row(self) -> MatrixRow:
        return self.first.row

    @property
    def passed(self) -> bool:
        return self.final.passed

    @property
    def is_flake(self) -> bool:
        return self.retry is not None and self.passed

    @property
    def result(self) -> RowResult:
        got = " ".join(self.final.got.split())  # the model could have put a tab in it
        return RowResult(self.row.id, self.row.expected, got, "PASS" if self.passed else "FAIL")

    @property
    def retry_verdict(self) -> str | None:
        if self.retry is None:
            return None
        return "retry-passed" if self.passed else "retry-failed"
