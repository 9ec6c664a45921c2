"""Live routing, paired runs and the pre-merge gate, for skills and for ways."""

from pathlib import Path

DEFAULT_OUT_DIR = Path("/tmp/skill-testing")
