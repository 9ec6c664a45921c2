"""Find what a message asks for, amid whatever was pasted into it.

Tokens embedded are the hook's latency, and one vector of a long text says little about any part.
"""

import re
from dataclasses import dataclass

from waysd.base.once import once_a_call
from waysd.engine.words import URL
from waysd.matching.text import collapse

# Sizes are in pieces, each about one model token.
_EMBEDDED_PIECES = 64
_WORD_PIECES = 192
_PASTE_PIECES = 24
_REQUEST_PIECES = 32
_LONGEST_WORD_PIECES = 12  # longer is a hash, a path or a blob
_MAX_UNITS = 120
_EDGE_CHARACTERS = 3_000
_LONG_MESSAGE_CHARACTERS = 1_600
_SHORT_PARAGRAPH_CHARACTERS = 300
_SHORT_PROMPT_WORDS = 12
_SHORT_PROMPT_CHARACTERS = 200  # text written without spaces is one long word
_REPLY_END_CHARACTERS = 560
_REPLY_END_PIECES = 40
_UNSPACED_OFFER_CHARACTERS = 80
_WHOLE_OFFER_WORDS = 9  # fewer, as in "Want me to go ahead?", point to what came before

_PIECE = re.compile(r"[A-Za-z]{1,8}|\d{1,3}|\S")
_PLAIN_WORD = re.compile(r"""[("'`]?(?:[^\W\d_][a-z'\u2019-]*|[A-Z]{2,6}s?)[)"'`]?[.,:;!?]*""")
_UNIT_END = re.compile(r"\n|(?<=[.!?])\s")
_NEXT_STEP = re.compile(r"(?:[,;.](?: and)?| and) then ", re.IGNORECASE)
_REPLY_UNIT_END = re.compile(_UNIT_END.pattern + r"|(?<=[\u3002\uff01\uff1f])")
_UNSPACED = re.compile(r"[\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff]")  # Thai, Japanese, Chinese
_PARAGRAPH_END = re.compile(r"\n[ \t]*\n")
_LINK = re.compile(r"\[([^\]\n]*)\]\([^)\s]*\)")
_MARKUP = re.compile(
    r"^[ \t]*(?:\|.*|[-=_*\u2500 ]{3,}$|(?:(?:[-*+>]|#+|\d+[.)]|\[[ x]\])[ \t]+)+)|[*`]+",
    re.MULTILINE,
)
_OFFER = re.compile(r"[?\uff1f]\W*$|\b(?:want me to|like me to|shall I|should I)\b", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Cut:
    embedded: str
    words: str  # a more generous cut, as words cost nothing
    # The steps of "do this, then that", or what stands around a paste. Each is also scored alone,
    # as the rest would drown it.
    requests: tuple[str, ...] = ()


@once_a_call
def cut(message: str) -> Cut:
    """Prose from both ends inwards, then a little of the paste, which may be the whole point."""
    if len(message) > 2 * _EDGE_CHARACTERS:
        message = f"{message[:_EDGE_CHARACTERS]}\n{message[-_EDGE_CHARACTERS:]}"
    message = URL.sub("url", message).strip()
    if len(message) < 16 * _EMBEDDED_PIECES and _size(message) <= _EMBEDDED_PIECES:
        steps = _NEXT_STEP.split(collapse(message))
        is_sequence = len(steps) > 1 and all(len(step.split()) > 1 for step in steps)
        return Cut(collapse(message), message, tuple(steps) if is_sequence else ())

    units = [unit for unit in dict.fromkeys(map(str.strip, _UNIT_END.split(message))) if unit]
    inwards = sorted(range(len(units)), key=lambda at: min(at, len(units) - 0.5 - at))[:_MAX_UNITS]
    prose = [at for at in inwards if _is_prose(units[at])]
    paste = [at for at in inwards if at not in prose]
    requests: tuple[str, ...] = ()
    if len(message) > _LONG_MESSAGE_CHARACTERS:
        paragraphs = _PARAGRAPH_END.split(message)
        ends = [p for p in (paragraphs[0], paragraphs[-1]) if len(p) < _SHORT_PARAGRAPH_CHARACTERS]
        prose = [at for at in prose if any(units[at] in end for end in ends)] or prose
    if len(message) > _LONG_MESSAGE_CHARACTERS or len(paste) > max(len(prose), 3):
        requests = _edge_requests(message, units)

    def keep(budget: int) -> str:
        kept, left = _take(units, prose, budget)
        kept |= _take(units, paste, min(left, _PASTE_PIECES) if prose else _EMBEDDED_PIECES)[0]
        return " ".join(kept[at] for at in sorted(kept) if kept[at])

    # Text written without spaces is one long word, and would leave nothing.
    fallback = collapse(message)[: 4 * _EMBEDDED_PIECES]
    return Cut(keep(_EMBEDDED_PIECES) or fallback, keep(_WORD_PIECES) or fallback, requests)


def is_short(prompt: str) -> bool:
    """Whether it may be a go-ahead, which leaves the work to be named by the reply before it."""
    prompt = prompt.strip()
    return len(prompt) <= _SHORT_PROMPT_CHARACTERS and len(prompt.split()) <= _SHORT_PROMPT_WORDS


def reply_end(reply: str) -> str:
    """The closing offer or question of an agent's reply, or else its last sentences, as prose."""
    # Fences are paired from the end, as the start of a block may have been cut off.
    outside = reply.rstrip()[-_REPLY_END_CHARACTERS:].split("```")[::-2][::-1]
    text = _MARKUP.sub("", URL.sub("url", _LINK.sub(r"\1", "\n\n".join(outside))))
    found = [
        (paragraph, " ".join(words))
        for paragraph, lines in enumerate(_PARAGRAPH_END.split(text))
        for unit in _REPLY_UNIT_END.split(lines)
        if any(map(str.isalpha, unit))
        and (words := [w for w in unit.split() if not _is_overlong(w) or _UNSPACED.search(w)])
    ]
    if not found:
        return ""
    units = [unit for _, unit in found]
    last = len(units) - 1
    offer = next((at for at in range(last, -1, -1)[:4] if _OFFER.search(units[at])), last)
    if any(map(_is_overlong, units[offer].split())):  # written without spaces, so not cut by words
        return units[offer][-_UNSPACED_OFFER_CHARACTERS:]
    after = [at for at in range(offer + 1, last + 1) if found[at][0] == found[offer][0]]
    kept: dict[int, str] = {}
    left = _REPLY_END_PIECES
    for at in (offer, *after, *range(offer - 1, -1, -1)):
        is_whole = sum(len(unit.split()) for unit in kept.values()) >= _WHOLE_OFFER_WORDS
        if is_whole and (found[at][0] != found[offer][0] or _size(units[at]) > left):
            break
        taken, left = _take(units, [at], left)
        kept |= taken
        if left < 4:
            break
    return " ".join(kept[at] for at in sorted(kept) if kept[at])


def _edge_requests(message: str, units: list[str]) -> tuple[str, ...]:
    lines = message.splitlines()
    found = []
    for line, sentence in ((lines[-1], units[-1]), (lines[0], units[0])):
        request = line if _size(line) <= _REQUEST_PIECES else sentence
        if _size(request) <= _REQUEST_PIECES and _is_prose(request):
            found.append(collapse(request))
    return tuple(dict.fromkeys(found))


def _size(text: str) -> int:
    return len(_PIECE.findall(text))


def _is_overlong(word: str) -> bool:
    return _size(word) > _LONGEST_WORD_PIECES


def _is_prose(unit: str) -> bool:
    words = unit.split()
    plain = sum(len(word) for word in words if _PLAIN_WORD.fullmatch(word))
    return plain >= 0.6 * sum(map(len, words))


def _take(units: list[str], order: list[int], budget: int) -> tuple[dict[int, str], int]:
    """The start of each unit in turn, and the budget left. No one unit may crowd out the rest."""
    kept, left = {}, budget
    for at in order:
        room = left if at == order[-1] else min(left, budget * 2 // 3)
        words = []
        for word in units[at].split():
            size = _size(word)
            if size > _LONGEST_WORD_PIECES:
                continue
            if size > room:
                break
            words.append(word)
            room, left = room - size, left - size
        kept[at] = " ".join(words)
        if left < 4:
            break
    return kept, left
