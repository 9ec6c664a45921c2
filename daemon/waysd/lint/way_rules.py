"""Doubts about a way or a check that the parser has accepted."""

import os
import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from enum import StrEnum

from waysd.base.errors import Problem
from waysd.corpus.fields import Fields
from waysd.corpus.frontmatter import Document
from waysd.corpus.way_file import TRIGGER_KEYS
from waysd.engine import rendering
from waysd.engine.patterns import Pattern, alternatives
from waysd.engine.way import CORE, DEFAULT_REFIRE, Kind, Way
from waysd.hosts.claude.entries import HOOKED_TOOLS
from waysd.lint.rule_doubts import rule_doubts

_CONTRAST = re.compile(
    r"\b(?:not (?:for|about|an?|to be)|rather than|instead of|as opposed to|unlike|except for)\b",
    re.IGNORECASE,
)
_CONFLICT = re.compile(r"(?:<{7}|>{7})(?: |$)")
_NUMBER = re.compile(r"[-+]?(?:\d+\.?\d*|\.\d+)%?")
_PERMISSION = re.compile(r"\*|[\w-]+(?:\(.+\))?")
_SEE_ALSO = re.compile(r"[-*] +`?([\w./-]+)\(([\w.-]+)\)")
_SHORTEST_BARE_WORD = 5
# Words that turn up in requests about anything.
_COMMON_WORDS = frozenset(
    """build change check code commit config data decision docs document error file issue library
    package plan project release remember review schema test update workflow""".split()  # noqa: SIM905
)
_ANCHORS = re.compile(r"\\b|[$^]")


class Level(StrEnum):
    ERROR = "error"  # something that the author wrote is invalid, or does not reach Claude
    WARNING = "warning"  # it loads, and probably does not do what was meant
    NOTE = "note"  # it works here, but agent-ways would object


@dataclass(frozen=True, slots=True, order=True)
class LintMessage:
    file: str
    line: int
    level: Level
    message: str

    @classmethod
    def of(cls, problem: Problem) -> "LintMessage":
        level = Level.WARNING if problem.is_warning else Level.ERROR
        return cls(problem.file, problem.line, level, problem.message)


_Doubt = tuple[int, Level, str]


@dataclass(frozen=True, slots=True)
class Surroundings:
    presets: Collection[str]
    exists: Callable[[str], bool]  # whether any root has a folder of that id
    untidy: Level  # for what only the bundled ways must get right


def doubts(way: Way, text: str, document: Document, around: Surroundings) -> Iterator[LintMessage]:
    fields = Fields(document.entries, way.path, lenient=True)
    found = [*_frontmatter(way, fields), *_see_also(text, around), *_conflicts(text)]
    if way.kind is Kind.CHECK:
        found += _check(document)
    elif way.rule:
        warnings = rule_doubts(way, way.rule, fields)
        found += [(fields.line(key), Level.WARNING, message) for key, message in warnings]
        found += _body(way, document)
    else:
        found += [*_matching(way, fields), *_cooldown(way, fields, around), *_body(way, document)]
    return (LintMessage(way.path, *doubt) for doubt in found)


def lacks_refire(way: Way, fields: Fields) -> bool:
    """Ways that only the attend monitor can fire need none."""
    has_regex = any(key in fields.entries for key in TRIGGER_KEYS if key != "trigger")
    can_fire = way.alias or way.state_trigger or has_regex
    has_cooldown = way.kind is Kind.WAY and not way.rule
    return has_cooldown and bool(can_fire) and "refire" not in fields.entries


def has_section(body: str, name: str) -> bool:
    return bool(re.search(rf"^## +{name}", body, re.MULTILINE | re.IGNORECASE))


def quoted(words: list[str]) -> str:
    return ", ".join(f"`{word}`" for word in words)


def unhooked_tools(way: Way) -> list[str]:
    """Those that its `tool_name` spells out, and of whose calls the hook never hears."""
    if not (regex := way.tool_name):
        return []
    hooked = [*re.findall(r"[A-Z]\w+", HOOKED_TOOLS), "mcp__server__tool"]
    reached = " ".join(tool for tool in hooked if regex.search(tool.encode())).lower()
    return [
        word
        for word in dict.fromkeys(re.findall(r"\w+", re.sub(r"\\\w|\[.*?\]", " ", regex.source)))
        if regex.search(word.encode())
        and not (re.search(HOOKED_TOOLS, word) or word.lower() in reached)
        and (word[0].isupper() or not regex.search(f"mcp__server__{word}".encode()))
    ]


def dead_globs(way: Way) -> Iterator[str]:
    """Those that start in a folder which its project lacks. A lone file may be yet to come."""
    home = way.root.project
    for glob, prefix in way.paths.fixed_prefixes.items() if way.paths and home else ():
        folder = os.path.dirname(prefix) if prefix == glob else prefix
        if not os.path.exists(os.path.join(home, folder)):
            yield f"`{glob}` matches nothing here: there is no {folder}"


def _conflicts(text: str) -> Iterator[_Doubt]:
    """In a code block, markers may be an example."""
    is_fenced = False
    for number, line in enumerate(text.split("\n"), 1):
        is_fenced ^= line.lstrip().startswith(("```", "~~~"))
        if not is_fenced and _CONFLICT.match(line):
            yield number, Level.ERROR, "a merge conflict's marker, which Claude would be shown"
            return


def _frontmatter(way: Way, fields: Fields) -> Iterator[_Doubt]:
    for key, entry in fields.entries.items():
        if entry.is_block_scalar and not (key.startswith("x-") or way.rule):
            yield entry.line, Level.NOTE, f"`{key}` is a block scalar, which agent-ways cannot read"
    if way.when_project and not os.path.isdir(os.path.expanduser(way.when_project)):
        yield fields.line("when"), Level.WARNING, f"`when.project` is not here: {way.when_project}"
    kept = set(re.findall(r"[^,\s]+", _typed(fields, "pattern_keep").lower()))
    for key, message in _loose_regexes(way, kept):
        yield fields.line(key), Level.WARNING, message
    # The parser reads it only where it has an effect.
    if not way.threshold and not _NUMBER.fullmatch(_typed(fields, "threshold") or "0"):
        yield fields.line("threshold"), Level.ERROR, "`threshold` must be a number"
    if "tool_event" in fields.entries and "tool_name" not in fields.entries:
        yield fields.line("tool_event"), Level.WARNING, "`tool_event` needs a `tool_name`"
    for key, globs in (("paths", way.paths), ("path", way.awaited_files)):
        for fault in globs.faults if globs else ():
            yield fields.line(key), Level.WARNING, fault
    if way.paths and not way.paths.faults:
        yield from ((fields.line("paths"), Level.WARNING, dead) for dead in dead_globs(way))
    if tools := unhooked_tools(way):
        message = f"no hook is installed for {quoted(tools)}, so such a call never fires it"
        yield fields.line("tool_name"), Level.WARNING, message
    if way.macro and way.id != CORE and "requires" not in fields.entries:
        yield fields.line("macro"), Level.NOTE, "`macro` has no `requires` to say what it runs"
    if malformed := [item for item in _requirements(fields) if not _PERMISSION.fullmatch(item)]:
        message = f"`requires` takes a list of Tool or Tool(scope), not {quoted(malformed)}"
        yield fields.line("requires"), Level.ERROR, message


def _loose_regexes(way: Way, kept: set[str]) -> Iterator[tuple[str, str]]:
    """Each key that matches more than its author thinks. `kept` are the words of `pattern_keep`."""
    for key in ("pattern", "commands", "files", "tool_name"):
        regex: Pattern | None = getattr(way, key)
        if regex and "" in alternatives(regex.source):
            yield key, f"`{key}` has an empty alternative, so it matches everything"
    parts = alternatives(way.pattern.source) if way.pattern else []
    if wild := [part for part in parts if re.search(r"(?<!\\)\.\*", part)]:
        yield "pattern", f"`.*` spans a whole line in {quoted(wild)}; bound it, as in `.{{0,20}}`"
    words = [part for part in parts if _ANCHORS.sub("", part).lower() not in kept]
    if common := [word for word in words if word.lower() in _COMMON_WORDS]:
        remedy = "use a phrase, or list it in `pattern_keep`"
        yield "pattern", f"a common word is a whole alternative: {quoted(common)}; {remedy}"
    bare = (word for word in words if word.isascii() and word.isalpha() and word not in common)
    if short := [word for word in bare if len(word) < _SHORTEST_BARE_WORD]:
        yield "pattern", f"a short word also matches inside others: {quoted(short)}; add `\\b`"


def _typed(fields: Fields, key: str) -> str:
    return fields.entries[key].as_typed().strip("[]'\"") if key in fields.entries else ""


def _requirements(fields: Fields) -> list[str]:
    value = fields.value("requires") or []
    return [str(item) for item in value] if isinstance(value, list) else [str(value)]


def _matching(way: Way, fields: Fields) -> Iterator[_Doubt]:
    trigger = fields.value("trigger")
    if isinstance(trigger, dict):
        if not trigger.get("signals"):
            yield fields.line("trigger"), Level.ERROR, "an attend trigger needs `signals`"
    elif (way.description or way.vocabulary) and not way.alias:
        has, lacks = ("description", "vocabulary")[:: 1 if way.description else -1]
        yield fields.line(has), Level.WARNING, f"without `{lacks}` it is not matched by meaning"
    for key in ("description", "vocabulary") if way.alias else ():
        if found := _CONTRAST.search(getattr(way, key)):
            message = f'"{found[0]}" draws the way towards what follows it; say only what it is for'
            yield fields.line(key), Level.WARNING, message


def _cooldown(way: Way, fields: Fields, around: Surroundings) -> Iterator[_Doubt]:
    if isinstance(way.refire, str) and way.refire not in around.presets:
        known = ", ".join(around.presets)
        yield way.refire_line, Level.ERROR, f"unknown `refire` preset `{way.refire}` (use {known})"
    elif lacks_refire(way, fields) and way.id != CORE:
        yield 1, Level.NOTE, f"no `refire`: {DEFAULT_REFIRE} is used, but agent-ways needs one"


def _body(way: Way, document: Document) -> Iterator[_Doubt]:
    line = document.closing_line + 1
    if (body := rendering.without_placeholder(way.body)) != way.body:
        unwritten = "" if body or way.rule else ", so Claude is given nothing"
        yield line, Level.WARNING, f"the template's placeholder has not been replaced{unwritten}"
    if not (way.body.strip() or way.macro or way.rule):  # a rule words the fault itself
        yield line - 1, Level.WARNING, "the body is empty, so Claude is given nothing"
    elif body.strip() not in rendering.render(way):
        size = f"{rendering.units(way.body):,} characters"
        room = f"a hook call has room for {rendering.BUDGET:,} with its label"
        # Under the limit itself, it is only our label that does not fit.
        level = Level.ERROR if len(way.body) > rendering.BUDGET else Level.WARNING
        yield line, level, f"the body is too long, at {size}: {room}, so it is cut short"


def _check(document: Document) -> Iterator[_Doubt]:
    if not has_section(document.body, "anchor"):
        yield document.closing_line + 1, Level.NOTE, "the check has no `## anchor` section"
    for key in ("pattern", "tool_name", "trigger"):
        if key in document.entries:
            yield document.entries[key].line, Level.WARNING, f"a check ignores `{key}`"


def _see_also(text: str, around: Surroundings) -> Iterator[_Doubt]:
    listing = False
    for number, line in enumerate(text.split("\n"), 1):
        if line.startswith("#"):
            listing = line.lstrip("# ").lower().startswith("see also")
        elif listing and (found := _SEE_ALSO.match(line.strip())):
            path, domain = found.groups()
            # The domain is often repeated in the path.
            ids = [f"{domain}/{path}", *([path] if path.partition("/")[0] == domain else [])]
            if not any(map(around.exists, ids)):
                yield number, around.untidy, f"See Also names {ids[-1]}, and there is no such way"
