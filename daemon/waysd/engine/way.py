"""A piece of guidance, whichever kind of file it was read from."""

import hashlib
from dataclasses import dataclass
from enum import StrEnum

from waysd.engine.globs import Globs
from waysd.engine.patterns import Pattern
from waysd.engine.rules.field_tests import FieldTest
from waysd.engine.rules.values import Rule

DEFAULT_REFIRE = 0.15
CORE = "core"  # the id of core.md


class Kind(StrEnum):
    WAY = "way"
    CHECK = "check"
    SKILL = "skills"
    CLAUDE_RULE = "claude-rules"
    CURSOR_RULE = "cursor"
    COPILOT_INSTRUCTIONS = "copilot"
    HOOKIFY = "hookify"
    SECTION = "claude-md"


class StateTrigger(StrEnum):
    SESSION_START = "session-start"
    CONTEXT_THRESHOLD = "context-threshold"
    FILE_EXISTS = "file-exists"


@dataclass(frozen=True, slots=True)
class Root:
    name: str  # project, user, shipped, bundled, extra, or the Kind of another tool's files
    path: str
    project: str = ""  # the one that it came with, if it is not the user's own


@dataclass(frozen=True, slots=True)
class Example:
    prompt: str
    relevant: bool


class Loading(StrEnum):
    """When the host reads an instruction file by itself."""

    AT_START = "start"  # and again after a compaction
    ON_TOUCH = "touch"  # of a file in its folder
    NEVER = "never"


@dataclass(frozen=True, slots=True)
class Part:
    """A block, list item or table row of a section, which makes sense by itself."""

    first_line: int
    last_line: int
    text: str
    lead: str = ""  # said once above its parts: a table's header, or what introduces a list


@dataclass(frozen=True, slots=True)
class Copy:
    """Another instruction file that has the same text."""

    path: str
    loading: Loading
    folder: str = ""
    names: tuple[str, ...] = ()  # as in `Section`


@dataclass(frozen=True, slots=True)
class Section:
    """Where a way stands in a CLAUDE.md or its like. Lines count from 1, and include the last."""

    file: str  # from the project's top, for showing; `Way.path` is absolute
    first_line: int
    last_line: int
    headings: tuple[str, ...] = ()  # outermost first, its own last
    is_overview: bool = False
    folder: str = ""  # that it governs, from the project's top; empty for the whole project
    loading: Loading = Loading.AT_START
    parts: tuple[Part, ...] = ()  # all of it but its headings, in order
    copies: tuple[Copy, ...] = ()  # it counts as loaded if any of them is
    # The instruction files of its folder that are this file or, after `@`, that import it.
    names: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True, eq=False)
class Way:
    id: str
    root: Root
    path: str
    digest: str  # changes whenever the file's text does
    body: str
    description: str = ""
    vocabulary: str = ""
    meaning_only: bool = False  # it was given no trigger
    kind: Kind = Kind.WAY
    examples: tuple[Example, ...] = ()
    locales: tuple[tuple[str, str], ...] = ()  # (language, alias)
    translations: tuple[tuple[str, str], ...] = ()  # (language, body)

    pattern: Pattern | None = None
    pattern_strict: bool = False
    prompt_tests: tuple[FieldTest, ...] = ()  # of a hookify rule; all must hold
    commands: Pattern | None = None
    files: Pattern | None = None
    paths: Globs | None = None
    tool_name: Pattern | None = None
    tool_events: frozenset[str] = frozenset({"PreToolUse"})
    state_trigger: StateTrigger | None = None
    threshold: float = 0.0  # percent of the window; for a check, its bar
    awaited_files: Globs | None = None  # of a file-exists trigger

    refire: float | str = DEFAULT_REFIRE  # a fraction of the window, or a preset's name
    refire_line: int = 1
    scope: frozenset[str] = frozenset()  # empty: the default scope
    when_project: str = ""
    when_file_exists: str = ""

    macro: str = ""  # prepend or append
    interrupt: bool = False
    firm: bool = False  # it interrupts a repeat too
    rule: Rule | None = None
    anchor: str = ""  # of a check: what joins it once its way has faded
    nudge: str = ""  # of a skill: injected in place of the body
    skill_name: str = ""  # in its frontmatter, which may differ from its folder's
    loaded_as: str = ""  # what Claude Code calls it on loading it itself
    section: Section | None = None
    replaces: str = ""  # the id of the section that it was made from
    covers: tuple[str, ...] = ()  # bundled ways, as its author names them; empty: they are guessed

    @property
    def alias(self) -> str:
        """The text that stands for the way. Empty if the way is not matched by meaning."""
        # Beside a trigger, a lone description is a label.
        is_meant = self.meaning_only or (self.description and self.vocabulary)
        return f"{self.description} {self.vocabulary}".strip() if is_meant and not self.rule else ""

    @property
    def macro_script(self) -> str:
        return self.path.rpartition("/")[0] + "/macro.sh"

    @property
    def domain(self) -> str:
        return self.id.partition("/")[0]


def ancestors(way_id: str) -> list[str]:
    """Nearest first."""
    parts = way_id.split("/")
    return ["/".join(parts[:end]) for end in range(len(parts) - 1, 0, -1)]


def digest_of(text: str) -> str:
    return hashlib.blake2b(text.encode(), digest_size=8).hexdigest()


def skill_key(name: str) -> str:
    """The `loaded_as` of a skill."""
    return f"skill:{name}"


def printable(path: str) -> str:
    """A file name may hold bytes that are not UTF-8."""
    return path.encode("utf-8", "surrogateescape").decode("utf-8", "replace")
