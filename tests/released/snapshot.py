"""A home as a release left it, kept as text that names no machine and no date."""

import gzip
import hashlib
import os
import re
import sqlite3
import sys
import time
from contextlib import closing
from pathlib import Path

from tests.support.resources import CHECKOUT

HERE = Path(__file__).parent
# The folders' real names would make tools take the snapshot for a project of its own.
_FOLDERS = {
    "state": ".local/state/agent-ways",
    "config": ".config/agent-ways",
    "claude": ".claude",
    "project": "shop/.claude",
}
_LEFT_OUT = ("run", "sessions", "daemon.log", "hook.log", "store.sqlite3-wal", "store.sqlite3-shm")
_PRAGMAS = ("auto_vacuum", "journal_mode", "user_version")


def _placeholders(home, python, checkout):
    receipt = hashlib.sha256(os.fsencode(home / ".claude/settings.json")).hexdigest()[:16]
    return {"@PYTHON@": python, "@CHECKOUT@": checkout, "@HOME@": home, "@RECEIPT@": receipt}


def _day(ago=0):
    return time.strftime("%Y-%m-%d", time.gmtime(time.time() - ago * 86_400))


def _replaced(text, pairs):
    for old, new in pairs:
        text = text.replace(str(old), str(new))
    return text


def save(home, name, python, checkout):
    pairs = [(real, mark) for mark, real in _placeholders(home, python, checkout).items()]
    for short, folder in _FOLDERS.items():
        for path in filter(Path.is_file, (home / folder).rglob("*")):
            below = path.relative_to(home / folder)
            if below.parts[0] in _LEFT_OUT or path.name == ".gitignore":
                continue
            text = _replaced(_text_of(path), pairs)
            text = text.replace(_day(), "@TODAY@" if "spending" in path.name else "@YESTERDAY@")
            text = re.sub(r"\b1\.\d+e\+09|\b1\d{9}\.\d+", "@NOW@", text)
            target = HERE / name / short / _replaced(f"{below}.txt", pairs)
            target.parent.mkdir(parents=True, exist_ok=True)
            target.write_text(text, "utf-8")


def _text_of(path):
    if path.suffix == ".sqlite3":
        with closing(sqlite3.connect(path)) as db:
            pragmas = (f"PRAGMA {p} = {db.execute(f'PRAGMA {p}').fetchone()[0]};" for p in _PRAGMAS)
            return "\n".join([*pragmas, *db.iterdump(), ""])
    content = path.read_bytes()
    return (gzip.decompress(content) if path.suffix == ".gz" else content).decode()


def restore(name, home):
    """As if the release had been upgraded in place, and last used yesterday."""
    times = {"@TODAY@": _day(), "@YESTERDAY@": _day(1), "@NOW@": time.time() - 86_400}
    pairs = (_placeholders(home, sys.executable, CHECKOUT) | times).items()
    for source in (HERE / name).rglob("*.txt"):
        short, *below = source.relative_to(HERE / name).with_suffix("").parts
        path = home / _FOLDERS[short] / _replaced("/".join(below), pairs)
        path.parent.mkdir(parents=True, exist_ok=True)
        text = _replaced(source.read_text("utf-8"), pairs)
        if path.name == "SKILL.md":  # its last line is a checksum of the rest, which holds a path
            seal = hashlib.sha256(text.rpartition("<!--")[0].encode()).hexdigest()[:16]
            text = re.sub(r"\w{16}(?= -->\n\Z)", seal, text)
        if path.suffix == ".sqlite3":
            with closing(sqlite3.connect(path)) as db:
                db.executescript(text)
        else:
            path.write_bytes(
                gzip.compress(text.encode()) if path.suffix == ".gz" else text.encode()
            )
        path.chmod(0o700 if path.suffix == ".sh" else 0o600)
    (home / _FOLDERS["state"]).chmod(0o700)
