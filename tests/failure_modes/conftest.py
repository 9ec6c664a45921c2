import tempfile

import pytest

from tests.support.sample_ways import sample_home


@pytest.fixture
def home():
    """As short as a real one: under pytest's long names, Perl would leave every call to Python."""
    with tempfile.TemporaryDirectory(dir="/tmp") as at, sample_home(f"{at}/home") as scratch:
        yield scratch
