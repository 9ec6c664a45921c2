"""One training, and one for each fold."""

import hashlib
import json
import multiprocessing
import os
import shutil
import tempfile
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

from training import material, weights
from waysd.base.data import MODELS
from waysd.matching.embedding import model_files
from waysd.workspace.settings.layers import read_settings

FOLDS = MODELS.parent / ".cache/folds"
FITTED = ("adapter.npz", "bundled.npz", "fused.json", "sections.json")
_FOLD_COUNT = 4


def train(data: Path, folder: Path, left_out: list[str]) -> None:
    """In a process of its own, as the fitted files are read once in each."""
    from training import fitting

    _, models = model_files.chosen("en", read_settings())
    # Nothing is replaced until all is ready, as the files are of use only together.
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["WAYS_FITTED_DIR"] = scratch
        fitting.write(data / material.SESSIONS, left_out, models, Path(scratch))
        weights.write(data, left_out, Path(scratch))
        folder.mkdir(parents=True, exist_ok=True)
        for file in Path(scratch).iterdir():
            shutil.copy(file, folder)


def train_folds(data: Path) -> None:
    sizes = Counter(row["source"] for row in material.read(data / material.SESSIONS))
    # Those with a CLAUDE.md are dealt first, so that no fold lacks two of them.
    teams = {source for source in sizes if (data / "own-guidance" / Path(source).name).is_dir()}
    sources = sorted(sizes, key=lambda source: (source not in teams, -sizes[source], source))
    folds = {FOLDS / str(number): sources[number::_FOLD_COUNT] for number in range(_FOLD_COUNT)}
    os.environ["OMP_NUM_THREADS"] = "1"
    context = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(mp_context=context, max_tasks_per_child=1) as pool:
        list(pool.map(partial(train, data), folds, folds.values()))
    for folder, left_out in folds.items():
        (folder / "left-out.json").write_text(json.dumps(left_out))
        (folder / "made-from").write_text(shipped_checksum())


def shipped_checksum() -> str:
    """Folds are out of date once any fitted file in models/ has changed."""
    return hashlib.sha256(b"".join((MODELS / name).read_bytes() for name in FITTED)).hexdigest()
