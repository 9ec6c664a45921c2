import json

import pytest

from tests.support.commands import ways_in


@pytest.fixture
def author(warm):
    """`ways author`, in this process and through the shared daemon. Returns what it printed."""
    return lambda *arguments, expect=0: ways_in(warm, "author", *arguments, expect=expect).stdout


@pytest.fixture
def report(author):
    return lambda *arguments, expect=0: json.loads(author(*arguments, "--json", expect=expect))
