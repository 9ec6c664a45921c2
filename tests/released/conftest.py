import pytest

from tests.released import snapshot
from tests.support.home import Home


@pytest.fixture
def left_by(tmp_path):
    """Gives the home that a release left, with no daemon yet."""
    with Home(tmp_path / "home") as home:

        def restore(release):
            snapshot.restore(release, home.path)
            return home

        yield restore
