"""A rough reading of a Bash call that could not be parsed to its end.

Quotes count for nothing here, so it takes a mention for a command. It serves interrupts alone, for
which one needless stop costs less than a miss.
"""

import contextlib
import re
from functools import lru_cache

from waysd.engine.patterns import Pattern, Span
from waysd.matching.shell.heredocs import without_heredocs
from waysd.matching.shell.syntax import Command, Redirect, Word
from waysd.matching.shell.wrappers import LEADING_OPTIONS

MAX_SKIMMED_CHARACTERS = 2_000_000
MAX_WRITING_COMMANDS = 500
_BREAKS = str.maketrans(dict.fromkeys(";&()`", "\n") | dict.fromkeys("\"'\\") | {"\t": " "})
_TAKING_VALUES = "|".join(sorted(set(" ".join(LEADING_OPTIONS.values()).split())))
_LEADING = re.compile(
    rf"({'|'.join(LEADING_OPTIONS)})(?: (?:{_TAKING_VALUES}) \S+| -\S+){{1,16}}+(?= )"
)
_WRITES = re.compile(r">|\b(?:tee|touch|sponge|g?sed|perl|cp|mv|rm|install|ln|dd|curl|wget|cd) ")
_REDIRECT = re.compile(r">+ ?([^\s>]+)")
_START = re.compile(r"(\\.|\[\^?\]?(?:\\.|[^\]\\])*+\])|\^")


class Skim:
    def __init__(self, line: str) -> None:
        line = without_heredocs(line, keep_unclosed=True)
        if len(line) > MAX_SKIMMED_CHARACTERS:
            half = MAX_SKIMMED_CHARACTERS // 2
            line = f"{line[:half]}\n{line[-half:]}"
        line = line.replace("\\\n", "").replace("$'", "'")
        pipelines = _distinct_lines(line.translate(_BREAKS))
        self._commands = _distinct_lines("\n".join(pipelines).replace("|", "\n"))
        plain = _LEADING.sub(r"\1", "\n".join(self._commands)).split("\n")
        whole = _distinct_lines(line) if ";" in line or "&" in line else []
        self._text = "\n".join(
            dict.fromkeys([*pipelines, *self._commands, *plain, *whole])
        ).encode()

    def search(self, pattern: Pattern) -> Span | None:
        return _at_any_word(pattern).search(self._text)

    def writing_commands(self) -> list[Command]:
        lines = list(filter(_WRITES.search, self._commands))
        half = MAX_WRITING_COMMANDS // 2
        return [_command(line[:4096]) for line in (*lines[:half], *lines[half:][-half:])]


def _distinct_lines(text: str) -> list[str]:
    return [" ".join(line.split()) for line in dict.fromkeys(text.split("\n"))]


def _command(line: str) -> Command:
    redirects = [Redirect(">", Word(target, target)) for target in _REDIRECT.findall(line)]
    return Command([Word(w, w) for w in _REDIRECT.sub("", line).split()], [], ";", (), redirects)


@lru_cache(maxsize=1_024)
def _at_any_word(pattern: Pattern) -> Pattern:
    """Whatever wrapper, keyword or folder stands before the program."""
    with contextlib.suppress(ValueError):  # it has grown past a limit
        return Pattern("(?m)" + _START.sub(lambda found: found[1] or "(?:^|[ /])", pattern.source))
    return pattern
