"""Fitted files that have not seen a source, so that no figure is of prompts that they learnt."""

import functools
import json
import multiprocessing
import os
import subprocess
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor

from tests.support import resources
from training.runs import FITTED, FOLDS, shipped_checksum
from waysd.base.errors import UserError
from waysd.matching.embedding.model_files import ADAPTER

# For a file that a fold lacked, the shipped one would silently stand in.
FILES = (*FITTED, "left-out.json", "made-from")
WORKERS = 2


def are_current():
    folders = [folder for folder in FOLDS.glob("*") if folder.is_dir()]
    needed = [folder / name for folder in folders for name in FILES]
    if not (folders and all(file.is_file() for file in needed)):
        return False
    return all((folder / "made-from").read_text() == shipped_checksum() for folder in folders)


@functools.cache
def left_out():
    """Each source that the encoder is trained on, and the fold that has not seen it."""
    if not are_current():
        print(f"{FOLDS} is missing or stale. Training the folds, which takes long.", flush=True)
        subprocess.run(["make", "adapter", "ARGS=--folds"], cwd=resources.CHECKOUT, check=True)
        if not are_current():
            raise UserError(f"each folder of {FOLDS} needs {', '.join(FILES)}")
    lists = sorted(FOLDS.glob("*/left-out.json"))
    return {source: file.parent for file in lists for source in json.loads(file.read_text())}


def without(source):
    """The fold for a source that is trained on, named with or without its owner."""
    for name, folder in left_out().items():
        if source in (name, name.rpartition("/")[2]):
            return folder
    raise UserError(f"no fold in {FOLDS} leaves out {source}: delete them, and run this again")


def start(home, **options):
    """Start its daemon. One that fell back on the shipped adapter would flatter every figure."""
    health = home.start(**options)
    if folder := home.env.get("WAYS_FITTED_DIR"):
        in_use = [model["adapter"]["file"] for model in health["models"] if model["adapter"]]
        if in_use != [os.path.join(folder, ADAPTER)]:
            raise UserError(f"the daemon did not load the adapter of {folder}")


def across(score, options, sources):
    """What `score(options, some of the sources)` returns under each fold.

    Each has a process of its own, as the fitted files are read once in a process.
    """
    if not options.needs_folds:
        return [score(options, set(sources))]
    dealt, spare = defaultdict(set), min(left_out().values())
    for source in sources:
        dealt[left_out().get(source, spare)].add(source)
    context = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(WORKERS, context, max_tasks_per_child=1) as pool:
        return list(pool.map(functools.partial(_under, score, options), dealt, dealt.values()))


def _under(score, options, folder, sources):
    with resources.leave_real_home():
        os.environ["WAYS_FITTED_DIR"] = str(folder)
        return score(options, sources)


def joined(parts):
    """The folds' lists, by name."""
    return {name: [each for part in parts for each in part[name]] for name in parts[0]}
