"""Telling the plugin's `forward.sh` where this installation is, so that it need not search."""

import os
import sys


def remember(memo: str) -> None:
    """Two lines: the interpreter and the script. Without them the plugin is only slower."""
    if not os.path.isabs(memo):
        return
    script = os.path.join(os.path.dirname(__file__), "run_hook.py")
    folder, temporary = os.path.dirname(memo), f"{memo}.{os.getpid()}"
    # Not `files.write_atomically`, whose imports would delay the start of every session.
    try:
        os.makedirs(folder, exist_ok=True)
        with open(temporary, "wb") as file:
            file.write(os.fsencode(f"{sys.executable}\n{script}\n"))
        os.replace(temporary, memo)
        if os.path.exists(told := os.path.join(folder, "told")):
            os.unlink(told)  # should the package go again, the user hears of it again
    except OSError:
        pass
