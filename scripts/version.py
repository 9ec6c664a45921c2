"""The version: the series, then the time of the last commit. Run, it stamps a checkout.

Unlike a tag or a count of commits, that time survives a shallow clone and an archive.
"""

import runpy
import shutil
import subprocess
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
_ARCHIVED = "$Format:%ct$"  # `git archive` fills this in
_SOURCES = ("daemon", "hookclient", "models", "ways")


def derive() -> str:
    series = runpy.run_path(str(ROOT / "hookclient/__init__.py"))["SERIES"]
    times = _commit_times() or [int(_ARCHIVED) if _ARCHIVED.isdecimal() else _last_edit()]
    latest = max(times)
    # Commits of one second, or from a slow clock, still count upwards.
    since = max(place for place, seconds in enumerate(times) if seconds == latest)
    stamp = time.strftime("%Y%m%d%H%M%S", time.gmtime(latest))
    return f"{series}.{stamp}" + f".{since}" * bool(since)


def for_a_build() -> str:
    """The first of our code that pip or uv runs, so the place to refuse a system."""
    runpy.run_path(str(ROOT / "scripts/supported.py"), run_name="__main__")
    return derive()


def _commit_times() -> list[int]:
    """Children first. None from a repository that merely surrounds a copy of the source."""
    if not ((ROOT / ".git").exists() and shutil.which("git")):
        return []
    log = ["git", "log", "--topo-order", "--no-show-signature", "--format=%ct"]
    return list(map(int, subprocess.run(log, cwd=ROOT, capture_output=True).stdout.split()))


def _last_edit() -> int:
    files = (path for folder in _SOURCES for path in (ROOT / folder).rglob("*.*"))
    return int(max(f.stat().st_mtime for f in files if f.is_file() and f.suffix != ".pyc"))


if __name__ == "__main__":
    (ROOT / "hookclient/VERSION").write_text(derive())
