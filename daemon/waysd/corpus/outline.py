"""Cutting an instruction file into sections, and those into parts."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import TYPE_CHECKING

from waysd.engine.way import Part

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

_SHORT = 800  # characters that may as well arrive together
_LONGEST_TITLE = 300  # each piece under a heading repeats it, as each item does its lead
_FRONTMATTER = re.compile(r"\s*---[ \t]*\n(?:#.*\n)*[\w-]+:(?s:.*?)\n---[ \t]*$", re.MULTILINE)
_CODE_OR_COMMENT = re.compile(
    r"^[ \t>]*+(?:[-*+] +|\d+[.)] +)?(?P<fence>`{3,}+(?!.*`)|~{3,}+)"
    r"(?s:.*?)(?:^[ \t>]*+(?P=fence)[`~]*+[ \t]*$|\Z)"
    r"|(?P<ticks>`{1,2}).+?(?P=ticks)"
    r"|(?P<comment><!--(?s:.*?)(?:-->|\Z))",
    re.MULTILINE,
)
_IMPORT = re.compile(r"(?<![^\s(*_])@((?:\\ |[^\s`*)\],;#])+)")
_ONLY_MARKUP = re.compile(r"(?:\s*+(?:[-*+] +)?(?:@\S++|</?[\w-]++>))*+\s*")
_LABEL = re.compile(r"(?:\*\*|__)([^*_\n]{1,60})(?:\*\*|__):?|([^\W\d][\w &/-]{1,40}):")
_OVERVIEW = re.compile(
    r"(?:(?:project|repo(?:sitory)?|codebase|code|system|product|high level|key|core|main) )*"
    r"(?:(?:architecture |architectural )?overview|summary|about(?: this \w+| the project)?"
    r"|introduction|purpose|background|description|(?:table of )?contents|what (?:this|it) is"
    r"|what is this(?: \w+)?|(?:tech(?:nology|nical)? )?stack|technologies(?: used)?"
    r"|(?:(?:directory|folder|file|source|monorepo|workspace) )?(?:structure|layout|tree|map)"
    r"|directories|architecture)"
)
_DESCRIBES = re.compile(
    r"\s*(?:This (?:file|document) (?:provides|gives|contains|describes)"
    r"|This (?:repo(?:sitory)?|project) (?:is|contains)|This is (?:an?|the) |\S+(?: \S+)? is an? )"
)
_TREE_LINE = re.compile(r"[\s│|]*(?:[├└]|[|`+]--)|\s*[\w.@-]+/(?:\s|$)")
_ORDERS = re.compile(r"\b(?:must|never|always|do not|don't|should|avoid)\b", re.IGNORECASE)


@dataclass(slots=True)
class Piece:
    first_line: int
    last_line: int
    headings: tuple[str, ...]
    parts: list[Part] = field(default_factory=list)
    text: str = ""
    name: str = ""  # its heading or, without one of its own, its first words
    is_overview: bool = False


@dataclass(frozen=True, slots=True)
class _Block:
    kind: str
    start: int  # lines from 0, less the end
    end: int
    level: int = 0  # of a heading
    title: str = ""
    items: list[int] = field(default_factory=list)  # where each item or row starts


def imports_in(text: str) -> list[tuple[int, str]]:
    """What follows each `@` outside code and comments, with its line."""
    prose = _CODE_OR_COMMENT.sub(lambda found: _blanked(found[0]), text)
    return [
        (number, found[1].replace("\\ ", " ").rstrip(".:!?"))
        for number, line in enumerate(prose.split("\n"), 1)
        for found in _IMPORT.finditer(line)
    ]


def pieces_of(text: str, *, is_main: bool) -> list[Piece]:
    """A main file is about the whole project, so what stands under its title only introduces it."""
    lines = [line.rstrip() for line in _visible(text).split("\n")]
    blocks = list(_blocks(lines))
    levels = [block.level for block in blocks if block.level]
    has_title = levels[:1] == [1] and levels.count(1) == 1
    found: list[Piece] = []
    for trail, start, body in _under_headings(blocks):
        whole = _piece(lines, trail, start, body)
        if not whole.parts:
            continue
        is_opening = not trail or (has_title and len(trail) == 1 and trail[0].level == 1)
        is_long, is_alone = len(whole.text) > _SHORT, len(levels) == len(trail)
        is_most = is_long and 2 * len(whole.text) > len(text)
        if (is_opening and (is_most or (is_main and is_alone))) or (is_alone and is_long):
            found += _without_headings(lines, whole, body)
        else:
            is_prose = all(block.kind == "paragraph" for block in body)
            introduces = is_opening and is_main and (is_prose or not _ORDERS.search(whole.text))
            whole.is_overview = introduces or _is_overview(whole, is_first=not found)
            found.append(whole)
    return found


def _visible(text: str) -> str:
    """Less frontmatter and comments, with every line where it was."""
    if opening := _FRONTMATTER.match(text):
        text = _blanked(opening[0]) + text[opening.end() :]
    return _CODE_OR_COMMENT.sub(
        lambda it: _blanked(it[0]) if it["comment"] and it[0].endswith("-->") else it[0], text
    )


def _blanked(text: str) -> str:
    return "\n" * text.count("\n")


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt  # a project without this import is spared it

    # Tags such as <important> are wrapped round Markdown, and must not hide its headings.
    return MarkdownIt("commonmark", {"html": False}).enable("table").disable("inline")


def _blocks(lines: list[str]) -> Iterator[_Block]:
    tokens = _parser().parse("\n".join(lines))
    items: list[int] = []
    for at, token in enumerate(tokens):
        if not token.map:
            continue
        kind, (start, end) = token.type.removesuffix("_open"), token.map
        if (kind, token.level) in (("list_item", 1), ("tr", 2)):
            items.append(start)
        elif kind == "heading" and not token.level:
            title = tokens[at + 1].content
            # A rule that is typed straight under a sentence does not make a heading of it.
            if token.markup == "-" and (end - start > 2 or title.endswith(".")):
                yield _Block("paragraph", start, end - 1)
            else:
                yield _Block(kind, start, end, int(token.tag[1]), title[:_LONGEST_TITLE])
        elif kind != "hr" and not token.level:
            yield _Block(kind, start, end, items=(items := []))


def _under_headings(blocks: list[_Block]) -> Iterator[tuple[list[_Block], int, list[_Block]]]:
    """The trail of headings, the first line and the blocks. An empty heading joins the next."""
    trail: list[_Block] = []
    body: list[_Block] = []
    start = blocks[0].start if blocks else 0
    for block in blocks:
        if not block.level:
            body.append(block)
            continue
        if body:
            yield trail, start, body
            start, body = block.start, []
        trail = [*(above for above in trail if above.level < block.level), block]
    if body:
        yield trail, start, body


def _piece(lines: list[str], trail: Sequence[_Block], start: int, body: list[_Block]) -> Piece:
    whole = _part(lines, start, body[-1].end)
    headings = tuple(heading.title for heading in trail)
    parts = list(_parts(lines, body))
    name = headings[-1] if headings else "opening"
    return Piece(whole.first_line, whole.last_line, headings, parts, whole.text, name)


def _part(lines: list[str], start: int, end: int, lead: str = "") -> Part:
    text = "\n".join(lines[start:end]).rstrip()
    return Part(start + 1, start + 1 + text.count("\n"), text, lead)


def _parts(lines: list[str], body: list[_Block]) -> Iterator[Part]:
    """Code stays with the paragraph before it, and a list or table with what introduces it."""
    held: Part | None = None  # a paragraph that may belong with what follows
    for block in body:
        own = _part(lines, block.start, block.end)
        if _ONLY_MARKUP.fullmatch(own.text):
            continue
        leads = held and (held.text.rstrip("*_").endswith(":") or _LABEL.fullmatch(held.text))
        if held and block.items and len(held.text) > _SHORT:
            leads = None
        if held and not block.items and (leads or block.kind in ("fence", "code_block")):
            own, held = _part(lines, held.first_line - 1, block.end), None
        lead = [held.text] if held and leads else []
        if held and not leads:
            yield held
        held = own if block.kind == "paragraph" else None
        starts = block.items
        if block.kind == "table" and len(starts) > 1 and len(lines[block.start]) <= _SHORT:
            lead, starts = [*lead, *lines[block.start : starts[1]]], starts[1:]
        for start, end in zip(starts, [*starts[1:], block.end], strict=False):
            yield _part(lines, start, end, "\n".join(lead))
        if not (starts or held):
            yield own
    if held:
        yield held


def _without_headings(lines: list[str], whole: Piece, body: list[_Block]) -> Iterator[Piece]:
    """Each part stands alone, but for the steps of a numbered list and a short list with a lead."""
    steps = {start + 1 for it in body if it.kind == "ordered_list" for start in it.items[1:]}
    runs: list[list[Part]] = []
    for part in whole.parts:
        if runs and (part.lead == runs[-1][0].lead != "" or part.first_line in steps):
            runs[-1].append(part)
        else:
            runs.append([part])
    for run in runs:
        is_short = len(run) <= 8 and sum(len(part.text) for part in run) <= _SHORT
        is_together = is_short and run[0].lead and "|" not in run[0].lead
        for parts in [run] if is_together else [[part] for part in run]:
            first = parts[0]
            text = "\n".join(filter(None, [first.lead, *(part.text for part in parts)]))
            label = _LABEL.match(text) if is_together or not first.lead else None
            name = label[0] if label else " ".join(re.findall(r"\w+", first.text)[:6])
            piece = Piece(first.first_line, parts[-1].last_line, whole.headings, parts, text, name)
            is_first = first is whole.parts[0]
            piece.is_overview = _is_overview(piece, is_first=is_first) or (
                not _ORDERS.search(text) and _names_an_overview(whole.name)
            )
            yield piece


def _is_overview(piece: Piece, *, is_first: bool) -> bool:
    """It says what there is, and not what to do."""
    lines = [line for part in piece.parts for line in part.text.split("\n") if line.strip()]
    branches = sum(bool(_TREE_LINE.match(line)) for line in lines)
    if len(_ORDERS.findall(piece.text)) > 1:
        return False
    describes = is_first and len(piece.parts) == 1 and _DESCRIBES.match(piece.parts[0].text)
    is_tree = branches >= 4 and 2 * branches > len(lines)
    # Deep in a file, "Overview" opens one subject and not the project.
    is_named = len(piece.headings) <= 2 and _names_an_overview(piece.name)
    return bool(describes and not _ORDERS.search(piece.text)) or is_tree or is_named


def _names_an_overview(heading: str) -> bool:
    return bool(_OVERVIEW.fullmatch(" ".join(re.findall(r"[^\W\d_]+", heading.lower()))))
