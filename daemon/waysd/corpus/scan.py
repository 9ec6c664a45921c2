"""A root as it was when read, and walking one."""

import os
import re
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

from waysd.base import limits
from waysd.base.errors import Problem, shortened
from waysd.base.reading import LINK_REFUSED
from waysd.corpus.root_watch import RootWatch
from waysd.engine.patterns import metered
from waysd.engine.way import Root, Way, printable

_SKIPPED_FOLDERS = frozenset(
    {".git", ".backup", ".obsidian", ".sync", ".trash", "logseq", "node_modules"}
)
# `ways eval` keeps each run of a way's suite beside that way, and they pile up.
_EVAL_RUN = re.compile(r"/results/.+/iteration-[0-9]+$")
_ENDING = re.compile(r"\.(md|markdown|mdc|jsonl)(?:\.txt)?$", re.IGNORECASE)

Slot = tuple[str, bool]  # an id, and whether its check is meant: the two are shadowed separately
Yielded = tuple[list[Way], list[Problem]]  # by one file
_Parsed = TypeVar("_Parsed")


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
    cost: int = 0  # of its patterns


@dataclass(frozen=True, slots=True)
class Postcheck:
    root: Root
    path: str


@dataclass(slots=True)
class _Folder:
    real_path: str
    children: list[tuple[bool, str]]  # links last, so that a way keeps the id of where it lives
    names: list[str]
    has_links: bool  # which may come to lead elsewhere, with no change to the folder
    # What it yielded, and the paths that this rests on.
    part: "Scan | None" = None
    paths: list[str] = field(default_factory=list)


@dataclass(eq=False, slots=True)
class Scan:
    root: Root
    watch: RootWatch = field(default_factory=RootWatch)
    files: dict[str, Loaded] = field(default_factory=dict)
    postchecks: dict[str, Postcheck] = field(default_factory=dict)
    problems: list[Problem] = field(default_factory=list)
    failed: set[Slot] = field(default_factory=set)  # written here, but not loaded
    cost: int = 0  # of the patterns
    is_pending: bool = False  # it stands in for one that is still being read
    _folders: dict[str, _Folder] = field(default_factory=dict)
    # These serve only while it is being read.
    _earlier: "Scan | None" = None
    _parsed: dict[Hashable, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, root: Root, *, trusted: bool) -> "Scan":
        within = "" if trusted else root.project
        return cls(root, RootWatch(within, is_limited=bool(root.project)))

    def fill(self, read: Callable[["Scan"], None], earlier: "Scan | None") -> None:
        """What is as it was in `earlier` is neither read nor parsed again."""
        self._earlier = earlier
        self.watch.follow(earlier.watch if earlier else None)
        read(self)
        self._earlier = None
        self.watch.follow(None)
        self._parsed.clear()

    @property
    def ways(self) -> list[Way]:
        """With the checks, and before any shadowing."""
        return [way for loaded in self.files.values() for way in loaded.ways]

    def load(self, path: str, texts: object, parse: Callable[[], Yielded]) -> Loaded:
        """Add a file. It is parsed only if `texts`, all that it is made from, have changed."""
        if self._excess():
            return Loaded(texts, path, [], [])
        real_path = os.path.realpath(path)
        loaded = self._earlier.files.get(path) if self._earlier else None
        if (twin := self._parsed.get(real_path)) and twin.ways and twin.texts == texts:
            loaded = Loaded(None, real_path, twin.ways, [])  # `merge` takes only the first
        elif not loaded or (loaded.texts, loaded.real_path) != (texts, real_path):
            with metered() as costs:
                ways, problems = parse()
            loaded = Loaded(texts, real_path, ways, shortened(problems), sum(costs))
        self._parsed.setdefault(real_path, loaded)
        self.files[path] = loaded
        self.problems += loaded.problems
        self.cost += loaded.cost
        return loaded

    def once(
        self,
        path: str,
        source: tuple[Hashable, ...],
        parse: Callable[[], tuple[_Parsed, list[Problem]]],
    ) -> tuple[_Parsed, list[Problem]]:
        """Files that have one `source`, as links do, share what is made of it."""
        if source not in self._parsed:
            made, problems = parse()
            self._parsed[source] = made, shortened(problems)
        made, problems = self._parsed[source]
        return made, [replace(problem, file=path) for problem in problems]

    def read_folders(self, read: Callable[["Scan", str, str, list[str]], None]) -> None:
        """Give each of `folders` to `read`, with a scan to add it to, unless it is as it was."""
        watch = self.watch
        for folder_id, path, names in self.folders():
            folder, is_whole = self._folders[path], names is self._folders[path].names
            part = folder.part
            if part and is_whole and watch.unchanged.issuperset(folder.paths):
                watch.keep(folder.paths)
            else:
                part = Scan(self.root, watch, cost=self.cost)
                part._earlier, part._parsed, start = self._earlier, self._parsed, len(watch.added)
                read(part, folder_id, path, names)
                has_twin = any(loaded.texts is None for loaded in part.files.values())
                kept = part if is_whole and not (has_twin or part._excess()) else None
                self._folders[path] = replace(folder, part=kept, paths=watch.added[start:])
                # It outlives this scan, and must not keep it alive.
                part.cost, part._earlier, part.watch = part.cost - self.cost, None, _NO_WATCH
            self.files |= part.files
            self.postchecks |= part.postchecks
            self.problems += part.problems
            self.failed |= part.failed
            self.cost += part.cost

    def folders(self, below: str = "") -> Iterator[tuple[str, str, list[str]]]:
        """Each folder's id (empty for the top), its path and its file names. All are watched."""
        top = self.root.path
        start = f"{top}/{below}" if below else top
        self.watch.add_folder(start)
        waiting = [(start, os.path.realpath(start))] if self._may_enter(start) else []
        visited, room = set(), limits.WAY_FILES
        while waiting:
            path, real = waiting.pop()
            if real in visited or not (folder := self._list(path, real)):
                continue
            visited.add(real)
            if len(visited) > limits.FOLDERS:  # a link to a large tree would stall every call
                self.problems.append(Problem(top, 1, f"only {limits.FOLDERS:,} folders are read"))
                return
            if folder.children:
                waiting += reversed([*self._children(path, folder)])
            names = folder.names
            markdown = [name for name in names if _is_markdown(name)]
            excess, room = markdown[room:], room - len(markdown)
            if excess:
                names = sorted(set(names).difference(excess))
            yield printable(path[len(top) + 1 :]), path, names
            if excess:
                message = f"not read, nor any after it: a root may hold {limits.WAY_FILES:,} ways"
                self.problems.append(Problem(f"{path}/{excess[0]}", 1, message))
                return
            if cause := self._excess():
                self.problems.append(Problem(path, 1, f"reading stopped here: {cause}"))
                return

    def _excess(self) -> str:
        return excess_of(self.watch.size, self.cost) if self.root.project else ""

    def _list(self, path: str, real: str) -> _Folder | None:
        known = self._earlier and self._earlier._folders.get(path)
        is_same = known and known.real_path == real and path in self.watch.unchanged
        if not known or not is_same or known.has_links:
            try:
                with os.scandir(path) as listing:
                    entries = [(_is_folder(e), e.is_symlink(), e.name) for e in listing]
            except OSError as error:
                self._report(error)
                return None
            children = sorted((is_link, name) for is_folder, is_link, name in entries if is_folder)
            names = (name for is_folder, _, name in entries if not is_folder and name[0] != ".")
            known = _Folder(
                real, children, sorted(names), any(is_link for _, is_link, _ in entries)
            )
        self._folders[path] = known
        return known

    def _children(self, path: str, folder: _Folder) -> Iterator[tuple[str, str]]:
        """Those that are to be read, each with its real path."""
        below = len(self.root.path)
        if path.count("/", below) >= limits.FOLDER_DEPTH:
            message = f"folders more than {limits.FOLDER_DEPTH} deep are not read"
            self.problems.append(Problem(path, 1, message))
            return
        for is_link, name in folder.children[: limits.FOLDERS]:
            child = f"{path}/{name}"
            if name in _SKIPPED_FOLDERS:
                if os.path.isfile(way := f"{child}/{name}.md") and self.watch.may_read(way):
                    self.problems.append(Problem(way, 1, f"not loaded: `{name}` is never read"))
            elif not _EVAL_RUN.search(child, below):
                self.watch.add_folder(child)
                # Resolving is slow, and only these can lead out of a project's own files.
                if not (is_link or name[0] == "."):
                    yield child, f"{folder.real_path}/{name}"
                elif self._may_enter(child):
                    yield child, os.path.realpath(child)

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


_NO_WATCH = RootWatch()


def excess_of(size: int, cost: int) -> str:
    """The limit of a project that these are past, if any."""
    if size > limits.PROJECT_BYTES:
        return f"a project may hold {limits.PROJECT_BYTES >> 20} MiB of ways"
    if cost > limits.PROJECT_PATTERN_COST:
        return (
            f"a project's regexes may cost {limits.PROJECT_PATTERN_COST:,} in all; "
            "use fewer `{n}` repeats, and `[a-z]` for `\\w`"
        )
    return ""


def _is_folder(entry: os.DirEntry[str]) -> bool:
    return os.path.isdir(entry) if entry.is_symlink() else entry.is_dir()


def _is_markdown(name: str) -> bool:
    return name.endswith(".md") or plain_name(name).endswith((".md", ".mdc"))


def plain_name(name: str) -> str:
    """With its ending as it was meant: editors save `a.MD`, `a.markdown` and `a.md.txt`."""
    return _ENDING.sub(lambda found: "." + found[1].lower().replace("markdown", "md"), name)


def is_check(path: str) -> bool:
    return plain_name(path).endswith(".check.md")
