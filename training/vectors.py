"""Writes vectors.npz, for the encoder in force. It needs no torch."""

from pathlib import Path

from waysd.base import data
from waysd.corpus.golden import read_golden
from waysd.corpus.roots import merge, scan_root
from waysd.engine.way import Root, Way
from waysd.matching.embedding import model_files, shipped_vectors
from waysd.matching.embedding.embedder import Embedder
from waysd.matching.embedding.vector_cache import key_of
from waysd.matching.fused.matcher import FusedMatcher
from waysd.matching.fused.passages import as_prompt
from waysd.matching.fused.weights import shipped_weights
from waysd.workspace.settings.layers import read_settings


def bundled_ways() -> list[Way]:
    """Those that are matched by meaning, in any project or scope."""
    ways = merge([scan_root(Root("bundled", str(data.BUNDLED_WAYS)))]).ways.values()
    return [way for way in ways if way.alias]


def texts() -> list[str]:
    """What an index of the bundled ways embeds, and the golden prompts that guard a refit."""
    stages = FusedMatcher(shipped_weights()).stages(bundled_ways())
    golden, _ = read_golden(str(data.BUNDLED_WAYS), "")
    stages.append([as_prompt(row.prompt)[0] for row in golden if not row.on_tool])
    return list(dict.fromkeys(text for stage in stages for text in stage))


def write(folder: Path) -> None:
    embedder, wanted = Embedder(*model_files.chosen("en", read_settings())), texts()
    keys = (key_of(embedder.model, text) for text in wanted)
    vectors = dict(zip(keys, embedder.embed(wanted), strict=True))
    shipped_vectors.write(folder / shipped_vectors.FILE, vectors)
