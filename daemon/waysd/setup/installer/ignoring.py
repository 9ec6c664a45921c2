"""Which of the files that we write git would commit."""

import shutil
import subprocess
from pathlib import Path

_LOCAL_SETTINGS = b"**/.claude/settings.local.json\n"


def is_ignored(path: Path) -> bool:
    return bool(_git(path.parent, "check-ignore", path.name))


def keep_out_of_git(local_settings: Path) -> str:
    """Claude Code does so only if it makes the file itself. Gives what the user should know."""
    folder = local_settings.parent
    exclude = _git(folder, "rev-parse", "--git-path", "info/exclude")
    if not exclude or is_ignored(local_settings):
        return ""
    file = folder / exclude
    file.parent.mkdir(exist_ok=True)
    with file.open("a+b") as stream:
        stream.seek(0)
        if _LOCAL_SETTINGS not in (old := stream.read()):
            stream.write(b"\n" * (old[-1:] not in b"\n") + _LOCAL_SETTINGS)
    if is_ignored(local_settings):
        return f"It holds this machine's paths, so {file.resolve()} now keeps it out of git."
    return "It holds this machine's paths, and git does not ignore it: do not commit it."


def _git(folder: Path, *arguments: str) -> str:
    """Empty outside a repository."""
    if not shutil.which("git"):
        return ""
    command = ["git", "-c", "core.fsmonitor=false", "-C", str(folder), *arguments]
    done = subprocess.run(command, capture_output=True, text=True, errors="surrogateescape")
    return "" if done.returncode else done.stdout.rstrip("\n")
