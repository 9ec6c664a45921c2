"""`ways tune weights`."""

from contextlib import closing
from pathlib import Path

from waysd.base import data
from waysd.base.errors import UserError
from waysd.base.terminal import say
from waysd.corpus.roots import merge, scan_root
from waysd.engine.way import Root, Way
from waysd.learning.weights import fitting, training_set
from waysd.learning.weights.labelled import read_examples, read_labelled
from waysd.matching.embedding import model_files
from waysd.matching.embedding.embedder import Embedder
from waysd.matching.embedding.vector_cache import VectorCache
from waysd.workspace.settings.layers import read_settings


def ways_to_fit_on(folder: Path) -> list[Way]:
    """Those that any prompt could fire by meaning."""
    ways = merge([scan_root(Root("extra", str(folder.absolute())))]).ways.values()
    unconditional = (way for way in ways if not (way.when_project or way.when_file_exists))
    return [way for way in unconditional if way.alias and "agent" in (way.scope or {"agent"})]


def gather(folder: Path, prompts: Path, examples: Path) -> training_set.TrainingSet:
    ways, rows = ways_to_fit_on(folder), read_labelled(prompts)
    if not any(way.id in row.must for way in ways for row in rows):
        raise UserError(f"no `must` label in {prompts} names a way in {folder}")
    if len({row.source for row in rows}) < 2:
        raise UserError(f"{prompts} needs two sources or more, to serve as each other's examples")
    bundled = ways_to_fit_on(data.BUNDLED_WAYS)
    embedder = Embedder(*model_files.chosen("en", read_settings()))
    with closing(VectorCache(embedder.model)) as cache:
        return training_set.build(ways, rows, read_examples(examples), bundled, embedder, cache)


def refit_weights(folder: Path, prompts: Path, examples: Path, out: Path) -> None:
    pairs = gather(folder, prompts, examples)
    model, _ = model_files.chosen("en", read_settings())
    fitting.fit(pairs).fitted_with(model).write(out)
    say(f"Wrote {out}, fitted on {len(pairs.weight)} pairs from {len(pairs.sources)} sources.")
