"""For a text of several sentences: the ways compete for each, and their bodies confirm."""

from collections.abc import Callable

import numpy as np

from waysd.matching.embedding.embedder import Vectors
from waysd.matching.reference.gates import CONFIRM_GATE, MAX_ADMITTED, PEAK_GATE, SHARE_GATE
from waysd.matching.text import collapse, sentences

_MIN_CHUNK_CHARACTERS = 12
_MAX_CHUNKS = 12
_RIVALS = 8
_TEMPERATURE = 0.08

# A way's signals: `share`, `peak`, the `chunk` of its peak, `admitted`, and, unless it was not
# admitted or was cut by the cap, `confirm`.
Standing = dict[str, float]


def fires(standing: Standing) -> bool:
    return standing.get("confirm", 0.0) >= CONFIRM_GATE


def chunks_of(text: str) -> list[str]:
    unique = dict.fromkeys(collapse(sentence) for sentence in sentences(text))
    return [chunk for chunk in unique if len(chunk) >= _MIN_CHUNK_CHARACTERS][:_MAX_CHUNKS]


def compete(
    cosines: Vectors, admission: str, confirm: Callable[[int, int], float | None]
) -> list[Standing]:
    """`cosines` is chunks by ways, with the ways in id order.

    `confirm(way, chunk)` is how well that way's body answers the chunk; None if it has no body.
    """
    leaders = np.argsort(-cosines, axis=1, kind="stable")[:, :_RIVALS]
    mass = np.exp(np.take_along_axis(cosines, leaders, axis=1).astype(float) / _TEMPERATURE)
    share = np.zeros(cosines.shape[1])
    np.add.at(share, leaders, mass / mass.sum(axis=1, keepdims=True) / len(cosines))
    peak, won = cosines.max(axis=0), cosines.argmax(axis=0)

    leads = np.isin(np.arange(len(share)), leaders[:, 0])
    admitted = (leads if admission == "chunk_top" else share >= SHARE_GATE) | (peak >= PEAK_GATE)
    best = [int(way) for way in np.argsort(-peak, kind="stable") if admitted[way]][:MAX_ADMITTED]
    columns = {"share": share, "peak": peak, "chunk": won, "admitted": admitted.astype(float)}
    standings = [{name: of[way].item() for name, of in columns.items()} for way in range(len(peak))]
    for way in best:
        support = confirm(way, int(won[way]))
        standings[way]["confirm"] = float(peak[way]) if support is None else support
    return standings
