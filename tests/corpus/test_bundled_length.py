"""The bundled ways stay short, as every user pays for each one that fires."""

from waysd.base import data, text

LIMIT, SAFETY_LIMIT = 750, 950
MOSTLY_SAFETY_RULES = {
    "auth",
    "injection",
    "migrations",
    "policy",
    "secrets",
    "security",
    "ssh",
    "supplychain",
}


def test_no_bundled_way_or_check_is_over_its_length_limit():
    lengths = {
        path.stem: len(text.decode(path.read_bytes()).split("---\n", 2)[2])
        for path in data.BUNDLED_WAYS.glob("*/**/*.md")
    }
    assert lengths.keys() > MOSTLY_SAFETY_RULES
    assert not {
        name: length
        for name, length in lengths.items()
        if length > (SAFETY_LIMIT if name in MOSTLY_SAFETY_RULES else LIMIT)
    }
