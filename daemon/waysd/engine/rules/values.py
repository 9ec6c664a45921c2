"""What a rule asks, what the agent did, and what came of holding one against the other."""

import shlex
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Protocol

from waysd.engine.globs import Globs
from waysd.engine.patterns import Pattern

if TYPE_CHECKING:
    from waysd.engine.rules.field_tests import FieldTest
    from waysd.engine.way import Way

TRIGGER = "rule"  # of a rule's decisions


@dataclass(frozen=True, slots=True, eq=False)
class Rule:
    """The keys that make a way a rule. Its `commands`, `files` and `paths` stay on the way."""

    excepted: Globs | None = None
    unless: Pattern | None = None
    adds: Pattern | None = None
    lacks: Pattern | None = None
    output: Pattern | None = None
    branch: Pattern | None = None
    inside: Globs | None = None
    outside: Globs | None = None
    existing: bool | None = None
    run: Pattern | None = None
    must_pass: bool = True
    edit: Globs | None = None
    before: Pattern | None = None
    before_stop: bool = False
    tests: tuple["FieldTest", ...] = ()  # of a hookify rule, in place of the keys
    tools: frozenset[str] = frozenset()  # whose calls they are tried on
    # It is only firm. As in any other way, one of `commands`, `files` and `paths` is then enough.
    has_no_conditions: bool = False

    @property
    def is_obligation(self) -> bool:
        return bool(self.run or self.edit)


@dataclass(frozen=True, slots=True)
class Edit:
    """Text that takes the place of other text. Appending is an edit with no old text."""

    old: str | None  # None: whatever the file holds
    new: str = field(repr=False)
    cell: str | None = None  # of a notebook, whose text this is and not the file's


@dataclass(frozen=True, slots=True)
class Result:
    succeeded: bool | None  # by the host's account; None if it does not say, or the call runs on
    output: str = field(default="", repr=False)
    has_run: bool = True  # False if the call was denied or invalid
    created: bool | None = None  # whether a written file was new, if the host says


@dataclass(frozen=True, slots=True)
class ToolCall:
    """As a host reads it from a hook or a transcript. It is not redacted, so it is never stored."""

    id: str
    tool: str
    cwd: str
    command: str = field(default="", repr=False)  # in the shell's own syntax
    paths: tuple[str, ...] = ()  # that a file tool changes
    edits: tuple[Edit, ...] = ()  # none if the text is not known
    changes: tuple["Change", ...] = ()  # of a patch, which has its own for each path
    in_background: bool = False
    result: Result | None = None
    arguments: Mapping[str, object] = field(default_factory=dict, repr=False, compare=False)


@dataclass(frozen=True, slots=True)
class Change:
    path: str  # absolute
    edits: tuple[Edit, ...] = ()  # none if the text is not known
    removes: bool = False
    restores: bool = False  # to what git has, which is how a change is taken back


@dataclass(frozen=True, slots=True)
class Run:
    """One simple command. The files that it changes are the steps right after it."""

    words: tuple[str, ...]  # the program, behind any wrappers, and its arguments
    folder: str  # absolute; empty if it cannot be told
    joiner: str = ";"  # what stands before it: |, &&, || or ;
    subshells: tuple[int, ...] = ()  # those around it, outermost first
    spellings: tuple[bytes, ...] = ()  # in which a regex may match anywhere
    openings: tuple[bytes, ...] = ()  # in which it must match from the start
    message: str | None = None  # of a commit; None if it gives none, or it cannot be told
    message_file: str = ""  # from which a commit takes it

    @property
    def text(self) -> str:
        """As it is shown."""
        return shlex.join("…" if "/dev/heredoc/" in word else word for word in self.words)

    def matches(self, pattern: Pattern) -> bool:
        return any(map(pattern.search, self.spellings)) or any(
            span.start == 0 for span in map(pattern.search, self.openings) if span
        )


@dataclass(frozen=True, slots=True)
class Act:
    """A tool call, or the end of a turn."""

    call_id: str = ""
    steps: tuple[Change | Run, ...] = ()  # in the order written
    result: Result | None = None  # None before the call has run
    is_stop: bool = False
    is_whole: bool = True  # nothing that may run was passed over
    in_background: bool = False
    tool: str = ""
    arguments: Mapping[str, object] = field(default_factory=dict, repr=False, compare=False)
    transcript: Callable[[], str | None] | None = None  # reads the agent's, as it is so far


STOP = Act(is_stop=True)


class World(Protocol):
    """What an act does not say. All is as before the act, and None means unknown."""

    def names(self, path: str, home: str) -> Sequence[str]:
        """By which the globs of a way from `home` know a file. None at all if it is not ours."""

    def branch(self, folder: str) -> str | None:
        """Empty if it is on none."""

    def exists(self, path: str) -> bool | None: ...

    def text(self, path: str) -> str | None: ...

    def predates_session(self, path: str) -> bool | None: ...

    def has_newer(self, globs: Globs, top: str) -> bool:
        """Whether a file of these is seen to have been written since the session began."""


@dataclass(frozen=True, slots=True)
class Occasion:
    """A rule had a say in an act."""

    way: "Way"
    fault: str = ""  # what is wrong and what would put it right; empty if the rule was kept
    note: str = ""  # how it was kept, or why it had no say after all
    unmet: str = ""  # the key by which it had no say after all
    unknown: bool = False  # that key could not be told
    since: str = ""  # tells apart breaches that are worded alike, such as by the last change
