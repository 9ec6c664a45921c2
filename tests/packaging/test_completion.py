"""`--install-completion`, and then what each real shell offers."""

import os
import shutil
import subprocess

import pytest

from tests.support.home import BIN, Home

# Each prints the offers for the line in $LINE. zsh shows them only in a terminal, so they are
# taken as they are handed to its `_arguments`.
ASKING = {
    "bash": """source ~/.bashrc; read -ra COMP_WORDS <<<"$LINE"; p=${COMP_WORDS[0]}
        COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); read -ra spec < <(complete -p "$p")
        "${spec[-2]}" "$p"; echo "${COMPREPLY[@]}" """,
    "zsh": """source ~/.zshrc; _arguments() { print -r -- "$@" }; words=(${=LINE}); CURRENT=$#words
        $_comps[$words[1]]; $_comps[$words[1]]""",
    "fish": 'complete --do-complete "$LINE"',
}
OFFERS = {
    "hookclient mute delivery/co": "delivery/commits",
    "waysd author lint --ch": "--check",
    "ways mod": "models",
}


@pytest.mark.parametrize("shell", ASKING)
def test_commands_options_and_way_ids(shell, warm, tmp_path):
    if not shutil.which(shell):
        pytest.skip(f"needs {shell}")
    path = f"{BIN}:{os.path.dirname(shutil.which(shell))}:{os.defpath}"
    home = Home(tmp_path / "home", PATH=path, XDG_STATE_HOME=warm.state.parent)

    def run(script, line=""):
        env = home.env | {"LINE": line}
        done = subprocess.run([shell, "-c", script], env=env, cwd=home.path, capture_output=True)
        assert done.returncode == 0, done.stderr
        return done.stdout.decode()

    for line, offer in OFFERS.items():
        assert f"{shell} completion installed" in run(
            f"{line.split()[0]} --install-completion; true"
        )
        assert offer in run(ASKING[shell], line)
