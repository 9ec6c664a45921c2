"""Path globs. They are turned into RE2 patterns, as Python's own regexes could backtrack."""

import re
from collections.abc import Iterable

from waysd.engine.patterns import Pattern

_TOKEN = re.compile(r"\*\*/|\*\*|\[[!^]?[^\]/\[]+\]|\\.|.", re.DOTALL)
_WILDCARDS = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}
# A glob that takes one of these made-up names takes nearly anything.
_ANY_FILE = ("qz7x.k3wv", "j9/vq/qz7x.k3wv")


class Globs:
    """Matches paths relative to a project. `!` excludes. Raises ValueError if one is malformed."""

    def __init__(self, globs: Iterable[str], *, bare_names_anywhere: bool) -> None:
        wanted: list[str] = []
        excluded: list[str] = []
        for glob in globs:
            text = glob.removeprefix("!")
            if bare_names_anywhere and "/" not in text.rstrip("/"):
                text = "**/" + text
            text = text.removeprefix("./").lstrip("/")
            (excluded if glob.startswith("!") else wanted).append(re.sub(r"/$", "/**", text))
        self.source = ",".join([*wanted, *(f"!{glob}" for glob in excluded)])
        self._wanted, self._excluded = _compile(wanted), _compile(excluded)
        self.literals = [glob for glob in wanted if not re.search(r"[*?{]", glob)]
        self.depth = max((_depth(glob) for glob in wanted), default=0)

    def specificity(self, path: str) -> int | None:
        """None if the path does not match."""
        encoded = path.encode("utf-8", "surrogateescape")
        span = self._wanted.search(encoded) if self._wanted else None
        if not span or (self._excluded and self._excluded.search(encoded)):
            return None
        return span.specificity

    @property
    def takes_everything(self) -> bool:
        return any(self.specificity(name) is not None for name in _ANY_FILE)


def split_globs(text: str) -> list[str]:
    """A comma string or a list, quoted or not. Commas inside braces do not split."""
    text = re.sub(r"\s#.*", "", text).strip()
    if re.fullmatch(r"\[(?![^\[\],]*\]/).*\]", text, re.DOTALL):  # not `[id]/a, b/[c]`
        text = text[1:-1]
    items = re.findall(r"(?:\{(?:[^{}\n]|\{[^{}\n]*\})*+\}|[^,\n])+", text)
    bare = (re.sub(r"^-\s+", "", item.strip()).strip("\"' ") for item in items)
    # A backslash before a name is a Windows separator, not an escape.
    return [re.sub(r"\\+(?=[\w*.])", "/", glob) for glob in bare if glob]


def _depth(glob: str) -> int:
    return 64 if "**" in glob else glob.count("/") + 1


def _compile(globs: list[str]) -> Pattern | None:
    return Pattern(f"(?-i)^(?:{'|'.join(map(_translate, globs))})$") if globs else None


def _translate(glob: str) -> str:
    parts, braces = [], 0
    for token in _TOKEN.findall(glob):
        if token in _WILDCARDS:
            parts.append(_WILDCARDS[token])
        elif token == "{":
            braces += 1
            parts.append("(?:")
        elif token in "}," and braces:
            braces -= token == "}"
            parts.append(")" if token == "}" else "|")
        elif token[0] == "[" and len(token) > 1:
            # Also as typed, since web frameworks name folders `[id]`.
            parts.append(f"(?:{token.replace('[!', '[^')}|{re.escape(token)})")
        else:
            parts.append(re.escape(token[-1]))
    if braces:
        raise ValueError(f"`{glob}` has an unclosed brace")
    return "".join(parts)
