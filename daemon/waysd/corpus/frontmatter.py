"""Split a Markdown file into frontmatter entries and a body.

People write frontmatter that is not quite YAML: an unquoted colon in a description, a regex that
starts with a bracket. So each key is read by itself, and YAML is asked only about values that
use its syntax.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from waysd.base import limits
from waysd.base.errors import FormatError
from waysd.base.reading import parse_yaml

_OPENING = re.compile(r"(?:\s*<!--(?:(?!-->).)*-->)*\s*^---[ \t]*\n", re.DOTALL | re.MULTILINE)
_CLOSING = re.compile(r"^---[ \t]*$", re.MULTILINE)
_KEY = re.compile(r"""["']?([\w.-]+)["']?[ \t]*:(.*)""")
# `#12` and `c#` are text; only a hash that stands alone opens a comment.
_COMMENT = re.compile(r"(?:^|(?<=\s))#(?:\s.*)?$")
_QUOTE_THEN_TEXT = re.compile(r"""(?:"[^"\\]*"|'[^']*'|\[[^\[\]"']*\]):?\s+[^\s#].*""")
# A whole value or list item in the quotes that word processors put in.
_CURLY = re.compile(
    r"(^\s*(?:- +|[\w-]+: +)?|[\[,] *)[\u2018\u201c\u201e]"
    r"((?:[^\u2018\u2019\u201c-\u201e]|\u2019(?=\w))++)[\u2019\u201c\u201d](?=\s*+(?:$|[,\]]|# ))"
)
_BLOCK_SCALAR = re.compile(r"[|>][-+\d]*")


@dataclass(frozen=True, slots=True)
class Entry:
    key: str
    line: int
    inline: str  # what follows the colon
    continuation: tuple[str, ...] = ()

    @property
    def bare(self) -> str:
        """The first line as typed, less any comment."""
        text = _COMMENT.sub("", self.inline).strip()
        return "" if text in ("null", "Null", "NULL", "~") else text

    @property
    def is_block_scalar(self) -> bool:
        return bool(_BLOCK_SCALAR.fullmatch(self.bare))

    def as_typed(self) -> str:
        """Every line, less comments and any block scalar's sign."""
        lines = [_COMMENT.sub("", line).strip() for line in (self.bare, *self.continuation)]
        return "\n".join(line for line in lines if line and not _BLOCK_SCALAR.fullmatch(line))

    def value(self) -> object:
        """Text, a list or a mapping."""
        bare = self.bare
        is_yaml = not bare or bare[0] in "\"'[{" or self.is_block_scalar
        if not is_yaml or _QUOTE_THEN_TEXT.fullmatch(bare):
            return " ".join([bare, *self._folded()])
        document = parse_yaml(
            "\n".join([f"v: {self.inline if bare else ''}", *self.continuation]), self.line
        )
        if not isinstance(document, dict):
            raise FormatError(self.line, f"`{self.key}` cannot be read")
        return document["v"]

    def _folded(self) -> list[str]:
        for number, line in enumerate(self.continuation, self.line + 1):
            if re.match(r"\s*(?:[a-z_]+:|-)\s", line):
                raise FormatError(number, f"unexpected indented key or item under `{self.key}`")
        lines = (line.strip() for line in self.continuation)
        return [line for line in lines if line and line[0] != "#"]


@dataclass(frozen=True, slots=True)
class Document:
    entries: dict[str, Entry]
    body: str
    faults: Sequence[FormatError] = ()
    closing_line: int = 0  # of the second `---`


def split(text: str) -> Document | None:
    """None if the file has no frontmatter."""
    opening = _OPENING.match(text)
    if not opening:
        return None
    first_line = text.count("\n", 0, opening.end()) + 1
    closing = _CLOSING.search(text, opening.end())
    if not closing:
        raise FormatError(first_line - 1, "the frontmatter has no closing `---`")
    if closing.start() - opening.end() > limits.FRONTMATTER_CHARACTERS:
        limit = f"{limits.FRONTMATTER_CHARACTERS:,} characters"
        raise FormatError(first_line - 1, f"the frontmatter is longer than {limit}")
    lines = text[opening.end() : closing.start()].split("\n")
    entries, faults = read_entries(lines, first_line)
    body = text[closing.end() :].strip("\n").rstrip()
    return Document(entries, body, faults, first_line + len(lines) - 1)


def read_entries(lines: list[str], first_line: int) -> tuple[dict[str, Entry], list[FormatError]]:
    """With a fault for each line that was passed over. Of two equal keys, the first stands."""
    found: dict[str, tuple[int, str, list[str]]] = {}
    faults: list[FormatError] = []
    continuation: list[str] | None = None
    for number, line in enumerate(lines, first_line):
        if len(found) + len(faults) > limits.KEYS:
            faults.append(FormatError(number - 1, f"more than {limits.KEYS} keys"))
            break
        if not line.strip() or line[0] in " \t#-]}":
            if continuation is not None:
                continuation.append(line)
            elif line.strip() and not line.lstrip().startswith("#"):
                faults.append(FormatError(number, "a key must start at the left margin"))
        elif match := _KEY.fullmatch(line):
            key, continuation = match[1].lower(), []
            first = found.setdefault(key, (number, match[2].strip(), continuation))[0]
            if first != number:
                faults.append(FormatError(number, f"`{key}` is already set on line {first}"))
        else:
            faults.append(FormatError(number, "expected `key: value`"))
    entries = {key: _entry(key, at, inline, more) for key, (at, inline, more) in found.items()}
    return entries, faults


def _entry(key: str, line: int, inline: str, continuation: list[str]) -> Entry:
    entry = Entry(key, line, inline, tuple(continuation))
    if not entry.bare:
        return replace(entry, continuation=tuple(map(_straightened, continuation)))
    return replace(entry, inline=_straightened(inline))


def _straightened(line: str) -> str:
    """Curly quotes in the midst of other text are that text's own."""
    if line.isascii() or _CURLY.sub("", _COMMENT.sub("", line)).strip("[], "):
        return line
    return _CURLY.sub(lambda found: found[1] + "'" + found[2].replace("'", "''") + "'", line)
