"""Where ways come from. Another source is one module, and one row of the table here."""

from collections.abc import Collection
from typing import Protocol

from waysd.corpus import claude_md, hookify, other_tools, way_folders
from waysd.corpus.scan import Scan, Search
from waysd.engine.way import Root


class Source(Protocol):
    @property
    def IMPORTS(self) -> Collection[str]:
        """The values of the `imports` setting that switch on its roots, which are named by them."""

    def roots(self, search: Search) -> list[Root]:
        """Highest first, whether or not they exist."""

    def read(self, scan: Scan) -> None:
        """Give each file of the root to `scan.load`. Read by `scan.watch`, so edits are seen."""


SOURCES: tuple[Source, ...] = (way_folders, other_tools, hookify, claude_md)  # highest first
# By the name of a root. Any other is a folder of ways.
IMPORTED = {name: source for source in SOURCES for name in source.IMPORTS}
