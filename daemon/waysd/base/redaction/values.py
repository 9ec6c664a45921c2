"""Where a value ends, and whether it could be a secret."""

import re
from collections.abc import Iterator

MASK = "[redacted]"

Span = tuple[int, int]

# Groups d, s, b and c hold a quoted value, and w a bare word. A quote that a space follows closes.
QUOTED = (
    r"""(?:[bru@$]?(?:\\?"){1,3}+(?![\s;|),])(?P<d>(?:[^"\\\n]|\\[^"\n]){1,4096}+)"""
    r"""|[bru$]?'{1,3}+(?![\s;|),])(?P<s>[^'\n]{1,4096}+)"""
    r"""|`(?!\s)(?P<b>[^`\n$]{1,4096}+)(?=`)|[\u201c\u2018](?P<c>[^\u201d\u2019\n]{1,256}+))"""
)
# Punctuation ends a word only where it is syntax: `p&ss;w)rd` is one, `a&b=c` and `a; b` are not.
BARE = (
    r"""(?!<[\w -]{1,60}>)(?P<w>(?:[^\s"'`&;|)}\\,<>]{1,64}+|\\[^\s"'n]"""
    r"""|[&;|)},<>](?=[^\s"'`&;|)},</.])(?![\w.-]{1,40}[=:])){1,64}+)"""
)
VALUE = f"(?:{QUOTED}|{BARE})"

_STANDS_IN = re.compile(
    r"\[redacted\].*|\$\{?[A-Z_][A-Z0-9_]*\}?|\$[a-z_]+|\$\d|\$[({].*|\$env:\w+|%\w+%|%s|\{\{.*|"
    r"\{\w*\}|<[\w -]+>|\W+|(?i:x{3,}|true|false|null|nil|none|undefined|yes|no|on|off|"
    r"(?:your|my)[_-][a-z_-]+here|required|optional|include|omit|same-origin|string|str|bool(?:ean)?|int|number|bytes)",
    re.DOTALL,
)
_CODE = re.compile(
    r"[A-Za-z_][\w.:?]*[(\[](?:[a-z_.]*|[A-Z_]*|[\"'].*)[(\])]*|[a-z_$]\w*(?:\??\.[A-Za-z_]+)+!?"
)
_ORDINARY = re.compile(
    r"""(?x)
      (?:~|\.{0,2})/[\w./@*~-]* | [a-z]+://.* | -.* | [\w.-]+(?:/[\w.*\[\]-]*){2,}
    | @?[\w./-]+\.[a-z]{1,5}(?:[:\#]L?[\d:-]+)?     # a file, a host
    | [\w.+-]+@[\w-]+(?:\.[a-z]+)+                  # an address
    | [v\#~<>=$]*[\d.,:/x+-]+(?:[A-Za-z%]{1,5}|-[a-z]+|T[\d:.]+Z?)? | \w+@[\d.^~]+
    | (?i:(?:sha|md|aes|rsa|hs|rs|es|base|utf|oauth|web|argon|pbkdf|ed|x|u?int|float|gpt|http)
        -?\d+[a-z]{0,4}(?:[-_/][a-z]+\d*)*)
    | (?:get|set|use|fetch|is|has|on|create|handle)[A-Z][A-Za-z]+\d | sha\d+:\w+
    | [A-Z]+-\d+                                    # a ticket
    """
)
# What a password may be said to be, when it is not being told.
_DESCRIPTION = re.compile(
    r"""(?x) .{0,5} | .*(?:ed|ing|ly|[ai]ble|ive|al|[ea]nt|ous|[ao]ry|less|where|how|-ish)
    | (?:in|un|non-?)?(?:correct|valid|known|secure|written|hidden|broken|chosen|given|taken|shown)
    | (?:long|short|strong|weak|old|new|eith|neith|anoth|rath|nev|bett|simpl)(?:er)? | .*text
    | always|already|inside|within|default|simple|random|unique|secret|private|public|almost
    | enough|around|behind|before|without|static|dynamic|common|complex|unset|reset|itself
    """
)


def spans(found: re.Match[str]) -> Iterator[Span]:
    """That of the value which a pattern ends in, unless it only stands for one."""
    if found.lastgroup and not _STANDS_IN.fullmatch(found[found.lastgroup]):
        yield found.span(found.lastgroup)


def is_code(word: str) -> bool:
    """Such as `os.environ[` or `form.password`, which fetch a secret and are none."""
    return bool(_CODE.fullmatch(word[:256]))


def is_description(word: str) -> bool:
    return bool(_DESCRIPTION.fullmatch(word[:256].lower()))


def is_unwordly(word: str) -> bool:
    """Whether it mixes characters as passwords do, and words, names and versions do not."""
    word = word[:256]
    if len(word) < 6 or " " in word or _ORDINARY.fullmatch(word) or is_code(word):
        return False
    return bool(re.search(r"[A-Za-z]", word) and re.search(r"\d|\w[!@#$%^&*+~]+\w", word))
