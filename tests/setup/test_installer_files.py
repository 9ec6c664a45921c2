"""The installer is a guest in files as people save them."""

import json
import os

import pytest

from waysd.hosts.claude import entries
from waysd.setup import handlers
from waysd.setup.installer import changes, skill

THEIRS = """{
\t"env": {"NAME": "Zoë – \\u00e9\\/", "LIMIT": 1.50e3} ,
\t"hooks": {
\t\t"Stop": [ {"hooks": [{"type": "command", "command": "café"}]} ]
\t},

\t"permissions": {"allow": ["Read", "Edit"]}
}"""  # noqa: RUF001
FORMS = [
    ("", "utf-8"),
    ("\ufeff", "utf-8"),
    ("\ufeff", "utf-16-le"),
    ("\ufeff", "utf-16-be"),
    ("", "cp1252"),
]


@pytest.fixture
def settings(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    return tmp_path / "settings.json"


def install(path):
    changes.apply(changes.plan_install(path, take_over=False))
    skill.apply(skill.plan_install(path))


@pytest.mark.parametrize("end", ["\n", "\r\n"])
@pytest.mark.parametrize(("mark", "encoding"), FORMS)
@pytest.mark.parametrize("model", ["", '"model": "edited since", '])
def test_only_our_entries_come_and_go(settings, mark, encoding, end, model):
    def edited(text):
        return text.replace('"env"', model + '"env"').encode(encoding)

    original = mark + THEIRS.replace("\n", end)
    settings.write_bytes(original.encode(encoding))
    install(settings)
    installed = settings.read_bytes().decode(encoding)
    expected = handlers.put_in(json.loads(THEIRS), entries.our_hooks())
    assert json.loads(installed.removeprefix(mark)) == expected
    rest = iter(installed)
    assert all(character in rest for character in original), "more than insertions"
    assert installed.count("\n") == installed.count(end)

    settings.write_bytes(edited(installed))
    changes.apply(changes.plan_uninstall(settings))
    assert settings.read_bytes() == edited(original)


@pytest.mark.parametrize(
    "content", [b"", b"\n", b"{}", b"\xef\xbb\xbf", b'{"hooks": {"Stop": []}}']
)
def test_a_file_with_nothing_in_it(settings, content):
    settings.write_bytes(content)
    install(settings)
    assert json.loads(settings.read_bytes()) == {"hooks": entries.our_hooks()}
    changes.apply(changes.plan_uninstall(settings))
    assert settings.read_bytes() == content


@pytest.mark.parametrize(("mark", "encoding"), FORMS)
def test_a_skill_that_was_only_saved_again_is_still_ours(settings, mark, encoding):
    install(settings)
    (file,) = settings.parent.rglob("ways-tests/SKILL.md")
    file.write_bytes((mark + file.read_text().replace("\n", "\r\n")).encode(encoding))
    skill.apply(skill.plan_uninstall(settings))
    assert not file.exists()


def test_new_files_follow_the_umask_and_receipts_stay_private(settings):
    before = os.umask(0o022)
    try:
        install(settings)
    finally:
        os.umask(before)
    modes = {p.name: p.stat().st_mode & 0o777 for p in settings.parent.rglob("*") if p.is_file()}
    assert [modes.pop(name) for name in ("settings.json", "SKILL.md", ".gitignore")] == [0o644] * 3
    assert set(modes.values()) == {0o600}
