"""Inputs that are nearly right, as those reach furthest into a parser."""

import copy
import json

from hypothesis import strategies as st

ODD_VALUES = [
    *(None, True, 0, -1, 1.5, 1e308, 2**63, 10**30, float("nan"), [], {}, [[]], [None], [{}]),
    *("", " ", "\0", "\ud83d", "a\nb", "/", "..", "~", "~\0", "*", "[", "C:\\", "é" * 5_000),
    *("-1", "1e999", "nan", "²", "9" * 5_000, "0000-00-00", "0001-01-01T00:00:00+23:59"),
    *("9999-12-31T23:59:59-23:59", {"type": "text", "text": 1}, [{"type": "tool_use"}]),
]


@st.composite
def spliced(draw, samples, fragments):
    """One of the texts, with a few stretches replaced."""
    text = draw(st.sampled_from(samples))
    for _ in range(draw(st.integers(1, 4))):
        start = draw(st.integers(0, len(text)))
        if draw(st.booleans()):  # where a value starts
            start = text.find(": ", start) + 2
        end = start + draw(st.sampled_from([0, 0, 1, 5, max(text.find("\n", start) - start, 0)]))
        new = draw(st.lists(st.sampled_from(fragments), max_size=4))
        text = text[:start] + "".join(new) + text[end:]
    return text


@st.composite
def mistyped(draw, sample):
    """A JSON value with a few of its parts dropped or replaced."""
    value = copy.deepcopy(sample)
    for _ in range(draw(st.integers(1, 3))):
        if places := list(_places(value)):
            holder, key = places[draw(st.integers(0, len(places) - 1))]
            if draw(st.integers(0, 5)):
                holder[key] = copy.deepcopy(draw(st.sampled_from(ODD_VALUES)))
            else:
                del holder[key]
    return value


@st.composite
def json_lines(draw, rows):
    """The rows as a file, with one mistyped and perhaps one torn."""
    lines = [json.dumps(row).encode() for row in rows]
    at = st.integers(0, len(rows) - 1)
    odd = draw(at)
    lines[odd] = json.dumps(draw(mistyped(rows[odd]))).encode()
    if draw(st.booleans()):
        torn = draw(at)
        lines[torn] = lines[torn][: draw(st.integers(0, 200))] + draw(st.binary(max_size=3))
    return b"\n".join(lines) + draw(st.sampled_from([b"\n", b""]))


def _places(value):
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from _places(value[key])
