"""What a repository holds, against which the cues of its guidance are checked."""

import os
import re
from collections import Counter, deque
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from fnmatch import fnmatchcase
from functools import cached_property
from itertools import islice

from waysd.base.reading import FileWatch
from waysd.engine.words import stems
from waysd.matching.guidance.cues import Cues

_MAX_ENTRIES = 20_000  # the shallowest
_MAX_DEPTH = 16
_MAX_MANIFEST_BYTES = 1 << 20
_NOT_ITS_OWN = frozenset(
    """.git .hg .venv venv node_modules __pycache__ .cache .mypy_cache .tox .next target dist vendor
    worktrees""".split()  # noqa: SIM905
)
_SCRIPT_RUNNERS = ("npm", "pnpm", "yarn", "bun")
_MANIFESTS = {
    **dict.fromkeys(_SCRIPT_RUNNERS, ("package.json",)),
    "make": ("Makefile", "makefile", "GNUmakefile"),
    "just": ("justfile", "Justfile"),
}
_BUILT_IN = frozenset(
    """add audit build ci create dedupe dlx exec i info init install link list login ls outdated
    pack pm publish remove start test tsc uninstall update upgrade version view why workspace
    workspaces x""".split()  # noqa: SIM905
)
_TARGETS_ELSEWHERE = re.compile(r"(?m)^(?:-?include|import|mod) |^%:|^\$\(\w+\):")


class NamedPaths:
    """Paths as guidance writes them: any run of a file's folders and name, perhaps with stars."""

    def __init__(self, paths: Collection[str]) -> None:
        self._plain = {path for path in paths if "*" not in path}
        self._globs = [(path, path.replace("**/", "*")) for path in paths if "*" in path]

    def naming(self, file: str) -> set[str]:
        parts = file.split("/")[-_MAX_DEPTH:]
        ends = range(1, len(parts) + 1)
        runs = {"/".join(parts[start:end]) for end in ends for start in range(end)}
        starred = (path for path, glob in self._globs if fnmatchcase(f"/{file}/", f"*/{glob}/*"))
        return (runs & self._plain).union(starred)


class Repository:
    def __init__(self, top: str, files: Iterable[str] | None = None) -> None:
        """Lists the disk unless `files` are given, so it is never made on a hook's path."""
        self._top = top
        entries = islice(_entries(top), _MAX_ENTRIES) if files is None else files
        self.files = list(filter(None, entries))

    def counts(self, paths: Collection[str]) -> Counter[str]:
        """How many files each names."""
        named = NamedPaths(paths)
        return Counter(path for file in self.files for path in named.naming(file))

    @cached_property
    def common_words(self) -> frozenset[str]:
        """Those in the folders of most files, such as `src`."""
        words: Counter[str] = Counter()
        for folder, count in Counter(map(os.path.dirname, self.files)).items():
            words.update(dict.fromkeys(stems(folder), count))
        return frozenset(word for word, count in words.items() if 2 * count >= len(self.files))

    def checked(self, cues: Cues, folder: str = "") -> tuple[Cues, Cues]:
        """Those that hold, and those that are surely gone. `folder` is that of their file."""

        def exists(path: str) -> bool:
            return any(os.path.lexists(os.path.join(self._top, at, path)) for at in ("", folder))

        paths = frozenset({*self.counts(cues.paths), *filter(exists, cues.paths)})
        # `origin/main` and `owner/name` are no paths, and what a build makes comes and goes.
        lost = frozenset(
            path
            for path in cues.sure_paths - paths
            if "*" not in path
            and _NOT_ITS_OWN.isdisjoint(parts := path.split("/"))
            and len(parts) > 1
            and (exists(parts[0]) or "." in parts[-1])
        )
        gone = frozenset(filter(self._lacks, cues.commands))
        return replace(cues, paths=paths, commands=cues.commands - gone), Cues(lost, gone)

    def _lacks(self, command: str) -> bool:
        """Whether it runs a script or target that no manifest has."""
        program, _, script = command.partition(" ")
        names = _MANIFESTS.get(program, ())
        if not (names and script) or (program in _SCRIPT_RUNNERS and script in _BUILT_IN):
            return False
        files = (os.path.join(self._top, it) for it in self.files if os.path.basename(it) in names)
        watch = FileWatch(within=self._top)
        texts = [watch.read_or_report(file, [], _MAX_MANIFEST_BYTES) or "" for file in files]
        named = re.compile(rf"(?<![\w:-]){re.escape(script)}(?![\w-])")
        return any(texts) and not any(
            named.search(t) or _TARGETS_ELSEWHERE.search(t) for t in texts
        )


def _entries(top: str) -> Iterator[str]:
    """Each file, breadth first, and an empty name for each folder so that those count too."""
    folders = deque([""] if top else [])
    while folders:
        folder = folders.popleft()
        try:
            with os.scandir(os.path.join(top, folder)) as listing:
                entries = sorted(islice(listing, _MAX_ENTRIES), key=lambda entry: entry.name)
        except OSError:
            continue
        for entry in (entry for entry in entries if entry.name not in _NOT_ITS_OWN):
            if is_folder := entry.is_dir(follow_symlinks=False):
                folders.append(f"{folder}{entry.name}/")
            yield "" if is_folder else folder + entry.name
