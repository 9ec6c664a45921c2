import pytest

from waysd.learning.weights.labelled import read_labelled


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "windows-1252"])
def test_labelled_prompts_are_read_however_they_were_saved(tmp_path, encoding):
    path = tmp_path / "prompts.jsonl"
    path.write_bytes('{"prompt": "café"}\r\n\r\n{"prompt": "b"}\r\n'.encode(encoding))
    assert [row.prompt for row in read_labelled(path)] == ["café", "b"]
