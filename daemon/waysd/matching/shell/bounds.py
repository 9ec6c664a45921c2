"""Keep from the grammar those lines that would take it seconds.

Its work is counted and not timed, so that a line is cut in the same place when it is replayed.
"""

import re
from itertools import count

from tree_sitter import Language, Parser

# A pipeline that ends in a syntax error takes the square of its length, and cannot be interrupted.
MAX_PIPES = 1_000
SAFE_BYTES = 1_000
MAX_BYTES = 64 * 1024
_KEPT_OF_A_STRING = 1_000
_STRING = re.compile(rb"""\\.|(?<!\S)#[^\n]*+|'[^']*+'|"(?:[^"\\]++|\\.)*+\"""", re.DOTALL)
_CHUNK_BYTES = 256
# An ordinary line is read about twice over.
_MAX_READINGS = 16


def affordable(source: bytes, grammar: Language) -> bytes:
    """The line, or as much of it as can be had in time."""
    if len(source) <= SAFE_BYTES:
        return source
    if len(source) > MAX_BYTES:
        source = _STRING.sub(_emptied_if_long, source[: 64 * MAX_BYTES])[:MAX_BYTES]
    source = b"|".join(source.split(b"|", MAX_PIPES + 1)[: MAX_PIPES + 1])
    return source[:SAFE_BYTES] if _is_read_over_and_over(source, grammar) else source


def _emptied_if_long(found: re.Match[bytes]) -> bytes:
    return found[0] if len(found[0]) <= _KEPT_OF_A_STRING else found[0][:1] * 2


def _is_read_over_and_over(source: bytes, grammar: Language) -> bool:
    """As `a=(a=(a=(` is: at each token, the lexer looks ahead to the end."""
    allowed, reads = _MAX_READINGS * len(source) // _CHUNK_BYTES, count()

    def read(at: int, _: object) -> bytes:
        return source[at : at + _CHUNK_BYTES] if next(reads) < allowed else b""

    Parser(grammar).parse(read)
    return next(reads) > allowed
