"""The files that a patch, or a program given in the call itself, says that it will change."""

import re
from collections.abc import Iterator
from itertools import islice

_MAX_CHARACTERS = 256 * 1024
_MAX_FILES = 100
_PATCHED = re.compile(
    r'^--- "?([^\t\n"]++).*+\n\+\+\+ "?([^\t\n"]++)|^diff --git (a/\S++) (b/\S++)$', re.MULTILINE
)
_UNPREFIXED = re.compile(
    r"^(?:rename (?:from|to)|\*\*\* (?:(?:Add|Update|Delete) File|Move to):) (.+)", re.MULTILINE
)
_TEXT = r"""[rf]?(?:'[^'\n]{1,300}+'|"[^"\n]{1,300}+"|`[^`\n]{1,300}+`)"""
_NAME = r"(?<![\w.])[A-Za-z_]\w{0,60}+"
_PATH = rf"(?:(?:\w{{1,20}}\.)?Path\(\s*+(?:{_TEXT}|{_NAME})\s*+\)|{_TEXT}|{_NAME})"
_MODE = r"""(?:mode\s*=\s*)?['"](?:[wax][bt+]{0,2}|r[bt]?\+b?)['"]"""
# Python's, Node's and Ruby's. Each group is a path, or a name that may have been given one.
_CHANGE = re.compile(
    "|".join(
        (
            rf"\bopen(?:Sync)?\(\s*+({_PATH})\s*+,\s*+(?:encoding=\S{{1,12}},\s*+)?{_MODE}",
            rf"({_PATH})\.(?:(?:write_text|write_bytes|unlink|touch)\(|open\({_MODE})",
            rf"\b(?:os\.(?:remove|unlink)|rmtree|File\.(?:write|delete)"
            rf"|(?:writeFile|appendFile)(?:Sync)?|unlinkSync|rmSync)\(\s*+({_PATH})\s*+[,)]",
            rf"\b(?:os\.(?:rename|replace)|shutil\.move|renameSync)\(\s*+({_PATH}),\s*+({_PATH})",
            rf"\b(?:shutil\.copy(?:2|file)?|copyFileSync)\(\s*+{_PATH},\s*+({_PATH})",
        )
    )
)
_ASSIGNMENT = re.compile(rf"({_NAME})\s*+=\s*+({_PATH})[ \t]*+(?:[;,#\n]|$)")
_LOOP = re.compile(rf"\bfor ({_NAME}) in [\[(]((?:\s*+{_TEXT},?){{1,50}}+)")
_CUE = re.compile(r"open|write|append|unlink|touch|re(?:move|name)|os\.|rm|shutil|copyFile|File\.")


def patched_files(patch: str, strip: int | None) -> list[str]:
    """`strip` is as `-p`. Without it, git's `a/` and `b/` go."""
    named = (
        name for found in islice(_PATCHED.finditer(patch), _MAX_FILES) for name in found.groups()
    )
    paths = [
        re.sub("^[ab]/", "", name) if strip is None else name.split("/", strip)[-1]
        for name in named
        if name and name != "/dev/null"
    ]
    return [*paths, *_UNPREFIXED.findall(patch)[:_MAX_FILES]]


def files_changed_by(source: str) -> Iterator[str]:
    """Only paths that are spelt out, at once or by way of a variable."""
    given: dict[str, list[str]] = {}
    for line in source[:_MAX_CHARACTERS].replace(";", ";\n").replace("(\n", "(").split("\n"):
        if line.lstrip().startswith(("#", "//")):
            continue
        if "=" in line:
            given |= {name: _spelt(value, given) for name, value in _ASSIGNMENT.findall(line)}
        if "for " in line:
            given |= {name: _spelt(value, given) for name, value in _LOOP.findall(line)}
        for found in _CHANGE.finditer(line) if _CUE.search(line) else ():
            yield from (path for each in found.groups() if each for path in _spelt(each, given))


def _spelt(expression: str, given: dict[str, list[str]]) -> list[str]:
    texts = [text.lstrip("rf")[1:-1] for text in re.findall(_TEXT, expression)]
    return texts or given.get(expression.rpartition("(")[2].strip(" )"), [])
