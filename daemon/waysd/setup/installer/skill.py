"""The /ways-tests skill, beside the settings that hold the hooks.

Its last line is a checksum of the rest. A file that does not bear it out is someone else's, or has
been edited, and is never replaced or removed.
"""

import contextlib
import hashlib
import os
import shlex
from dataclasses import dataclass
from pathlib import Path

from waysd.base import files
from waysd.base.text import decode
from waysd.corpus.tool_folders import OWN_SKILL
from waysd.setup.installer import links

_TEMPLATE = Path(__file__).with_name(f"{OWN_SKILL}.md")
_SEAL = b"<!-- Written by `hookclient install`, which leaves an edited copy alone. "
# The skill holds a path of this machine, so it stays out of a repository.
_GITIGNORE = b"*\n"


@dataclass(frozen=True)
class SkillChange:
    file: Path | None  # None: nothing is done
    content: bytes | None = None  # None: the file goes
    note: str = ""

    @property
    def preview(self) -> str:
        if self.file is None:
            return self.note
        return f"{self.file} would be {'written' if self.content else 'removed'}."


def plan_install(settings: Path) -> SkillChange:
    if (file := _file_beside(settings)) is None:
        reason = f"Claude Code reads no skills from beside {settings.name}"
        return SkillChange(None, note=f"The /{OWN_SKILL} skill is left out: {reason}.")
    content = _content()
    if os.path.lexists(file) or file.parent.is_symlink():
        if (ours := _if_untouched(file)) is None:
            return SkillChange(None, note=f"{file} is edited or another's, and is left alone.")
        if ours == content:
            return SkillChange(None)
    return SkillChange(file, content, f"The /{OWN_SKILL} skill is in {file.parent}.")


def plan_uninstall(settings: Path) -> SkillChange:
    file = _file_beside(settings)
    if file and _if_untouched(file):
        return SkillChange(file, None, f"The /{OWN_SKILL} skill is removed.")
    if file and _SEAL in _read(file):
        return SkillChange(None, note=f"{file} has been edited, and is left alone.")
    return SkillChange(None)


def apply(change: SkillChange) -> str:
    """What the user should know. The hooks work without the skill, so a failure is only told."""
    try:
        if change.file and change.content:
            _write(change.file, change.content)
        elif change.file:
            _remove(change.file)
    except OSError as error:
        return f"The /{OWN_SKILL} skill was not changed: {error}"
    return change.note


def _write(file: Path, content: bytes) -> None:
    if not file.parent.exists():
        files.write_atomically(file.with_name(".gitignore"), _GITIGNORE, private=False)
    files.write_atomically(file, content, private=False)


def _remove(file: Path) -> None:
    file.unlink()
    if _read(ignore := file.with_name(".gitignore")) == _GITIGNORE:
        ignore.unlink()
    with contextlib.suppress(OSError):  # they hold something else too
        file.parent.rmdir()
        file.parent.parent.rmdir()


def _file_beside(settings: Path) -> Path | None:
    is_claudes_own = settings.name in ("settings.json", "settings.local.json")
    return settings.parent / "skills" / OWN_SKILL / "SKILL.md" if is_claudes_own else None


def text(command: bytes) -> bytes:
    return _TEMPLATE.read_bytes().replace(b"{ways}", command)


def _content() -> bytes:
    command = os.fsencode(shlex.quote(str(links.installed("waysd"))))
    return _sealed(text(command) + b"\n")


def _sealed(text: bytes) -> bytes:
    return text + _SEAL + hashlib.sha256(text).hexdigest()[:16].encode() + b" -->\n"


def _if_untouched(file: Path) -> bytes | None:
    content = _read(file)
    return content if _sealed(content.rpartition(_SEAL)[0]) == content else None


def _read(file: Path) -> bytes:
    """As we write it: to save it in another encoding, or with other line ends, is no edit."""
    with contextlib.suppress(OSError):
        if file.is_file():
            return decode(file.read_bytes()).encode()
    return b""
