"""The folder that each command of a call runs in."""

import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import islice, pairwise

from waysd.base.project import normalised
from waysd.matching.shell.syntax import MAX_WORDS, Command, Word, fields
from waysd.matching.shell.wrappers import plain_form, program, unwrapped

_FOLDER_OPTIONS = {
    "git": ("-C",),
    "env": ("-C", "--chdir"),
    "sudo": ("-D", "--chdir"),
    "uv": ("--directory",),
    "pnpm": ("-C", "--dir"),
    "yarn": ("--cwd",),
    "mise": ("-C", "--cd"),
}
_MAX_FILLED_IN = 2_000  # arguments that variables and braces may add to one call
_LEADING_VARIABLE = re.compile(r"^\$[{(]?([\w -]+)[})]?")


@dataclass(frozen=True, slots=True)
class Folder:
    path: str
    project: str

    def resolve(self, path: str) -> str:
        known = {"HOME": "~", "PWD": self.path, "pwd": self.path, "TMPDIR": "/tmp"}
        known |= dict.fromkeys(
            ("CLAUDE_PROJECT_DIR", "git rev-parse --show-toplevel"), self.project
        )
        path = "/tmp/new" if path.startswith("$(mktemp") else path
        path = _LEADING_VARIABLE.sub(lambda found: known.get(found[1], found[0]), path)
        return normalised(os.path.expanduser(path.replace("\0", "")), self.path)

    def entered(self, path: str) -> "Folder":
        return replace(self, path=self.resolve(path))


@dataclass(frozen=True, slots=True)
class Located:
    command: Command
    name: str  # of the program, behind any wrappers
    arguments: list[str]  # less the options before its subcommand, and with variables filled in
    shell_folder: Folder  # where its redirects lead from
    folder: Folder  # the program's own, which `git -C` and the like change


def located(commands: Iterable[Command], cwd: str, project: str = "") -> Iterator[Located]:
    # Each subshell's folders so far.
    trails: dict[tuple[int, ...], tuple[Folder, ...]] = {(): (Folder(cwd, project or cwd),)}
    room = _MAX_FILLED_IN
    for command in commands:
        scope = command.subshells
        trail = next(trails[scope[:n]] for n in range(len(scope), -1, -1) if scope[:n] in trails)
        forms = list(unwrapped(command.words))
        words = plain_form(forms[-1]) if command.words else []
        folder = trail[-1]
        for form, inner in pairwise([*forms, words[1:]]):
            for option, value in pairwise(form[: len(form) - len(inner)]):
                if option.text in _FOLDER_OPTIONS.get(program(form), ()):
                    folder = folder.entered(value.expanded(command.variables)[0])
        name = program(words)
        filled = (each for word in words[1:] for each in _filled(word, command))
        arguments = list(islice(filled, min(MAX_WORDS, len(words) + room)))
        room = max(room - max(len(arguments) - len(words), 0), 0)
        yield Located(command, name, arguments, trail[-1], folder)
        if name == "popd" or (name == "cd" and arguments == ["-"]):
            trails[scope] = trail[:-1] or trail
        elif name in ("cd", "pushd"):
            trails[scope] = (*trail, folder.entered(next(iter(operands(arguments)), "~")))


def operands(arguments: list[str]) -> list[str]:
    return [argument for argument in arguments if argument and not argument.startswith("-")]


def values(arguments: list[str], option: str) -> list[str]:
    """Of the options that a regex matches, whether spelt `--a b` or `--a=b`."""
    pairs = [*pairwise(arguments), *(each.split("=", 1) for each in arguments if "=" in each)]
    return [value for flag, value in pairs if re.fullmatch(option, flag)]


def _filled(word: Word, command: Command) -> list[str]:
    is_plain_text = "$" not in word.text and "{" not in word.bare  # quoted braces are not expanded
    return [word.text] if is_plain_text else fields(word, command.variables)
