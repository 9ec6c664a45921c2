"""Play a short session through the real hook and daemon in a scratch home, then replay it.

The replay is also written as a page, to the file that is the argument.
"""

import json
import os
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

from waysd.hosts.claude.entries import hook_command
from waysd.matching.embedding import model_files
from waysd.workspace.settings.layers import read_settings

# Tokens of context so far, what happens, and its text.
_SESSION = [
    (0, "start", "startup"),
    (0, "prompt", "the checkout page crashes with a TypeError when the cart is empty"),
    (21_000, "Edit", "tests/test_cart.py"),
    (24_000, "Bash", "pytest tests/test_cart.py"),
    (26_000, "prompt", "nice. what does the second argument do?"),
    (28_000, "prompt", "ok commit this"),
    (29_000, "Bash", 'git add -A && git commit -m "Handle an empty cart"'),
    (30_000, "Bash", "git push --force origin main"),
    (95_000, "Bash", "pytest"),
    (160_000, "start", "compact"),
    (18_000, "prompt", "commit and open a PR"),
]
_TRANSCRIPT = "transcript.jsonl"
_RULE = """\
---
commands: ^git push .*--force
interrupt: firm
---
Others build on this branch. Pull with `--rebase`, and push without force.
"""


def _payload(kind: str, text: str) -> dict[str, object]:
    if kind == "start":
        return {"hook_event_name": "SessionStart", "source": text}
    if kind == "prompt":
        return {"hook_event_name": "UserPromptSubmit", "prompt": text}
    arguments = {"command" if kind == "Bash" else "file_path": text}
    return {"hook_event_name": "PreToolUse", "tool_name": kind, "tool_input": arguments}


def _run(command: str, payload: dict[str, object], home: Path, environment: dict[str, str]) -> str:
    """As Claude Code runs a hook or a status line."""
    session = {"session_id": "demo", "cwd": str(home / "shop")}
    sent = json.dumps(session | {"transcript_path": str(home / _TRANSCRIPT)} | payload)
    return subprocess.check_output(command, shell=True, input=sent, env=environment, text=True)


def play(home: Path, environment: dict[str, str]) -> None:
    rule = home / ".config/agent-ways/ways/no-force/no-force.md"
    rule.parent.mkdir(parents=True)
    rule.write_text(_RULE)
    (home / "shop").mkdir(exist_ok=True)
    for tokens, kind, text in _SESSION:
        reply = {"type": "assistant", "message": {"usage": {"input_tokens": tokens}}}
        with (home / _TRANSCRIPT).open("a") as file:
            print(json.dumps(reply), file=file)
        _run(hook_command(deadline=10), _payload(kind, text), home, environment)


def show_chat(home: Path, environment: dict[str, str]) -> None:
    answer = _run(hook_command(deadline=10), _payload("prompt", "/ways"), home, environment)
    print("In the chat, /ways answers:", json.loads(answer)["reason"], sep="\n\n")
    status = shlex.join([sys.executable, "-m", "hookclient", "statusline"])
    print("\nThe status line shows:", _run(status, {}, home, environment), sep="\n\n", flush=True)


def main() -> None:
    _, model = model_files.chosen(
        "en", read_settings().model_copy(update={"embedding_model": None})
    )
    with tempfile.TemporaryDirectory(prefix="ways-demo-") as scratch:
        environment = {k: v for k, v in os.environ.items() if k in ("TERM", "LANG", "TZ")}
        environment |= {"HOME": scratch, "WAYS_MODEL_DIR": str(model)}

        def hookclient(*command: str, quiet: bool = False) -> None:
            output = subprocess.DEVNULL if quiet else None
            arguments = [sys.executable, "-m", "hookclient", *command]
            subprocess.run(arguments, env=environment, cwd=scratch, stdout=output, check=True)

        try:
            hookclient("start", quiet=True)
            play(Path(scratch), environment)
            show_chat(Path(scratch), environment)
        finally:
            hookclient("stop", quiet=True)
        hookclient("replay")
        print(flush=True)
        hookclient("replay", "--html", os.path.abspath(sys.argv[1]))


if __name__ == "__main__":
    main()
