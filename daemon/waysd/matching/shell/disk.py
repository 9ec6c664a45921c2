"""The files that a wildcard, a folder or a `find` stands for, within one call's allowance."""

import contextlib
import os
import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from itertools import islice, takewhile

from waysd.base.reading import FileWatch
from waysd.matching.shell.folders import Located, operands, values
from waysd.matching.shell.programs import FIND_RUNS

_WILDCARD = re.compile(r"[*?[]")
# To clear one of these away is not to work on the files in it.
_GENERATED = frozenset(
    """.git .venv venv node_modules __pycache__ .mypy_cache .pytest_cache .ruff_cache .tox .next
    .cache build dist target coverage""".split()  # noqa: SIM905
)
_SOME_FILE = "..."  # in a folder, when there is no telling which
# Tests of `find` that are not applied here. Without a name, they may spare any file.
_UNTRIED = re.compile(r"-(?:empty|i?regex|[acm](?:time|min)|[ac]?newer\w*|size|perm|user|xtype)")
_MAX_ENTRIES = 5_000
_MAX_FILES = 50  # for one word
_MAX_READ = 4  # files
_MAX_PATTERNS = 10
_MAX_PATTERN_CHARACTERS = 200


class Disk:
    def __init__(self) -> None:
        self._entries_left, self._reads_left = _MAX_ENTRIES, _MAX_READ
        self.written: dict[str, str] = {}  # the text that the call will by now have put in a file

    def text(self, path: str) -> str:
        if path in self.written or self._reads_left <= 0:
            return self.written.get(path, "")
        self._reads_left -= 1
        return FileWatch().read_or_report(path, []) or ""

    def matching(self, path: str) -> list[str]:
        """As in the shell, a pattern that matches nothing stands for itself."""
        if not _WILDCARD.search(path) or len(path) > 5 * _MAX_PATTERN_CHARACTERS:
            return [path]
        found = [""]
        for part in path.split("/")[1:]:
            if _WILDCARD.search(part):
                entries = (entry for folder in found for entry in self._entries(folder or "/"))
                shown = (e for e in entries if part.startswith(".") or not e.name.startswith("."))
                found = [e.path for e in shown if part == e.name or fnmatchcase(e.name, part)]
            else:
                found = [f"{folder}/{part}" for folder in found]
        return list(islice(filter(os.path.lexists, found), _MAX_FILES)) or [path]

    def within(self, path: str) -> list[str]:
        """The path and, if it is a folder, the files nearest its top."""
        if os.path.islink(path) or os.path.basename(path) in _GENERATED:
            return [path]
        files = (
            entry.path for entry in self._below(path) if not entry.is_dir(follow_symlinks=False)
        )
        return [path, *islice(files, _MAX_FILES)]

    def listed_by(self, step: Located) -> list[str]:
        """The files whose names a command prints, or a pattern for them."""
        name, arguments, resolve = step.name, step.arguments, step.folder.resolve
        if name == "git" and arguments[:1] in (["ls-files"], ["grep"]):
            name, arguments = arguments[0], arguments[1:]
        if name == "find":
            return self._found(step)
        if name in ("grep", "rg"):  # what the files hold is not looked at
            names = values(arguments, "--include|-g|--glob")
            places = [each for each in operands(arguments) if each not in names][1:] or ["."]
            name = next((each for each in names if not each.startswith("!")), _SOME_FILE)
            return [
                f"{at}/{name}" if os.path.isdir(at) or "." not in os.path.basename(at) else at
                for at in map(resolve, places)
            ]
        if name in ("ls", "ls-files", "echo", "printf"):
            named = map(resolve, operands(arguments)[name == "printf" :])
            files = [each for path in named for each in self.matching(path)]
            return [each for f in files for each in self.within(f)] if name == "ls-files" else files
        return []

    def _found(self, step: Located) -> list[str]:
        arguments = [each for each in step.arguments if each not in ("-L", "-H", "-P")]
        tests = list(takewhile(lambda each: each not in FIND_RUNS, arguments))
        roots = list(takewhile(lambda each: not each.startswith(("-", "(", "!")), tests)) or ["."]
        wanted: dict[str, list[str]] = {"name": [], "path": []}
        unwanted: dict[str, list[str]] = {"name": [], "path": []}
        for before, test, pattern, after in zip(
            ["", *tests], tests, tests[1:], [*tests[2:], ""], strict=False
        ):
            if kind := re.fullmatch(r"-i?(name|path)", test):
                patterns = (unwanted if before in ("!", "-not") or after == "-prune" else wanted)[
                    kind[1]
                ]
                if len(patterns) < _MAX_PATTERNS:
                    patterns.append(pattern[:_MAX_PATTERN_CHARACTERS].lower())

        kinds = set(values(tests, "-type")) if not {"-o", "!", "-not"} & set(tests) else set()
        is_untold = kinds == {"l"} or any(map(_UNTRIED.fullmatch, tests))
        if is_untold and not (wanted["name"] or wanted["path"]):
            return [f"{step.folder.resolve(root)}/{_SOME_FILE}" for root in roots[:_MAX_PATTERNS]]

        def is_of_kind(entry: os.DirEntry[str]) -> bool:
            return kinds != {"f" if entry.is_dir(follow_symlinks=False) else "d"}

        def passes(spelt: str) -> bool:
            parts = spelt.lower().split("/")
            above = ["/".join(parts[:end]) for end in range(len(parts), 0, -1)]
            return all(
                (not wanted[kind] or any(fnmatchcase(texts[0], each) for each in wanted[kind]))
                and not any(fnmatchcase(text, each) for each in unwanted[kind] for text in texts)
                for kind, texts in (("name", parts[::-1]), ("path", above))
            )

        depth = next(
            (int(n) for n in values(tests, "-maxdepth") if re.fullmatch("[0-9]{1,3}", n)), 99
        )
        found: list[str] = []
        for root in roots[:_MAX_PATTERNS]:
            for top in self.matching(step.folder.resolve(root)):
                below = (entry.path for entry in self._below(top, depth) if is_of_kind(entry))
                passing = (p for p in below if passes(root.rstrip("/") + p.removeprefix(top)))
                unseen = [f"{top}/{name}" for name in wanted["name"]] or [top]
                found += list(islice(passing, _MAX_FILES)) or unseen
        return found

    def _below(self, top: str, depth: int = 99) -> Iterator[os.DirEntry[str]]:
        queue = [(top, 1)]
        for folder, level in queue:
            for entry in self._entries(folder):
                yield entry
                goes_on = level < depth and entry.name not in _GENERATED
                if goes_on and entry.is_dir(follow_symlinks=False):
                    queue.append((entry.path, level + 1))

    def _entries(self, folder: str) -> list[os.DirEntry[str]]:
        found: list[os.DirEntry[str]] = []
        if self._entries_left > 0:
            with contextlib.suppress(OSError), os.scandir(folder) as entries:
                found = list(islice(entries, self._entries_left))
            self._entries_left -= len(found) + 1
        # A name that is not UTF-8 could not be stored.
        return sorted((e for e in found if e.name.isprintable()), key=lambda entry: entry.name)
