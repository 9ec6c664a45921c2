"""The paths, commands and identifiers that a text names."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from waysd.engine.words import URL
from waysd.matching.shell.programs import commands_in
from waysd.matching.shell.wrappers import innermost, plain_form

_FENCE = re.compile(r"(?ms)^[ \t]*+(```++|~~~++) ?(\w*+)[^\n]*+\n(.*?)(?:^[ \t]*+\1|\Z)")
_INLINE = re.compile(r"`([^`\n]{1,300})`")
_BOLD = re.compile(r"(?<![\w/*])\*\*(?=[\w.`])([^*\n]+)(?<!/)\*\*")
_SHELLS = frozenset({"", "bash", "sh", "shell", "zsh", "console", "terminal"})
_TOKEN = re.compile(r"[\w*./@~-]+")
_FILE_NAME = re.compile(r"[\w*.-]*[\w*]\.[a-z]{1,6}|\.[a-z][\w.-]+|[A-Z][a-z]+file")
_NAME = re.compile(r"[A-Za-z_][\w-]{4,}")
_COMPOUND = re.compile(r"[a-z][A-Z]|\w[_-]\w")
_PROGRAM = re.compile(r"[a-z][\w.-]*")
_SUBCOMMAND = re.compile(r"[a-z][\w:-]*")
# These are run for every kind of work.
_PLAIN_PROGRAMS = frozenset(
    """awk cat cd cp echo export find grep head ls mkdir mv printf rg rm sed sleep sort tail true
    wc""".split()  # noqa: SIM905
)
_MAX_LINES = 200  # of code, in one section
_LONGEST_PATH = 200


@dataclass(frozen=True, slots=True)
class Cues:
    paths: frozenset[str] = frozenset()  # files, folders and globs, whole or in part
    commands: frozenset[str] = frozenset()  # a program, with its subcommand or script
    identifiers: frozenset[str] = frozenset()
    lone_words: frozenset[str] = frozenset()  # in backticks, where each may be a program
    sure_paths: frozenset[str] = frozenset()  # those that cannot be prose such as "and/or"


def cues_of(text: str) -> Cues:
    text = _BOLD.sub(r"\1", URL.sub(" ", text))
    blocks = [block for _, language, block in _FENCE.findall(text) if language.lower() in _SHELLS]
    lines = [line.strip().removeprefix("$ ") for block in blocks for line in block.splitlines()]
    spans = _INLINE.findall(_FENCE.sub("", text))
    lines += [span for span in spans if " " in span]
    commands = (commands_of(line) for line in lines[:_MAX_LINES] if not re.match(r"\S*/\s", line))
    quoted = (span for span in spans if _TOKEN.fullmatch(span) and "/" in span)
    return Cues(
        paths_in(text),
        frozenset().union(*commands),
        identifiers_in(text),
        frozenset(filter(_SUBCOMMAND.fullmatch, spans)) - _PLAIN_PROGRAMS,
        paths_in(" ".join(span for span in quoted if span[0] not in "/~@")),
    )


def commands_of(line: str) -> frozenset[str]:
    """`cd web && CI=1 npm run lint -- --fix` gives `npm lint`."""
    return frozenset(_commands(line))


def _commands(line: str) -> Iterator[str]:
    for command in commands_in(line):
        name, *rest = (word.text for word in plain_form(innermost(command.words)))
        if _PROGRAM.fullmatch(name) and name not in _PLAIN_PROGRAMS:
            rest = rest[1:] if rest[:1] == ["run"] else rest
            yield f"{name} {rest[0]}" if rest and _SUBCOMMAND.fullmatch(rest[0]) else name


def paths_in(text: str) -> frozenset[str]:
    tokens = (token.rstrip(".") for token in _TOKEN.findall(text) if len(token) < _LONGEST_PATH)
    named = (token for token in tokens if "/" in token or _FILE_NAME.fullmatch(token))
    bare = (re.sub(r"^(?:@|\.{0,2}/|\*\*/)+|(?:/\**)+$", "", token) for token in named)
    return frozenset(path for path in bare if re.search(r"[^\W\d]", path))


def identifiers_in(text: str) -> frozenset[str]:
    return frozenset(filter(_COMPOUND.search, _NAME.findall(text)))
