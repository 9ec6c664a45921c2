"""The data folders: inside the package in a wheel, at the top of a checkout otherwise."""

from pathlib import Path

from hookclient import paths

_PACKAGE = Path(__file__).resolve().parents[1]
_BASE = _PACKAGE / "_data" if (_PACKAGE / "_data").is_dir() else _PACKAGE.parents[1]

MODELS = _BASE / "models"
BUNDLED_WAYS = _BASE / "ways"
RECIPES = _BASE / "docs/recipes"


def fitted(name: str) -> Path:
    """A file of MODELS, or its stand-in: for measuring with a repository left out of the fit."""
    folder = paths.variable("WAYS_FITTED_DIR")
    return Path(folder, name) if folder and Path(folder, name).exists() else MODELS / name
