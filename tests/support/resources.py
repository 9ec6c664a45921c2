"""What tests and benchmarks need from outside themselves: the model, and optional data."""

import os
import tempfile
from pathlib import Path

from waysd.matching.embedding import download, model_files

CHECKOUT = Path(__file__).resolve().parents[2]
# In the checkout, so that nothing under the real home directory is read or written.
CACHE = CHECKOUT / ".cache/test"
MODEL_DIR = CACHE / "model"
DATA = Path(os.environ.get("WAYS_TEST_DATA") or CHECKOUT.parent / "shared/data").resolve()
PEER_WAYS = DATA / "peer-ways"
PEER_LOCALES = DATA / "peer-locales"
NO_DATA = f"needs the peer ways and traffic: set WAYS_TEST_DATA (not found in {DATA})"


def leave_real_home():
    """Point this process at a scratch home, which lasts as long as the result."""
    scratch = tempfile.TemporaryDirectory(prefix="ways-tests-")
    for name in list(os.environ):
        if name.startswith(("XDG_", "CLAUDE_", "WAYS_")) and not name.startswith("WAYS_TEST_"):
            del os.environ[name]
    os.environ.update(HOME=scratch.name, XDG_CACHE_HOME=str(CACHE), WAYS_MODEL_DIR=str(MODEL_DIR))
    return scratch


def fetch_model():
    os.environ["HF_HOME"] = str(CACHE / "huggingface")
    download.fetch(model_files.english_model(), MODEL_DIR)
