"""The spellings of a Bash call that a `commands` regex is tried on."""

import re
from collections.abc import Sequence
from itertools import pairwise

from waysd.engine.patterns import Pattern, Span
from waysd.matching.shell.syntax import Command, Redirect, Word
from waysd.matching.shell.wrappers import innermost, plain_form, program, unwrapped
from waysd.matching.text import collapse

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
_MESSAGE_OPTION = re.compile(r"-[a-z]?m|-[bt]|--(?:message|body|title|notes|description)")
# A regex that spells one of these is about how commands are put together.
_ABOUT_THE_LINE = re.compile(r"[;&]|/dev/null")


def only_tells(command: Command) -> bool:
    """As `pytest --version` and `git commit --help` do: the program's work is not done."""
    *before, last = [word.bare for word in innermost(command.words)] or [""]
    if last == "-V":
        return len(before) == 1
    # After another option, it may be that one's value.
    is_plain = not any(word.startswith("-") for word in before[-1:])
    return last in ("--help", "--version") and is_plain


class Views:
    def __init__(self, commands: Sequence[Command]) -> None:
        anywhere: dict[str, None] = {}
        from_program: dict[str, None] = {}
        unquoted: dict[str, None] = {}
        pipelines: list[list[str]] = []
        line = []
        for command in commands:
            routed = [r for r in command.redirects if not _only_silences(r)]
            whole = _spell(command.assignments + _without_text(command.words), routed)
            anywhere[whole] = None
            for words in unwrapped(command.words) if command.words else ():
                plain = plain_form(words)
                for form in [words] if plain == words else [words, plain]:
                    from_program[_spell(_with_quoted_arguments(form), routed)] = None
                    anywhere[_spell(_without_text(form), routed)] = None
                    unquoted[_spell(_without_text(_unquoted(form)), routed)] = None
            if command.joiner != "|" or not pipelines:
                pipelines.append([])
            pipelines[-1].append(whole)
            line += [command.joiner, _spell(_without_text(command.words), command.redirects)]
        anywhere |= {" | ".join(pipeline): None for pipeline in pipelines}
        self.anywhere = [view.encode() for view in anywhere]
        self.from_program = [view.encode() for view in from_program if view not in anywhere]
        self.unquoted = [view.encode() for view in unquoted if view not in anywhere]
        self.line = " ".join(line[1:]).replace(" ; ", "; ").encode()

    def search(self, pattern: Pattern) -> Span | None:
        for view in self.anywhere:
            if span := pattern.search(view):
                return span
        for view in self.from_program:
            if (span := pattern.search(view)) and span.start == 0:
                return span
        return pattern.search(self.line) if _ABOUT_THE_LINE.search(pattern.source) else None

    def search_unquoted(self, pattern: Pattern) -> Span | None:
        """With single words out of their quotes, as in `git push "--force"`."""
        return next(filter(None, map(pattern.search, self.unquoted)), None)


def _unquoted(words: list[Word]) -> list[Word]:
    shown = zip(words, _with_quoted_arguments(words), strict=True)
    befores = ["", *(word.text for word in words)]
    return [
        word if " " in opened.bare or _MESSAGE_OPTION.fullmatch(before) else opened
        for (word, opened), before in zip(shown, befores, strict=False)
    ]


def _only_silences(redirect: Redirect) -> bool:
    return redirect.operator.endswith("&") or redirect.target.text == "/dev/null"


def _without_text(words: list[Word]) -> list[Word]:
    inner = innermost(words)
    if program(inner) not in _TEXT_PROGRAMS:  # a URL is quoted for the shell's sake, and is no text
        return [Word(w.text, w.text) if re.fullmatch(r"\w+://\S+", w.text) else w for w in words]
    start = len(words) - len(inner) + 1
    return words[:start] + [w if w.bare[:1] == "-" else Word(w.text, '""') for w in words[start:]]


def _with_quoted_arguments(words: list[Word]) -> list[Word]:
    """For a regex that names the program, as `psql.*drop table` does. Messages stay out."""
    is_text_program = program(innermost(words)) in _TEXT_PROGRAMS
    shown = [Word(words[0].text, words[0].text)]
    for before, word in pairwise(words):
        is_message = _MESSAGE_OPTION.fullmatch(before.text) or _MESSAGE_OPTION.fullmatch(
            word.bare.rstrip('="')
        )
        is_hidden = (is_text_program or is_message) and len(word.text.split()) > 1
        shown.append(
            word if is_hidden or "$()" in word.bare else Word(word.text, collapse(word.text))
        )
    return shown


def _spell(words: list[Word], redirects: list[Redirect]) -> str:
    def route(redirect: Redirect) -> str:
        target = redirect.target
        shown = target.text if len(target.text.split()) == 1 else target.bare
        return f"{redirect.operator}{'' if _only_silences(redirect) else ' '}{shown}"

    return " ".join([*(word.bare for word in words), *map(route, redirects)])
