"""The one place where the bytes of people's files become text, and edited text becomes bytes."""

import difflib
import re
from itertools import chain

_LINE_END = re.compile(r"\r\n?|\n")
# The library warns of an empty file, and takes a UTF-16 mark with nothing after it for two letters.
_EMPTY = {b"": "utf-8", b"\xff\xfe": "utf-16-le", b"\xfe\xff": "utf-16-be"}


def decode(content: bytes) -> str:
    """UTF-8, UTF-16 or Windows-1252 as text, with LF line ends."""
    return _LINE_END.sub("\n", _decoded(content)[0])


def edited(content: bytes, text: str) -> bytes:
    """A file's new bytes, given an edit of what `decode` made of its old ones.

    The encoding, its mark and the ends of untouched lines stay. Raises ValueError, with the
    remedy, if that cannot be.
    """
    old, encoding = _decoded(content)
    body = old.encode(encoding, "replace")
    mark = content.removesuffix(body)
    if mark not in (b"", "\ufeff".encode(encoding, "ignore")):
        raise ValueError("it is not all in one encoding; save the file as UTF-8")
    ends = _LINE_END.findall(old)
    usual_end = ends[0] if ends else "\n"
    lines = text.split("\n")
    new_ends = [usual_end] * (len(lines) - 1) + [""]
    matcher = difflib.SequenceMatcher(None, _LINE_END.split(old)[:-1], lines[:-1])
    for at, now_at, count in matcher.get_matching_blocks():
        new_ends[now_at : now_at + count] = ends[at : at + count]
    try:
        encoded = "".join(chain(*zip(lines, new_ends, strict=True))).encode(encoding)
    except UnicodeEncodeError as error:
        character = error.object[error.start]
        raise ValueError(f"{encoding} has no {character!r}; save the file as UTF-8") from None
    return mark + encoded


def _decoded(content: bytes) -> tuple[str, str]:
    if content in _EMPTY:
        return "", _EMPTY[content]
    from bs4.dammit import UnicodeDammit  # 80 ms, which a command that reads no file is spared

    found = UnicodeDammit(content, user_encodings=["utf-8", "windows-1252"])
    return found.unicode_markup or "", found.original_encoding or "utf-8"
