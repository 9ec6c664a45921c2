import codecs
import os

import pytest

from waysd.base import files, text

SAMPLE = "# réglages – “ways”\nenabled: true\n"  # noqa: RUF001
SAVED = [
    (b"", "utf-8"),
    (codecs.BOM_UTF8, "utf-8"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
    (b"", "cp1252"),
]


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(("mark", "encoding"), SAVED)
def test_a_file_reads_the_same_and_keeps_its_form_however_it_was_saved(mark, encoding, end):
    def saved(content):
        return mark + content.replace("\n", end).encode(encoding)

    assert text.decode(saved(SAMPLE)) == SAMPLE
    assert text.edited(saved(SAMPLE), SAMPLE + "café: 1\n") == saved(SAMPLE + "café: 1\n")


@pytest.mark.parametrize(("mark", "encoding"), SAVED)
def test_an_empty_file_is_empty(mark, encoding):
    assert text.decode(mark) == ""
    assert text.edited(mark, "a: 1\n") == mark + "a: 1\n".encode(encoding)


def test_untouched_lines_keep_their_own_ends_and_bytes():
    content = "café\r\n".encode() + b"na\xefve\nlast"
    new = text.decode(content).replace("last", "new\nlast")
    assert text.edited(content, new) == "café\r\n".encode() + b"na\xefve\nnew\r\nlast"


def test_an_edit_that_the_encoding_cannot_hold_is_refused():
    with pytest.raises(ValueError, match="windows-1252 has no '日'"):
        text.edited(b"caf\xe9\n", "café\n日\n")


def test_a_file_that_cannot_be_written_back_as_it_was_is_refused():
    with pytest.raises(ValueError, match="not all in one encoding"):
        text.edited("Á\n".encode() + b"\xef\n", "other\n")


def test_a_new_file_follows_the_umask_unless_it_is_private(tmp_path):
    before = os.umask(0o022)
    try:
        files.write_atomically(tmp_path / "shared", b"", private=False)
        files.write_atomically(tmp_path / "own", b"")
    finally:
        os.umask(before)
    modes = {path.name: path.stat().st_mode & 0o777 for path in tmp_path.iterdir()}
    assert modes == {"shared": 0o644, "own": 0o600}
