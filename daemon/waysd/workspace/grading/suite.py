"""Cases that are ready to run, with the ways that each is held against."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from waysd.base.errors import MisuseError
from waysd.engine.frame import Frame, Lane
from waysd.workspace.grading.case import Case, Format
from waysd.workspace.grading.names import Names, default_spelling, is_skill
from waysd.workspace.ranking.values import Catalog, Target

NO_TRIGGER = "no prompt can fire its way"


@dataclass(frozen=True)
class Suite:
    cases: list[Case]
    target: Target
    catalog: Catalog
    names: Names
    in_force: frozenset[str]  # the ways there would be, had no suite brought in skills
    warnings: list[str]

    @property
    def threshold(self) -> float:
        return float(self.catalog.settings["semantic_fire_probability"])

    def id_of(self, name: str) -> str:
        return self.names.typed(name, self.catalog)

    def selected(self, tags: Sequence[str], ways: Sequence[str]) -> list[Case]:
        """Those with any of the tags that name any of the ways, or that expect their silence."""
        ids = frozenset(map(self.id_of, ways))
        if unnamed := ids.difference(way for case in self.cases for way in case.named):
            raise MisuseError(f"no case names {min(unnamed)}; write golden prompts or cases for it")
        cases = [case for case in self.cases if not tags or not set(tags).isdisjoint(case.tags)]
        if ids:
            cases = [
                case if case.named else replace(case, subjects=ids & self.field(case))
                for case in cases
                if not ids.isdisjoint(case.named or self.field(case))
            ]
        if not cases:
            known = ", ".join(sorted({tag for case in self.cases for tag in case.tags})) or "none"
            cause = f"no case to run has the tag {' or '.join(tags)}; the tags in use: {known}"
            raise MisuseError(cause if self.cases else "the suite holds no case")
        return cases

    def field(self, case: Case) -> frozenset[str]:
        """The ways whose firing or silence counts for a case."""
        return case.subjects or self._fields[case.format].union(case.named)

    @cached_property
    def _fields(self) -> dict[Format, frozenset[str]]:
        """A suite about skills is not failed by a way, nor one about ways by a skill not in use."""
        eligible = frozenset(way.id for way in self.catalog.ways.values() if way.eligible)
        kinds: defaultdict[Format, set[bool]] = defaultdict(set)
        for case in self.cases:
            kinds[case.format].update(map(is_skill, case.named))
        fields = dict.fromkeys(kinds, eligible)
        for kind, named in kinds.items():
            if named == {True}:
                fields[kind] = frozenset(filter(is_skill, eligible))
            elif named == {False} or kind is Format.GOLDEN:
                fields[kind] = eligible & self.in_force
        return fields

    def why_skipped(self, case: Case) -> str:
        """A golden row is left out if its way could not fire here, whatever it said."""
        if case.format is not Format.GOLDEN or not case.expected:
            return ""
        way = self.catalog.ways.get(case.expected[0])
        if way is None or not way.eligible:
            return "its way is switched off, or its `scope` or `when` leaves it out"
        as_prose = self.catalog.settings["reads_bash_as_prose"]
        if case.frame.lane is Lane.COMMAND and not (as_prose or way.pattern_strict):
            return "descriptions of Bash calls are not matched; see `semantic_bash`"
        return "" if way.alias or "pattern" in way.triggers else NO_TRIGGER

    def co_owners(self, case: Case) -> set[str]:
        """The ways whose golden sidecars hold this prompt: they are meant to fire together."""
        return self._golden_owners.get(case.frame, set())

    @cached_property
    def _golden_owners(self) -> dict[Frame, set[str]]:
        owners: defaultdict[Frame, set[str]] = defaultdict(set)
        for case in self.cases:
            if case.format is Format.GOLDEN:
                owners[case.frame].update(case.expected)
        return owners

    def spelling(self, way: str, case: Case | None = None) -> str:
        """As the case wrote it, or else as the suite first did."""
        own = case.spellings.get(way) if case else None
        return own or self._spellings.get(way) or default_spelling(way)

    @cached_property
    def _spellings(self) -> dict[str, str]:
        return {way: name for case in self.cases[::-1] for way, name in case.spellings.items()}
