"""Guidance as the agent reads it, and the room there is for it."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from waysd.engine.way import Kind, Part, Section, Way, printable
from waysd.engine.words import stems

# The most that one reply holds, in UTF-16 units. A host may have less room.
BUDGET = 10_000
SEPARATOR = "\n\n"
RETRY_NOTE = (
    "This call was stopped once so that you could read the guidance above first. It has not run. "
    "If it is still right, you may repeat the call unchanged."
)
FIRM_NOTE = "This call has not run, and will be stopped again if it is repeated as it is."
CONTINUING_NOTE = (
    "The turn goes on, this once, so that you can put this right or say why you will not. "
    "Then give your whole answer again, as only your last message is passed on."
)
# An excerpt leaves room for a short way beside it.
_EXCERPT_UNITS = 8_000
# Of a long manual, for its best sections. Every session waits while a reply is decided.
_SEARCHED_CHARACTERS = 200_000
# A section longer than this arrives as the parts that apply, up to that much of them.
_LONG_SECTION, _PARTS_CHARACTERS = 1_500, 1_200
_SOURCES = {
    "project": "this project's ways",
    "user": "the user's own ways",
    "shipped": "the ways in the user's Claude folder",
    "bundled": "the bundled ways",
    Kind.SKILL: "the installed skills",
    Kind.CLAUDE_RULE: "the Claude rules",
    Kind.CURSOR_RULE: "this project's Cursor rules",
    Kind.COPILOT_INSTRUCTIONS: "this project's Copilot instructions",
    Kind.HOOKIFY: "this project's hookify rules",
}
# What `author template` leaves for the author to replace.
PLACEHOLDER = """\
<!-- Replace this with what Claude should do in this situation, and why: a few short points on
what a capable newcomer would get wrong. The whole body is injected, comments included. -->"""
_FENCE_OR_HEADING = re.compile(r"^(?:(```|~~~)|#{1,3} )", re.MULTILINE)


@dataclass(frozen=True, slots=True)
class Room:
    """How much text a host passes on whole, in the code units of an encoding."""

    size: int
    encoding: str

    def units(self, text: str) -> int:
        return len(text.encode(self.encoding)) // self._width

    def cut(self, text: str, units: int) -> str:
        return text.encode(self.encoding)[: self._width * units].decode(self.encoding, "ignore")

    @property
    def _width(self) -> int:
        return len(" ".encode(self.encoding))


ROOM = Room(BUDGET, "utf-16-le")
units = ROOM.units


def estimated_tokens(text: str) -> int:
    """Claude's tokenizer is not public. Four bytes a token is near enough for prose and code."""
    return math.ceil(len(text.encode("utf-8", "replace")) / 4)


def without_placeholder(body: str) -> str:
    """Empty if only the template's title is left."""
    before, found, after = body.partition(PLACEHOLDER[:60])
    if not found:
        return body
    rest = before + after.partition("-->" if "-->" in after else "\n\n")[2]
    return "" if re.fullmatch(r"(?:# .*)?", rest.strip()) else rest


def render(
    way: Way, macro_output: str = "", subject: str = "", fault: str = "", room: Room = ROOM
) -> str:
    """Never longer than the room. Empty if the way has nothing to say."""
    if way.section:
        return _reminder(way, way.section, subject, room)
    body = way.nudge or without_placeholder(way.body)
    if macro_output:
        body = f"{macro_output}\n\n{body}" if way.macro == "prepend" else f"{body}\n{macro_output}"
    if fault:
        return _labelled("Rule", way, fault + SEPARATOR + body.strip("\n"), room).rstrip()
    return _labelled("Guidance", way, body.strip("\n"), room, subject) if body.strip() else ""


def render_check(check: Way, *, anchored: bool, room: Room = ROOM) -> str:
    body = f"{check.anchor}\n\n{check.body}" if anchored else check.body
    return _labelled("Check", check, body, room)


def _reminder(way: Way, section: Section, subject: str, room: Room) -> str:
    body, lines = way.body.strip("\n"), f"{section.first_line}-{section.last_line}"
    parts = _applying(section.parts, subject) if len(body) > _LONG_SECTION else section.parts
    if len(parts) < len(section.parts):
        runs: list[list[Part]] = []  # of neighbours
        for earlier, part in zip((None, *section.parts), section.parts, strict=False):
            if part in parts and earlier in parts:
                runs[-1].append(part)
            elif part in parts:
                runs.append([part])
        cited = ", ".join(f"{run[0].first_line}-{run[-1].last_line}" for run in runs)
        body, lines = _joined(section.headings, parts), f"{cited} of {lines}"
    source = f"this project's own {printable(section.file)}, lines {lines}"
    return _labelled("Guidance", way, body, room, subject, source)


def _applying(parts: Sequence[Part], subject: str) -> list[Part]:
    """In their order. What follows a part that applies often carries it out, as a command does."""
    own = _worth([part.text for part in parts], subject)
    worth = [max(each, before / 2) for each, before in zip(own, [0.0, *own], strict=False)]
    chosen: list[int] = []
    room = _PARTS_CHARACTERS
    for at in sorted(range(len(parts)), key=lambda at: -worth[at]):
        if chosen and len(parts[at].text) > room:
            break
        chosen.append(at)
        room -= len(parts[at].text)
    return [parts[at] for at in sorted(chosen)]


def _joined(headings: Sequence[str], parts: Sequence[Part]) -> str:
    text, lead = "## " + " > ".join(headings) if headings else "", ""
    for part in parts:
        if part.lead and part.lead != lead and not text.endswith(part.lead):
            text += SEPARATOR + part.lead
        text += ("\n" if part.lead else SEPARATOR) + part.text.strip("\n")
        lead = part.lead
    return text.lstrip("\n")


def _labelled(
    noun: str, way: Way, body: str, room: Room, subject: str = "", source: str = ""
) -> str:
    source = source or _SOURCES.get(way.root.name) or f"the ways in {printable(way.root.path)}"
    label = f'{noun} "{way.id}", from {source}:\n'
    if room.units(label + body) <= room.size:
        return label + body
    # A way's author put first what matters most. Other tools' files are manuals.
    text = label + (body if way.kind in (Kind.WAY, Kind.CHECK) else _best_first(body, subject))
    note = f"\n\n[Excerpt: this way is too long to show whole. Read {printable(way.path)}]"
    excerpt = room.cut(text, _EXCERPT_UNITS - room.units(note))
    line_end = excerpt.rfind("\n")
    cut_at_line = excerpt != text and line_end > len(excerpt) // 2
    return (excerpt[:line_end] if cut_at_line else excerpt).rstrip() + note


def _best_first(body: str, subject: str) -> str:
    """Its sections: those richest in the subject's rarer words, then the rest in their order."""
    body = body[:_SEARCHED_CHARACTERS]
    starts, in_fence = [0], False
    for found in _FENCE_OR_HEADING.finditer(body):
        if found[1]:
            in_fence = not in_fence
        elif not in_fence and found.start():
            starts.append(found.start())
    sections = [body[start:end] for start, end in zip(starts, [*starts[1:], None], strict=True)]
    worth = _worth(sections, subject)
    ranked = sorted(range(len(sections)), key=lambda at: -worth[at])
    return SEPARATOR.join(sections[at].strip("\n") for at in ranked)


def _worth(texts: Sequence[str], subject: str) -> list[float]:
    wanted = set(stems(subject))
    counts = [Counter(stem for stem in stems(text) if stem in wanted) for text in texts]
    spread = Counter(stem for count in counts for stem in count)
    return [
        sum(math.log(len(texts) / spread[stem]) * n / (n + 1) for stem, n in sorted(count.items()))
        for count in counts
    ]
