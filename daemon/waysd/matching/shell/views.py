"""The spellings of a Bash call that a `commands` regex is tried on."""

import re
from collections.abc import Sequence

from waysd.corpus.patterns import Pattern, Span
from waysd.matching.shell.programs import innermost, plain_form, program, unwrapped
from waysd.matching.shell.syntax import Command, Redirect, Word

# Their arguments are text to print or look for, even when unquoted.
_TEXT_PROGRAMS = frozenset(
    {
        "echo",
        "printf",
        "grep",
        "egrep",
        "fgrep",
        "rg",
        "ag",
        "pgrep",
        "pkill",
        "which",
        "type",
        "man",
    }
)
# A regex that spells one of these is about how commands are put together.
_ABOUT_THE_LINE = re.compile(r"[;&]|/dev/null")


class Views:
    def __init__(self, commands: Sequence[Command]) -> None:
        anywhere: dict[str, None] = {}
        from_program: dict[str, None] = {}
        pipelines: list[list[str]] = []
        line = []
        for command in commands:
            routed = [r for r in command.redirects if not _only_silences(r)]
            whole = _spell(command.assignments + _without_text(command.words), routed)
            anywhere[whole] = None
            for words in unwrapped(command.words) if command.words else ():
                for form in (words, plain_form(words)):
                    from_program[_spell(form, routed, unquote=True)] = None
                    anywhere[_spell(_without_text(form), routed)] = None
            if command.joiner != "|" or not pipelines:
                pipelines.append([])
            pipelines[-1].append(whole)
            line += [command.joiner, _spell(_without_text(command.words), command.redirects)]
        anywhere |= {" | ".join(pipeline): None for pipeline in pipelines}
        self._anywhere = [view.encode() for view in anywhere]
        self._from_program = [view.encode() for view in from_program if view not in anywhere]
        self._line = " ".join(line[1:]).replace(" ; ", "; ").encode()

    def search(self, pattern: Pattern) -> Span | None:
        for view in self._anywhere:
            if span := pattern.search(view):
                return span
        for view in self._from_program:
            if (span := pattern.search(view)) and span.start == 0:
                return span
        return pattern.search(self._line) if _ABOUT_THE_LINE.search(pattern.source) else None


def _only_silences(redirect: Redirect) -> bool:
    return redirect.operator.endswith("&") or redirect.target.text == "/dev/null"


def _without_text(words: list[Word]) -> list[Word]:
    inner = innermost(words)
    if program(inner) not in _TEXT_PROGRAMS:
        return words
    start = len(words) - len(inner) + 1
    return words[:start] + [w if w.bare[:1] == "-" else Word(w.text, '""') for w in words[start:]]


def _spell(words: list[Word], redirects: list[Redirect], *, unquote: bool = False) -> str:
    """Quoted text is left out. With `unquote`, a single quoted word counts as unquoted."""

    def shown(word: Word) -> str:
        return word.text if unquote and len(word.text.split()) == 1 else word.bare

    routes = (f"{r.operator}{'' if _only_silences(r) else ' '}{shown(r.target)}" for r in redirects)
    return " ".join([*map(shown, words), *routes])
