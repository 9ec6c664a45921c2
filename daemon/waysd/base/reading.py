"""Reading the user's files, and knowing when they have changed."""

import operator
import os
import re
import stat
import time
from collections.abc import Iterator
from contextlib import contextmanager

from ruamel.yaml.error import YAMLError
from ruamel.yaml.nodes import Node

from waysd.base import limits
from waysd.base.bounded_yaml import YamlLimitError, bounded_yaml
from waysd.base.errors import FormatError, Problem
from waysd.base.folder_events import FolderEvents, Watched, folder_events
from waysd.base.text import decode

# File times are coarse: a second write this soon after the first may leave the same stamp.
_SETTLE_NS = 50_000_000
# Inside a project's folder, but the user's own, and apt to hold secrets.
_NOT_CLONED = re.compile(r"/\.(?:git|env(?:\.[^/]*)?)/")
LINK_REFUSED = "a link out of the project's own files is not followed until `ways trust` allows it"

Stamp = tuple[int, int, int, int] | None


class FileWatch:
    """Remembers what some paths looked like, present or not.

    An edit holds for the very next call. Asking costs one stat for each path, less those for which
    the kernel can vouch.
    """

    def __init__(self, within: str = "") -> None:
        """`within` is a project that is not trusted: nothing is read through a link out of it."""
        self.within = within and os.path.realpath(within).rstrip("/") + "/"
        self._stamps: dict[str, Stamp] = {}
        self._unvouched: dict[str, Stamp] = {}
        self._unsettled: set[str] = set()
        self._watched: dict[str, Watched] = {}
        self._events: FolderEvents | None = None
        self._events_seen = 0

    def add(self, path: str) -> None:
        # A file has a watch of its own: a write through another name raises no event in its folder.
        self._add(path, ask_kernel=path.rpartition("/")[0] in self._watched)

    def add_folder(self, path: str) -> None:
        """Call this before listing it, so that no new file is missed."""
        self._listen()
        self._add(path, ask_kernel=True)

    def _listen(self) -> None:
        if not self._events and (events := folder_events()):
            self._events, self._events_seen = events, events.count()

    def _add(self, path: str, *, ask_kernel: bool) -> None:
        if watched := ask_kernel and self._events and self._events.watch(path):
            self._watched[path] = watched
        stamp = self._stamps[path] = _stamp(path)
        is_watched = path.rpartition("/")[0] in self._watched and (watched or not stamp)
        if not is_watched or os.path.islink(path):
            self._unvouched[path] = stamp
        if stamp and abs(time.time_ns() - stamp[0]) < _SETTLE_NS:
            self._unsettled.add(path)

    def changed(self) -> bool:
        count, seen = self._events.count() if self._events else 0, self._events_seen
        is_stirred = count != seen and any(w.last_event > seen for w in self._watched.values())
        suspects = self._stamps if is_stirred else self._unvouched
        if self._unsettled or not all(map(operator.eq, map(_stamp, suspects), suspects.values())):
            return True
        self._events_seen = count
        return False

    def unchanged_paths(self) -> set[str]:
        same = {path for path, stamp in self._stamps.items() if _stamp(path) == stamp}
        return same - self._unsettled

    def presence(self) -> dict[str, bool]:
        """Each path, and whether it was there."""
        return {path: stamp is not None for path, stamp in self._stamps.items()}

    def may_read(self, path: str) -> bool:
        if not self.within:
            return True
        real = os.path.realpath(path) + "/"
        return real.startswith(self.within) and not _NOT_CLONED.search(real, len(self.within) - 1)

    def read_or_report(
        self, path: str, problems: list[Problem], max_bytes: int = limits.FILE_BYTES
    ) -> str | None:
        try:
            return self.read(path, max_bytes)
        except OSError as error:
            problems.append(Problem(path, 1, f"cannot be read: {error.strerror}"))
        except FormatError as error:
            problems.append(Problem(path, error.line, f"{error}; the file is ignored"))
        return None

    def read(self, path: str, max_bytes: int = limits.FILE_BYTES) -> str:
        """Watch a file and return its text, with LF line ends."""
        self.add(path)
        if not self.may_read(path):
            raise FormatError(1, LINK_REFUSED)
        return self._text_of(path, max_bytes)

    def _text_of(self, path: str, max_bytes: int) -> str:
        # Without O_NONBLOCK, a named pipe would hold the daemon for ever.
        with open(path, "rb", opener=lambda p, flags: os.open(p, flags | os.O_NONBLOCK)) as file:
            if not stat.S_ISREG(os.fstat(file.fileno()).st_mode):
                raise FormatError(1, "not a regular file")
            content = file.read(max_bytes + 1)
        if len(content) > max_bytes:
            limit = f"{max_bytes >> 20} MiB" if max_bytes >> 20 else f"{max_bytes >> 10} KiB"
            raise FormatError(1, f"larger than {limit}")
        if "\0" in (text := decode(content)):
            raise FormatError(1, "holds NUL characters; save the file as UTF-8")
        return text


def _stamp(path: str) -> Stamp:
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return None
    return status.st_ctime_ns, status.st_size, status.st_ino, status.st_dev


def parse_yaml(text: str, first_line: int = 1) -> object:
    """Parse YAML with every scalar left as text, so `no` and `1.10` mean what the author typed."""
    with _yaml_source(text, first_line) as source:
        return bounded_yaml("base").load(source)


def yaml_nodes(text: str) -> list[Node]:
    """Each document as a tree whose nodes know their line, their type and their text as typed."""
    with _yaml_source(text, 1) as source:
        return list(bounded_yaml("safe").compose_all(source))


@contextmanager
def _yaml_source(text: str, first_line: int) -> Iterator[str]:
    """The text to parse. Whatever the parser raises leaves as a FormatError."""
    lines = (line.expandtabs(2) if line[:1] == "\t" else line for line in text.split("\n"))
    try:
        yield "\n".join(lines)
    except YamlLimitError as error:
        raise YamlLimitError(first_line + error.line - 1, str(error)) from None
    except YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        offset = min(mark.line, text.rstrip().count("\n")) if mark else 0
        cause = getattr(error, "problem", None) or str(error).partition("\n")[0]
        raise FormatError(first_line + offset, f"invalid YAML: {cause}") from error
    except Exception as error:  # the parser lets TypeError and others out for odd input
        raise FormatError(first_line, f"invalid YAML: {error}") from error
