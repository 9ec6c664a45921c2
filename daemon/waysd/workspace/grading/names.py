"""From the names that suites use to ids, and back."""

import difflib
from collections.abc import Collection, Iterable
from dataclasses import replace

from waysd.base.errors import FormatError, MisuseError
from waysd.workspace.grading.case import Case
from waysd.workspace.ranking.values import Catalog

SKILLS, COMMANDS = "skills/", "commands/"  # how their ids begin


def is_skill(way: str) -> bool:
    return way.startswith((SKILLS, COMMANDS))


class _Ambiguous(LookupError):
    pass


class Names:
    def __init__(
        self, ids: Iterable[str], bundled: Collection[str], personal: Collection[str]
    ) -> None:
        """`personal` skills are a last resort, so that a suite means the same on any machine."""
        self._ids, self._bundled, self._personal = dict.fromkeys(ids), bundled, personal

    @classmethod
    def of(
        cls, catalog: Catalog, skills: Iterable[str] = (), personal: Collection[str] = ()
    ) -> "Names":
        bundled = {way.id for way in catalog.ways.values() if way.root == "bundled"}
        return cls([*skills, *catalog.ways], bundled, personal)

    def typed(self, name: str, catalog: Catalog) -> str:
        """For a name on the command line, which may also be a way's file or folder."""
        try:
            return self.id_of(name)
        except LookupError as error:
            if way := catalog.way_in(name):
                return way
            raise MisuseError(str(error)) from None

    def could_mean(self, name: str) -> bool:
        """Whether any way answers to it, even if several do."""
        try:
            self.id_of(name)
        except LookupError as error:
            return isinstance(error, _Ambiguous)
        return True

    def id_of(self, name: str) -> str:
        """A whole id, else a command or a skill, else the end of an id. Raises LookupError."""
        bare = name.replace("\\", "/").removesuffix(".md").removesuffix("/SKILL").strip("/")
        unprefixed = bare.rpartition(":")[2]  # `plugin:skill`
        # A file name is a command's, as ways and skills are named by their folders.
        first = [COMMANDS + bare] if name.endswith(".md") else []
        for way in (*first, bare, COMMANDS + bare, SKILLS + bare, SKILLS + unprefixed):
            if way in self._ids:
                return way
        ending = [way for way in self._ids if way.endswith("/" + bare)]
        ending = [way for way in ending if way not in self._bundled] or ending
        if len(ending) == 1:
            return ending[0]
        if ending:
            raise _Ambiguous(f"`{name}` could be {' or '.join(ending)}; write the whole id")
        if (skill := SKILLS + bare.removeprefix(SKILLS)) in self._personal:
            return skill
        known = {spelling for way in self._ids for spelling in (way, way.rpartition("/")[2])}
        close = difflib.get_close_matches(bare, sorted(known), n=1, cutoff=0.75)
        hint = f"; did you mean `{close[0]}`?" if close else ""
        raise LookupError(f"unknown way or skill `{name}`{hint}")

    def resolved(self, case: Case) -> Case:
        """The case with ids for names. Raises FormatError."""
        ids = {}
        for name in case.named:
            try:
                ids[name] = self.id_of(name)
            except LookupError as error:
                raise FormatError(case.lines.get(name, case.line), str(error)) from None
        expected = tuple(dict.fromkeys(ids[name] for name in case.expected))
        absent = tuple(dict.fromkeys(ids[name] for name in case.absent))
        if both := [name for name in case.absent if ids[name] in expected]:
            line = case.lines.get(both[0], case.line)
            raise FormatError(line, f"`{both[0]}` is both expected and expected to be absent")
        written = {way: name for name, way in ids.items() if name not in case.subjects}
        return replace(case, expected=expected, absent=absent, spellings=written)


def default_spelling(way: str) -> str:
    if way.startswith(COMMANDS):
        return way.removeprefix(COMMANDS) + ".md"
    return way.removeprefix(SKILLS)
