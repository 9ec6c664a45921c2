from contextlib import closing

import pytest

from waysd.workspace.library import Library


@pytest.fixture(scope="module")
def library(warm):
    """It reads the shared daemon's store, as a command would, for any fit that is in force."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HOME", str(warm.path))
        opened = Library()
    with closing(opened):
        yield opened
