"""Text arrives intact whatever the locale, and Windows paths are understood."""

import json
import subprocess
import sys

from tests.support.home import guidance, write_way


def test_a_japanese_prompt_fires_a_bom_crlf_and_emoji_way(home):
    path = write_way(home.ways, "配備 é", "本番には注意 🚀\n二行目", pattern="デプロイ")
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    payload = home.session().payload("UserPromptSubmit", prompt="デプロイして")
    raw = json.dumps(payload, ensure_ascii=False).encode()
    found = guidance(home.hook(raw, PYTHONIOENCODING="cp932", LANG="C", LC_ALL="C"))
    assert found == 'Guidance "配備 é", from the user\'s own ways:\n本番には注意 🚀\n二行目'


def test_a_lone_surrogate(session):
    assert "COMMIT-GUIDANCE" in session.bash("git commit -m \udc80", "\ud83d")
    assert "PYTHON-GUIDANCE" in session.edit("\ud83d.py")


def test_a_windows_path(home):
    write_way(home.ways, "source", paths="src/**")
    call = {"tool_name": "Write", "tool_input": {"file_path": r"C:\p\src\a.py"}, "cwd": r"C:\p\src"}
    printed = home.hook(home.session().payload("PreToolUse", **call), CLAUDE_PROJECT_DIR=r"C:\p")
    assert "BODY OF source" in guidance(printed)


def test_on_native_windows_the_hook_is_silent_and_install_says_why(home):
    def run(command):
        code = "import sys, hookclient.__main__ as m; sys.platform = 'win32'; m.main()"
        return subprocess.run(
            [sys.executable, "-c", code, command], env=home.env, capture_output=True
        )

    assert (run("hook").returncode, run("hook").stdout) == (0, b"")
    assert b"WSL" in run("install").stderr
    assert not home.claude_settings.exists()
