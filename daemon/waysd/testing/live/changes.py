"""What a branch changes, on git's word."""

import contextlib
import subprocess
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from waysd.base import text
from waysd.base.errors import FormatError, MisuseError
from waysd.corpus import frontmatter

_USUAL_BASES = ("origin/HEAD", "origin/main", "origin/master", "main", "master")
# Every other key of a skill or a way is taken to bear on which prompts bring it.
_NOT_ROUTING = (
    *("allowed-tools", "argument-hint", "license", "metadata", "model", "version"),
    *("commands", "files", "interrupt", "macro", "refire"),
)
SIDECARS = (".examples.jsonl", ".locales.jsonl")


@dataclass(frozen=True, slots=True)
class ChangedGuidance:
    name: str
    is_new: bool
    paths: tuple[Path, ...]


class Branch:
    """The working tree, against the commit at which it left its base."""

    def __init__(self, inside: Path, base: str | None) -> None:
        self.top = inside.resolve()
        if (top := self._line("rev-parse", "--show-toplevel")) is None:
            raise MisuseError(f"{inside} is not in a git repository that git will read")
        self.top = Path(top)
        for name in [base] if base else _USUAL_BASES:
            if fork := self._line("merge-base", "--end-of-options", name, "HEAD"):
                self.base, self._fork = name, fork
                return
        raise MisuseError(
            f"HEAD shares no history with {base or 'main or master'}: give --base, "
            "and in a shallow clone fetch that branch's history first"
        )

    def holds(self, path: Path) -> bool:
        return path.resolve().is_relative_to(self.top)

    def is_committed(self, path: Path) -> bool:
        """It is in HEAD as it is on disk."""
        if not self.holds(path) or self._at("HEAD", path) is None:
            return False
        return self._git("diff", "--quiet", "HEAD", "--", self._name(path)) is not None

    def touches(self, path: Path) -> bool:
        before = self._at(self._fork, path)
        if before is None:
            return path.exists()
        return self._git("diff", "--quiet", self._fork, "--", self._name(path)) is None

    def changes(self, files: Mapping[str, Path]) -> list[ChangedGuidance]:
        """The skills or ways that are new, or are chosen differently. A body may change freely."""
        found = []
        for name, path in files.items():
            if not self.holds(path) or self._is_ignored(path):
                continue
            before = self._at(self._fork, path)
            sidecars = [s for s in map(path.with_suffix, SIDECARS) if self.touches(s)]
            if before is None or sidecars or triggers(before) != triggers(path.read_bytes()):
                found.append(
                    ChangedGuidance(name, before is None, (path, *filter(Path.exists, sidecars)))
                )
        return found

    def deleted_skills(self, folder: Path) -> set[str]:
        """By name. Commands count, as Claude invokes them alike."""
        options = "--name-only", "-z", "--no-renames", "--diff-filter=D"
        listed = self._line("diff", *options, self._fork, "--", self._name(folder)) or ""
        gone = [self.top / name for name in listed.split("\0")]
        skills = {path.parent.name for path in gone if path.name == "SKILL.md"}
        return skills | {path.stem for path in gone if path.match("commands/*.md")}

    def _is_ignored(self, path: Path) -> bool:
        return self._git("check-ignore", "-q", "--", self._name(path)) is not None

    def _name(self, path: Path) -> str:
        return path.resolve().relative_to(self.top).as_posix()

    def _at(self, commit: str, path: Path) -> bytes | None:
        if not self.holds(path):
            return None
        return self._git("cat-file", "blob", f"{commit}:{self._name(path)}")

    def _line(self, *arguments: str) -> str | None:
        printed = self._git(*arguments)
        return None if printed is None else printed.decode("utf-8", "surrogateescape").rstrip("\n")

    def _git(self, *arguments: str) -> bytes | None:
        """None if it exits with anything but 0."""
        try:
            done = subprocess.run(["git", "-C", self.top, *arguments], capture_output=True)
        except FileNotFoundError:
            raise MisuseError("the gate needs git, which was not found") from None
        return None if done.returncode else done.stdout


def triggers(content: bytes) -> object:
    """All of the file, if its frontmatter cannot be made out."""
    with contextlib.suppress(FormatError):
        if document := frontmatter.split(text.decode(content)):
            entries = document.entries.items()
            return {key: e.as_typed().split() for key, e in entries if key not in _NOT_ROUTING}
    return content
