"""Editing YAML, with all else left as it was typed."""

import pytest

from waysd.base.errors import FormatError
from waysd.base.yaml_edit import YamlText, set_line


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("# mine", "# mine\na:\n  b:\n    c: on\n"),
        ("a:  # none\nz: 1\n", "a:  # none\n  b:\n    c: on\nz: 1\n"),
        ("a: {x: 1}\n", 'a: {x: 1, "b": {"c": "on"}}\n'),
        ("a:\n\tx: 1\n\tb:\n\t\tc: off  # why\n", "a:\n\tx: 1\n\tb:\n    c: on   # why\n"),
        ("a: {b: {c: 'on'}}", "a: {b: {c: 'on'}}"),
    ],
)
def test_a_key_is_put_with_those_missing_above_it(before, after):
    document = YamlText(before)
    document.put(["a", "b", "c"], "on")
    assert document.text == after


def test_a_value_in_the_way_is_not_overwritten():
    with pytest.raises(FormatError, match="`a` must be a map"):
        YamlText("a: [1]\n").put(["a", "b"], 2)


def test_a_line_is_set_and_removed_beside_a_broken_one():
    assert set_line("x: [\nKey:1 # why\n", "key", "2") == ("x: [\nKey: 2 # why\n", "1")
    assert set_line("x: [\nkey: 2\n", "key", None) == ("x: [\n", "2")
