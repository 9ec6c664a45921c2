"""The files that a patch, or a program given in the call itself, says that it will change."""

import os
import re
from collections.abc import Iterator
from itertools import islice, product, starmap

_MAX_CHARACTERS = 256 * 1024
_MAX_FILES = 100
_MAX_PATH_CHARACTERS = 1_024
_PATCHED = re.compile(
    r'^--- "?([^\t\n"]++).*+\n\+\+\+ "?([^\t\n"]++)|^diff --git (a/\S++) (b/\S++)$', re.MULTILINE
)
_UNPREFIXED = re.compile(
    r"^(?:rename (?:from|to)|\*\*\* (?:(?:Add|Update|Delete) File|Move to):) (.+)", re.MULTILINE
)
_TEXT = r"""[rf]?(?:'[^'\n]{1,300}+'|"[^"\n]{1,300}+"|`[^`\n]{1,300}+`)"""
_NAME = r"(?<![\w.])[A-Za-z_]\w{0,60}+"
_PART = rf"(?:{_TEXT}|{_NAME})"
_JOINING = r"\b(?:(?:\w{1,20}\.)?Path|(?:os\.)?path\.join|File\.join)\("
_PATH = (
    rf"(?:{_JOINING}\s*+{_PART}(?:\s*+,\s*+{_PART}){{0,8}}+\s*+\)|{_PART})(?: ?/ ?{_PART}){{0,8}}+"
)
_MODE = r"""(?:mode\s*=\s*)?['"](?:[wax][bt+]{0,2}|r[bt]?\+b?)['"]"""
# Python's, Node's and Ruby's. Each group is a path, or a name that may have been given one.
_CHANGE = re.compile(
    "|".join(
        (
            rf"\bopen(?:Sync)?\(\s*+({_PATH})\s*+,\s*+(?:encoding=\S{{1,12}},\s*+)?{_MODE}",
            rf"({_PATH}|(?<!\w)\({_PATH}\))\.(?:(?:write_text|write_bytes|unlink|touch)\(|open\({_MODE})",
            rf"\b(?:os\.(?:remove|unlink)|rmtree|File\.(?:write|delete)"
            rf"|(?:writeFile|appendFile)(?:Sync)?|unlinkSync|rmSync)\(\s*+({_PATH})\s*+[,)]",
            rf"\b(?:os\.(?:rename|replace)|shutil\.move|renameSync)\(\s*+({_PATH}),\s*+({_PATH})",
            rf"\b(?:shutil\.copy(?:2|file)?|copyFileSync)\(\s*+{_PATH},\s*+({_PATH})",
        )
    )
)
_ASSIGNMENT = re.compile(rf"({_NAME})\s*+=\s*+({_PATH})[ \t]*+(?:[;,#\n]|$)")
_LOOP = re.compile(rf"\bfor ({_NAME}) in [\[(]((?:\s*+{_TEXT},?){{1,50}}+)")
_STRING_OR_COMMENT = re.compile(
    r"""#[^\n]*+|^[ \t]*+//[^\n]*+|('{3}|"{3}|`)(?:\\.|(?!\1).)*+\1?"""
    r"""|(['"])(?:\\.|(?!\2)[^\n])*+\2?""",
    re.DOTALL | re.MULTILINE,
)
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
    code = _STRING_OR_COMMENT.sub(_kept_if_a_path, source[:_MAX_CHARACTERS])
    for line in code.replace(";", ";\n").replace("(\n", "(").split("\n"):
        if "=" in line:
            given |= {name: _spelt(value, given) for name, value in _ASSIGNMENT.findall(line)}
        if "for " in line:
            given |= {name: _texts(value) for name, value in _LOOP.findall(line)}
        for found in _CHANGE.finditer(line) if _CUE.search(line) else ():
            yield from (path for each in found.groups() if each for path in _spelt(each, given))


def _kept_if_a_path(found: re.Match[str]) -> str:
    """Code in a comment or a string does not run."""
    if not (found[1] or found[2]):
        return ""
    inner = found[0][1:-1]
    is_code = re.search(r"""['"\n]""", inner) or ("(" in inner and _CHANGE.search(inner))
    return "''" if is_code else found[0]


def _texts(expression: str) -> list[str]:
    return [text.lstrip("rf")[1:-1] for text in re.findall(_TEXT, expression)]


def _spelt(expression: str, given: dict[str, list[str]]) -> list[str]:
    parts = filter(None, re.findall(rf"{_JOINING}|({_PART})", expression))
    choices = product(*(_texts(part) or given.get(part, []) for part in parts))
    paths = starmap(os.path.join, islice(filter(None, choices), _MAX_FILES))
    return [path for path in paths if len(path) <= _MAX_PATH_CHARACTERS]
