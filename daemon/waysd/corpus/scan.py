"""A root as it was when read, and walking one."""

import os
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from waysd.base import limits
from waysd.base.errors import Problem
from waysd.base.reading import LINK_REFUSED, FileWatch
from waysd.engine.way import Root, Way, printable

_SKIPPED_FOLDERS = frozenset(
    {".git", ".backup", ".obsidian", ".sync", ".trash", "logseq", "node_modules"}
)
# `ways eval` keeps each run of a way's suite beside that way, and they pile up.
_EVAL_RUN = re.compile(r"/results/.+/iteration-[0-9]+$")
_ENDING = re.compile(r"\.(md|markdown|mdc|jsonl)(?:\.txt)?$", re.IGNORECASE)

Slot = tuple[str, bool]  # an id, and whether its check is meant: the two are shadowed separately
Yielded = tuple[list[Way], list[Problem]]  # by one file


@dataclass(frozen=True, slots=True)
class Search:
    """Whose roots are wanted."""

    project: str
    host_dir: str
    bundled: bool
    listed: str | None  # stands in for WAYS_ROOTS


@dataclass(frozen=True, slots=True)
class Loaded:
    """One file. It may yield any number of ways, each with an id of its own."""

    texts: object  # all that it was made from, to tell whether it need be parsed again
    real_path: str
    ways: list[Way]
    problems: list[Problem]


@dataclass(frozen=True, slots=True)
class Postcheck:
    root: Root
    path: str


@dataclass(eq=False)
class Scan:
    root: Root
    watch: FileWatch = field(default_factory=FileWatch)
    files: dict[str, Loaded] = field(default_factory=dict)
    postchecks: dict[str, Postcheck] = field(default_factory=dict)
    problems: list[Problem] = field(default_factory=list)
    failed: set[Slot] = field(default_factory=set)  # written here, but not loaded
    earlier: dict[str, Loaded] = field(default_factory=dict)  # only while it is being read

    @classmethod
    def of(cls, root: Root, *, trusted: bool) -> "Scan":
        return cls(root, FileWatch(within="" if trusted else root.project))

    @property
    def ways(self) -> list[Way]:
        """With the checks, and before any shadowing."""
        return [way for loaded in self.files.values() for way in loaded.ways]

    def load(self, path: str, texts: object, parse: Callable[[], Yielded]) -> Loaded:
        """Add a file. It is parsed only if `texts`, all that it is made from, have changed."""
        loaded = self.earlier.get(path)
        if loaded is None or loaded.texts != texts:
            loaded = Loaded(texts, os.path.realpath(path), *parse())
        self.files[path] = loaded
        self.problems += loaded.problems
        return loaded

    def folders(self, below: str = "") -> Iterator[tuple[str, str, list[str]]]:
        """Each folder's id (empty for the top), its path and its file names. All are watched."""
        top = self.root.path
        start = f"{top}/{below}" if below else top
        self.watch.add_folder(start)
        if not self._may_enter(start):
            return
        visited, room = set(), limits.WAY_FILES
        for folder, children, names in os.walk(start, onerror=self._report, followlinks=True):
            real = os.path.realpath(folder)
            if real in visited:
                children.clear()
                continue
            visited.add(real)
            if len(visited) > limits.FOLDERS:  # a link to a large tree would stall every call
                self.problems.append(Problem(top, 1, f"only {limits.FOLDERS:,} folders are read"))
                return
            if children and folder.count("/", len(top)) >= limits.FOLDER_DEPTH:
                message = f"folders more than {limits.FOLDER_DEPTH} deep are not read"
                self.problems.append(Problem(folder, 1, message))
                children.clear()
            here = folder[len(top) :]
            children[:] = [name for name in children if not _EVAL_RUN.search(f"{here}/{name}")]
            # Real folders go before links, so that a way keeps the id of the place where it lives.
            children[:] = sorted(
                (name for name in children if name not in _SKIPPED_FOLDERS),
                key=lambda name: (os.path.islink(f"{folder}/{name}"), name),
            )
            for child in children:
                self.watch.add_folder(f"{folder}/{child}")
            children[:] = [name for name in children if self._may_enter(f"{folder}/{name}")]
            visible = sorted(name for name in names if not name.startswith("."))
            markdown = [name for name in visible if plain_name(name).endswith((".md", ".mdc"))]
            excess, room = markdown[room:], room - len(markdown)
            if excess:
                visible = sorted(set(visible).difference(excess))
            yield printable(folder[len(top) + 1 :]), folder, visible
            if excess:
                message = f"not read, nor any after it: a root may hold {limits.WAY_FILES:,} ways"
                self.problems.append(Problem(f"{folder}/{excess[0]}", 1, message))
                return

    def _may_enter(self, folder: str) -> bool:
        if self.watch.may_read(folder):
            return True
        if os.path.isdir(folder):
            self._pass_over(folder, LINK_REFUSED)
        return False

    def _report(self, error: OSError) -> None:
        if not isinstance(error, FileNotFoundError | NotADirectoryError):
            self._pass_over(error.filename, f"cannot be read: {error.strerror}")

    def _pass_over(self, folder: str, cause: str) -> None:
        self.problems.append(Problem(folder, 1, cause))
        self.failed.add((printable(folder[len(self.root.path) + 1 :]), False))


def plain_name(name: str) -> str:
    """With its ending as it was meant: editors save `a.MD`, `a.markdown` and `a.md.txt`."""
    return _ENDING.sub(lambda found: "." + found[1].lower().replace("markdown", "md"), name)


def is_check(path: str) -> bool:
    return plain_name(path).endswith(".check.md")
