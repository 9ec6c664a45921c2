"""Take heredocs out of a command line before it is parsed.

The grammar loses its place in common ones, such as a heredoc that is piped on or has a line that
starts like its delimiter, and every command after them would be lost with it.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import islice

from waysd.base.redaction import MAX_TEXT_CHARACTERS, clean, encodable
from waysd.engine.frame import Frame

_OPENING = re.compile(r"""(?<!<)<<(-?)[ \t]*(['"]?)\\?([A-Za-z_][\w.-]*)\2""")
_QUOTED = re.compile(r"""\\.|"(?:[^"\\]|\\.)*+"|'[^']*+'""")
_FEEDS_A_SHELL = re.compile(
    r"(?:^|[\s|;&(/])(?:ba|z|da)?sh(?:[ \t]+-\S*){0,8}[ \t]*(?:<<|[;&|)]|$)"
)
_SUBSTITUTION = re.compile(r"\\.|(\$\([^()]*+\)|`[^`]*+`)")
_MAX_ON_A_LINE = 8
_MAX_OPENINGS = 1_000


@dataclass(slots=True)
class Heredoc:
    opening: re.Match[str]
    lines: list[str] = field(default_factory=list)
    is_closed: bool = False

    @property
    def text(self) -> str:
        return "\n".join(self.lines)

    def substitutions(self) -> list[str]:
        """As commands. They run whatever reads the text, unless its delimiter is quoted."""
        if self.opening[2] or "\\" in self.opening[0] or not self.is_closed:
            return []
        lines = (line for line in self.lines if "$(" in line or "`" in line)
        return [f": {found}" for line in lines for found in _SUBSTITUTION.findall(line) if found]


def set_aside(text: str) -> tuple[str, dict[str, Heredoc]]:
    """Each heredoc becomes a redirect from a made-up file, under whose name it is returned."""
    if "<<" not in text:
        return text, {}
    kept: list[str] = []
    named: dict[str, Heredoc] = {}
    for line, heredocs in _lines(text):
        for heredoc in reversed(heredocs):
            named[name := f"/dev/heredoc/{len(named)}"] = heredoc
            line = f"{line[: heredoc.opening.start()]}<{name} {line[heredoc.opening.end() :]}"
        kept += [line, *(run for heredoc in heredocs for run in heredoc.substitutions())]
    return "\n".join(kept), named


def without_heredocs(text: str, *, keep_unclosed: bool = False) -> str:
    """For a text that is not parsed. What may run stays: all of a heredoc, if a shell reads it."""
    if "<<" not in text:
        return text
    kept: list[str] = []
    for line, heredocs in _lines(text):
        for heredoc in reversed(heredocs):
            line = line[: heredoc.opening.start()] + line[heredoc.opening.end() :]
        kept.append(line)
        for heredoc in heredocs:
            if not heredoc.is_closed:
                kept += heredoc.lines if keep_unclosed else []
            elif heredoc.lines and _FEEDS_A_SHELL.search(heredoc.opening.string):
                kept += ["(", *heredoc.lines, ")"]
            else:
                kept += heredoc.substitutions()
    return "\n".join(kept)


def _lines(text: str) -> Iterator[tuple[str, list[Heredoc]]]:
    """Those outside heredocs, each with the heredocs that it opens."""
    lines = text.split("\n")
    closers = {line.lstrip("\t") for line in lines}
    rest, seen = iter(lines), 0
    for line in rest:
        heredocs = []
        if seen < _MAX_OPENINGS and "<<" in line:
            openings = list(islice(_OPENING.finditer(line), _MAX_ON_A_LINE))
            seen += len(openings)
            heredocs = [Heredoc(opening) for opening in openings if _is_heredoc(opening, closers)]
        for heredoc in heredocs:
            dash, _, delimiter = heredoc.opening.groups()
            for inner in rest:
                inner = inner.lstrip("\t") if dash else inner
                if inner == delimiter:
                    heredoc.is_closed = True
                    break
                heredoc.lines.append(inner)
        yield line, heredocs


def _is_heredoc(opening: re.Match[str], closers: set[str]) -> bool:
    """As opposed to a shift, as in `python -c "print(1 << n)"`."""
    before = _QUOTED.sub("", opening.string[: opening.start()].rpartition("$(")[2])
    _, quote, delimiter = opening.groups()
    is_plausible = (
        delimiter in closers or bool(quote) or (len(delimiter) > 1 and delimiter.isupper())
    )
    return is_plausible and not re.search(r"""["']|(?:^|\s)#""", before)


def with_command(frame: Frame, command: str) -> Frame:
    typed = encodable(command)
    # Heredocs go first, or the cut could fall on the end of one.
    kept = clean(without_heredocs(typed) if len(typed) > MAX_TEXT_CHARACTERS else typed)
    return replace(frame, command=kept, typed="" if kept == typed else typed)
