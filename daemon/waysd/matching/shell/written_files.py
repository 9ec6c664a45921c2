"""The files that a Bash call writes, as far as its text tells."""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import pairwise

from waysd.base.project import normalised
from waysd.matching.shell.programs import innermost, plain_form, program
from waysd.matching.shell.syntax import Command

_WRITING_REDIRECT = re.compile(r"[\d&]?>[>|]?")
_SCRATCH = ("/dev/", "/tmp/", "/private/tmp/", "/var/tmp/", "/var/folders/")


def written_files(commands: Iterable[Command], cwd: str, project: str = "") -> list[str]:
    """Absolute paths. Scratch files are left out, unless the session itself works among them."""
    trails: dict[tuple[int, ...], tuple[str, ...]] = {(): (cwd,)}  # each subshell's folders so far
    found: list[str] = []
    for command in commands:
        scope = command.subshells
        trail = next(trails[scope[:n]] for n in range(len(scope), -1, -1) if scope[:n] in trails)
        resolve = partial(_resolve, folder=trail[-1], project=project or cwd)
        words = plain_form(innermost(command.words)) if command.words else []
        name, arguments = program(words), [word.text for word in words[1:]]
        targets = [
            r.target.text for r in command.redirects if _WRITING_REDIRECT.fullmatch(r.operator)
        ]
        found += map(resolve, [*targets, *_targets(name, arguments, resolve)])
        if name == "popd" or (name == "cd" and arguments == ["-"]):
            trails[scope] = trail[:-1] or trail
        elif name in ("cd", "pushd"):
            trails[scope] = (*trail, resolve(next(iter(_operands(arguments)), "~")))
    scratch = tuple(place for place in _SCRATCH if not cwd.startswith(place))
    return [path for path in dict.fromkeys(found) if not path.startswith(scratch)]


def _resolve(path: str, folder: str, project: str) -> str:
    known = {"HOME": "~", "PWD": folder, "pwd": folder, "CLAUDE_PROJECT_DIR": project}
    known["git rev-parse --show-toplevel"] = project
    path = re.sub(r"^\$[{(]?([\w -]+)[})]?", lambda found: known.get(found[1], found[0]), path)
    return normalised(os.path.expanduser(path), folder)


def _operands(arguments: list[str]) -> list[str]:
    return [argument for argument in arguments if argument and not argument.startswith("-")]


def _values(arguments: list[str], option: str) -> list[str]:
    return [value for flag, value in pairwise(arguments) if re.fullmatch(option, flag)]


def _targets(name: str, arguments: list[str], resolve: Callable[[str], str]) -> Iterator[str]:
    if name == "git" and arguments[:1] == ["mv"]:
        name, arguments = "mv", arguments[1:]
    operands = _operands(arguments)
    if name in ("tee", "touch", "sponge"):
        yield from operands
    elif name in ("sed", "gsed", "perl"):
        if any(re.fullmatch(r"-[nprsuEz0l]*i.*|--in-place.*", flag) for flag in arguments):
            scripts = _values(arguments, r"-[a-z]*e|-f|--expression") or operands[:1]
            yield from (operand for operand in operands if operand not in scripts)
    elif name in ("cp", "mv", "install", "ln") and len(operands) > 1:
        *sources, target = operands
        attributes = _values(arguments, "-[mog]")
        sources = [source for source in sources if source not in attributes]
        if len(sources) > 1 or target.endswith("/") or os.path.isdir(resolve(target)):
            yield from (os.path.join(target, os.path.basename(source)) for source in sources)
        else:
            yield target
    elif name == "dd":
        yield from (operand[3:] for operand in operands if operand.startswith("of="))
    elif name in ("curl", "wget"):
        option = r"-[a-zA-Z]*o|--output" if name == "curl" else r"-[a-z]*O|--output-document"
        yield from _operands(_values(arguments, option))
