"""Our skills, beside the settings that hold the hooks.

The last line of each is a checksum of the rest. A file that does not bear it out is someone
else's, or has been edited, and is never replaced or removed.
"""

import contextlib
import hashlib
import os
import shlex
from dataclasses import dataclass
from pathlib import Path

from waysd.base import files
from waysd.base.text import decode
from waysd.corpus.tool_folders import OWN_SKILLS
from waysd.setup.installer import links

_TEMPLATES = {name: Path(__file__).with_name(f"{name}.md") for name in OWN_SKILLS}
_SEAL = b"<!-- Written by `hookclient install`, which leaves an edited copy alone. "
# A skill holds a path of this machine, so it stays out of a repository.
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


def plan_install(settings: Path) -> list[SkillChange]:
    return [_installing(name, settings) for name in OWN_SKILLS]


def plan_uninstall(settings: Path) -> list[SkillChange]:
    return [_uninstalling(name, settings) for name in OWN_SKILLS]


def apply(changes: list[SkillChange]) -> str:
    """What the user should know. The hooks work without the skills, so a failure is only told."""
    return "\n".join(filter(None, map(_apply, changes)))


def texts(command: bytes) -> dict[str, bytes]:
    return {name: at.read_bytes().replace(b"{ways}", command) for name, at in _TEMPLATES.items()}


def _installing(name: str, settings: Path) -> SkillChange:
    if (file := _file_beside(name, settings)) is None:
        reason = f"Claude Code reads no skills from beside {settings.name}"
        return SkillChange(None, note=f"The /{name} skill is left out: {reason}.")
    content = _content(name)
    if os.path.lexists(file) or file.parent.is_symlink():
        if (ours := _if_untouched(file)) is None:
            return SkillChange(None, note=f"{file} is edited or another's, and is left alone.")
        if ours == content:
            return SkillChange(None)
    return SkillChange(file, content, f"The /{name} skill is in {file.parent}.")


def _uninstalling(name: str, settings: Path) -> SkillChange:
    file = _file_beside(name, settings)
    if file and _if_untouched(file):
        return SkillChange(file, None, f"The /{name} skill is removed.")
    if file and _SEAL in _read(file):
        return SkillChange(None, note=f"{file} has been edited, and is left alone.")
    return SkillChange(None)


def _apply(change: SkillChange) -> str:
    try:
        if change.file and change.content:
            _write(change.file, change.content)
        elif change.file:
            _remove(change.file)
    except OSError as error:
        return f"The skill in {change.file} was not changed: {error}"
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


def _file_beside(name: str, settings: Path) -> Path | None:
    is_claudes_own = settings.name in ("settings.json", "settings.local.json")
    return settings.parent / "skills" / name / "SKILL.md" if is_claudes_own else None


def _content(name: str) -> bytes:
    command = os.fsencode(shlex.quote(str(links.installed("waysd"))))
    return _sealed(texts(command)[name] + b"\n")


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
