"""Train the encoder's adapter, and fit again all that depends on its vectors."""

import argparse
from pathlib import Path

from training import vectors, weights
from training.runs import FOLDS, train, train_folds
from waysd.base.data import MODELS
from waysd.workspace.settings.layers import read_settings

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of sessions/, traffic/ and the rest")
    only = parser.add_mutually_exclusive_group()
    only.add_argument("--folds", action="store_true", help=f"for `make bench`, into {FOLDS}")
    only.add_argument("--weights", action="store_true", help="keep the adapter and its heads")
    only.add_argument("--vectors", action="store_true", help="only embed the bundled ways again")
    given = parser.parse_args()
    if named := read_settings().embedding_model:
        parser.error(f"your settings name the model {named}, and models/ is for the stock one")
    if given.folds:
        train_folds(given.data)
    elif given.vectors:
        vectors.write(MODELS)
    elif given.weights:
        weights.write(given.data, (), MODELS)
    else:
        train(given.data, MODELS, [])
