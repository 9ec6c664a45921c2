import pytest

from waysd.corpus.outline import pieces_of

LONG = "word " * 1_000


@pytest.mark.parametrize(
    "text",
    [
        f"# {LONG}\n" + "- item\n" * 200,
        f"{LONG}:\n" + "- item\n" * 200,
        f"| {LONG} |\n|---|\n" + "| item |\n" * 200,
    ],
    ids=["heading", "lead", "table header"],
)
def test_long_text_above_a_list_is_not_repeated_for_each_item(text):
    pieces = pieces_of(text, is_main=True)

    assert sum("item" in piece.text for piece in pieces) == 200
    assert sum(len(piece.text) + len("".join(piece.headings)) for piece in pieces) < 20 * len(text)
