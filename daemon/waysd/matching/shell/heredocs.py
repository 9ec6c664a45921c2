"""Take heredocs out of a command line before it is parsed.

The grammar loses its place in common ones, such as a heredoc that is piped on or has a line that
starts like its delimiter, and every command after them would be lost with it.
"""

import re
from dataclasses import replace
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


def without_heredocs(text: str, *, keep_unclosed: bool = False) -> str:
    """What a heredoc runs stays: its substitutions, or all of it if a shell reads it."""
    if "<<" not in text:
        return text
    lines = text.split("\n")
    closers = {line.lstrip("\t") for line in lines}
    kept: list[str] = []
    awaited: list[re.Match[str]] = []
    body: list[str] = []
    seen = 0
    for line in lines:
        if awaited:
            dash, _, delimiter = awaited[0].groups()
            if (line.lstrip("\t") if dash else line) == delimiter:
                kept += _run_by(awaited.pop(0), body)
                body = []
            else:
                body.append(line)
            continue
        if seen < _MAX_OPENINGS and "<<" in line:
            openings = list(islice(_OPENING.finditer(line), _MAX_ON_A_LINE))
            seen += len(openings)
            awaited = [opening for opening in openings if _is_heredoc(opening, closers)]
            for opening in reversed(awaited):
                line = line[: opening.start()] + line[opening.end() :]
        kept.append(line)
    return "\n".join([*kept, *body] if keep_unclosed else kept)


def _run_by(opening: re.Match[str], body: list[str]) -> list[str]:
    if _FEEDS_A_SHELL.search(opening.string):
        return ["(", *body, ")"] if body else []
    if opening[2] or "\\" in opening[0]:
        return []
    lines = (line for line in body if "$(" in line or "`" in line)
    return [f": {found}" for line in lines for found in _SUBSTITUTION.findall(line) if found]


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
