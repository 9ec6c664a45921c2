"""Run the tests of this folder in a network namespace that has only loopback."""

from pathlib import Path

from tests.support import offline

offline.run_tests(Path(__file__).parent)
