"""What well-known programs do with their arguments."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

from waysd.matching.shell.syntax import MAX_COMMANDS, Command, ParsedCall, Word, parse

# Programs that run the rest of the line, each with those of its options that take a value.
_WRAPPERS = {
    "sudo": "-u -g -C -D",
    "doas": "-u",
    "env": "-u -C",
    "time": "-f -o",
    "timeout": "-k -s",
    "nice": "-n",
    "nohup": "",
    "exec": "",
    "command": "",
    "watch": "-n",
    "xargs": "-I -n -P -d -L",
    "npx": "-p --package",
    "bunx": "",
    "uvx": "--from --with",
    "uv run": "--with --python --project --group --extra --directory",
    "poetry run": "",
    "pipenv run": "",
    "pdm run": "",
    "bundle exec": "",
    "pnpm exec": "",
    "python -m": "",
    "python3 -m": "",
}
# Options that may stand between a program and its subcommand, and take a value.
LEADING_OPTIONS = {
    "git": "-C -c --git-dir --work-tree",
    "npm": "--prefix -w --workspace",
    "pnpm": "-C --dir -F --filter",
    "yarn": "--cwd",
    "bun": "--cwd -F --filter",
    "go": "-C",
    "cargo": "",
    "gh": "-R --repo",
    "kubectl": "-n --namespace --context",
    "docker": "--context -H",
    "terraform": "",
}
_NOT_A_PROGRAM = re.compile(r"[-+].*|\w+=.*|[\d.]+[smhd]?", re.DOTALL)
_SHELLS = frozenset({"sh", "bash", "zsh", "dash"})
_RUNNING_TEXT = frozenset(
    "ssh su runuser eval trap flock script parallel tmux screen fish ksh".split()  # noqa: SIM905
)
_MAX_NESTING = 3
_MAX_WRAPPERS = 4


def program(words: list[Word]) -> str:
    return words[0].text.rpartition("/")[2] if words else ""


def unwrapped(words: list[Word]) -> Iterator[list[Word]]:
    """The command, then whatever each wrapper in it runs: `sudo make` gives that, then `make`."""
    for _ in range(_MAX_WRAPPERS):
        yield words
        first = program(words)
        name = f"{first} {words[1].text}" if len(words) > 1 else first
        name = name if name in _WRAPPERS else first
        if name not in _WRAPPERS or (name == "command" and words[1:] and words[1].text == "-v"):
            return
        words = _without_options(words[len(name.split()) :], _WRAPPERS[name])
        if not words:
            return


def innermost(words: list[Word]) -> list[Word]:
    return list(unwrapped(words))[-1]


def plain_form(words: list[Word]) -> list[Word]:
    """As its manual would spell it: `/usr/bin/git -C x commit` is `git commit`."""
    name = program(words)
    rest = words[1:]
    if name in LEADING_OPTIONS:
        rest = _without_options(rest, LEADING_OPTIONS[name])
    if name in ("npm", "pnpm", "yarn", "bun") and rest[1:] and rest[0].text == "run":
        rest = rest[1:] if rest[1].text.partition(":")[0] == "test" else rest
    return [Word(name, name), *rest]


def _without_options(words: list[Word], taking_values: str) -> list[Word]:
    at = 0
    while at < len(words) and _NOT_A_PROGRAM.fullmatch(words[at].text):
        at += 2 if words[at].text in taking_values.split() else 1
    return words[at:]


def commands_in(line: str) -> list[Command]:
    return read(line).commands


def read(line: str, depth: int = 0, room: int = MAX_COMMANDS) -> ParsedCall:
    """With the commands of any quoted script that is handed to a shell."""
    parsed = parse(line)
    commands: list[Command] = []
    is_whole = parsed.is_whole
    for number, command in enumerate(parsed.commands):
        if len(commands) >= room:
            return ParsedCall(commands, is_whole=False)
        commands.append(command)
        if not (script := _script(command.words)):
            is_whole &= not _may_run_text(command.words)
        elif depth < _MAX_NESTING:
            inner = read(script, depth + 1, room - len(commands))
            around = *command.subshells, -number - 1
            commands += (replace(c, subshells=(*around, *c.subshells)) for c in inner.commands)
            is_whole &= inner.is_whole
        else:
            is_whole = False
    return ParsedCall(commands, is_whole)


def _may_run_text(words: list[Word]) -> bool:
    """As `echo ... | sh` and `ssh host '...'` do, and a wrapper that could not be seen through."""
    forms = list(unwrapped(words))
    name, rest = program(forms[-1]), forms[-1][1:]
    if name in _SHELLS:
        return all(word.text.startswith("-") for word in rest)
    return name in _RUNNING_TEXT or len(forms) == _MAX_WRAPPERS or " " in name


def verbs_of(line: str) -> str:
    """Each program with its subcommands, and none of its paths, options or data."""
    forms = (plain_form(innermost(command.words)) for command in commands_in(line) if command.words)
    return " ".join(word.bare for form in forms for word in form[:3] if word.bare.isalpha())


def _script(words: list[Word]) -> str:
    if program(words) == "eval":
        return " ".join(word.text for word in words[1:])
    if program(innermost(words)) in ("echo", "printf"):
        return ""
    # The shell may come late, as in `docker exec web sh -c "..."`.
    shell = next((at for at, word in enumerate(words) if program([word]) in _SHELLS), len(words))
    following = pairwise(word for word in words[shell + 1 :] if word.text != "--")
    return next(
        (text.text for flag, text in following if re.fullmatch(r"-[a-z]*c[a-z]*", flag.text)), ""
    )
