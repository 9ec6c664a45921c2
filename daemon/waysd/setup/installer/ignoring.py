"""Which of the files that we write git would commit."""

import os
import re
import shutil
import subprocess
from collections.abc import Iterable
from pathlib import Path

from waysd.base import files
from waysd.setup.hook_files import CLAUDE

_MARK = b"# Until `hookclient uninstall`:\n"


def is_ignored(path: Path) -> bool:
    return bool(_git(path.parent, "check-ignore", path.name))


def is_tracked(path: Path) -> bool:
    return bool(_git(path.parent, "ls-files", path.name))


def keep_out_of_git(path: Path) -> str:
    """Gives what the user should know."""
    if not (found := exclusion(path)) or is_ignored(path):
        return ""
    file, lines = found
    file.parent.mkdir(exist_ok=True)
    with file.open("a+b") as stream:
        stream.seek(0)
        if lines not in (old := stream.read()):
            stream.write(b"\n" * (old[-1:] not in b"\n") + lines)
    if is_ignored(path):
        return f"It holds this machine's paths, so {file} now keeps it out of git."
    return "It holds this machine's paths, and git does not ignore it: do not commit it."


def let_into_git(path: Path, still_ours: Iterable[Path]) -> None:
    """A file that a team may one day want to commit. Worktrees share their exclusions."""
    if (found := exclusion(path)) and found not in map(exclusion, still_ours):
        file, lines = found
        if lines.startswith(_MARK) and file.exists() and lines in (old := file.read_bytes()):
            files.write_atomically(file, old.replace(lines, b""))


def exclusion(path: Path) -> tuple[Path, bytes] | None:
    """Git's own list of what it ignores, and our lines in it. None outside a repository."""
    if not (exclude := _git(path.parent, "rev-parse", "--git-path", "info/exclude")):
        return None
    file = (path.parent / exclude).resolve()
    if path.match(CLAUDE.project_file):  # Claude Code does so only if it makes the file itself
        return file, f"**/{CLAUDE.project_file}\n".encode()
    within = _git(path.parent, "rev-parse", "--show-prefix") + path.name
    return file, _MARK + os.fsencode("/" + re.sub(r"[\\*?\[]", r"\\\g<0>", within) + "\n")


def _git(folder: Path, *arguments: str) -> str:
    """Empty outside a repository."""
    if not shutil.which("git"):
        return ""
    command = ["git", "-c", "core.fsmonitor=false", "-C", str(folder), *arguments]
    done = subprocess.run(command, capture_output=True, text=True, errors="surrogateescape")
    return "" if done.returncode else done.stdout.rstrip("\n")
