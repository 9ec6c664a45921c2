"""An edit of a JSON text gives the value asked for, and loses no comment."""

import json
import re

from hypothesis import given
from hypothesis import strategies as st

from tests.support.seeded import seeded
from waysd.base.json_edit import rewritten, uncommented

KEYS = st.sampled_from(["a", "b", "//", '"/*'])
VALUES = st.recursive(
    st.none() | st.integers(2, 4) | KEYS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=8,
)
GAPS = st.sampled_from(["", " ", "\n  ", ' // note{} "[,\n', "/* note{} // }} */", "\n//note{}\n"])
TOKEN = re.compile(r'"(?:[^"\\]|\\.)*"|\w+|\S')


@seeded(100)
@given(st.dictionaries(KEYS, VALUES), st.dictionaries(KEYS, VALUES), st.data())
def test_any_edit_keeps_the_comments(old, new, data):
    tokens = [*TOKEN.findall(json.dumps(old)), ""]
    source = "".join(data.draw(GAPS).format(at) + token for at, token in enumerate(tokens))
    assert rewritten(source, old) == source
    edited = rewritten(source, new)
    assert json.loads(uncommented(edited)) == new
    assert sorted(re.findall(r"note\d+", edited)) == sorted(re.findall(r"note\d+", source))
