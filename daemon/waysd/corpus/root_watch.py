"""Reading a root's files: each once, however it is linked, and not again until it changes."""

from collections.abc import Iterable

from waysd.base import limits
from waysd.base.errors import FormatError
from waysd.base.reading import FileWatch, Stamp


class RootWatch(FileWatch):
    def __init__(self, within: str = "", *, is_limited: bool = False) -> None:
        super().__init__(within)
        self.size = 0  # of the files that were read, in bytes
        self.added: list[str] = []  # in order
        self.unchanged: set[str] = set()  # since the watch that this one follows
        self.expected: frozenset[str] = frozenset()  # files that the next reading is to take in
        self._is_outdated = False
        self._is_limited = is_limited
        self._earlier: RootWatch | None = None
        self._texts: dict[Stamp, str] = {}

    def follow(self, earlier: "RootWatch | None") -> None:
        """Take over from it what has not changed. None lets go of it."""
        self._listen()  # first, so that no edit falls between the two
        self._earlier, self.unchanged = earlier, earlier.unchanged_paths() if earlier else set()
        if earlier:
            self.expected = earlier.expected

    def expect(self, paths: Iterable[str]) -> bool:
        """Whether any of these files is new to it, which counts as a change."""
        if new := {path for path in paths if path not in self._stamps} - self.expected:
            self.expected |= new
            self._is_outdated = True
        return bool(new)

    def changed(self) -> bool:
        return self._is_outdated or super().changed()

    def keep(self, paths: Iterable[str]) -> None:
        """Add some that are `unchanged`, and ask nothing of the disk."""
        if not (earlier := self._earlier):
            return
        for path in paths:
            self.added.append(path)
            stamp = self._stamps[path] = earlier._stamps[path]
            if watched := earlier._watched.get(path):
                self._watched[path] = watched
            if path in earlier._unvouched or path.rpartition("/")[0] not in self._watched:
                self._unvouched[path] = stamp
            if stamp in earlier._texts and stamp not in self._texts:
                self._hold(stamp, earlier._texts[stamp])

    def _add(self, path: str, *, ask_kernel: bool) -> None:
        if path in self.unchanged:
            self.keep([path])
        else:
            self.added.append(path)
            super()._add(path, ask_kernel=ask_kernel)

    def _text_of(self, path: str, max_bytes: int) -> str:
        stamp = self._stamps[path]
        if stamp and stamp[1] <= max_bytes and stamp in self._texts:
            return self._texts[stamp]
        if self._is_limited and self.size > limits.PROJECT_BYTES:
            raise FormatError(1, f"a project may hold {limits.PROJECT_BYTES >> 20} MiB of ways")
        self._hold(stamp, text := super()._text_of(path, max_bytes))
        return text

    def _hold(self, stamp: Stamp, text: str) -> None:
        if stamp:
            self._texts[stamp] = text
            self.size += stamp[1]
