"""The data folders: inside the package in a wheel, at the top of a checkout otherwise."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parents[1]
_BASE = _PACKAGE / "_data" if (_PACKAGE / "_data").is_dir() else _PACKAGE.parents[1]

MODELS = _BASE / "models"
BUNDLED_WAYS = _BASE / "ways"
RECIPES = _BASE / "docs/recipes"
