"""Fit the weights by which sections of a CLAUDE.md are scored."""

import argparse
from pathlib import Path

from waysd.learning.weights.sections import fit
from waysd.matching.embedding import model_files
from waysd.matching.embedding.embedder import Embedder
from waysd.matching.guidance.weights import SHIPPED
from waysd.workspace.settings.layers import read_settings

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder for each labelled repository")
    parser.add_argument("--leave-out", default="", metavar="REPOSITORY")
    parser.add_argument("--out", type=Path, default=SHIPPED)
    given = parser.parse_args()
    embedder = Embedder(*model_files.chosen("en", read_settings()))
    fit(given.data, embedder, given.leave_out).write(given.out)
