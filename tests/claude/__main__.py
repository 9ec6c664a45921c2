"""Run the tests of this folder in a network namespace that has only loopback."""

import sys
from pathlib import Path

import pytest

from tests.claude import rig
from tests.support import resources

if sys.platform != "linux":
    sys.exit("These tests need Linux: they shut Claude Code into a network namespace.")
if not rig.is_isolated():
    resources.fetch_model()  # while there is still a network
rig.isolate()
sys.exit(pytest.main(["-q", "-o", "addopts=-ra", str(Path(__file__).parent), *sys.argv[1:]]))
