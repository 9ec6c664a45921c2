"""Other ways or settings than those in force, for trying something without installing it."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Variant:
    roots: tuple[str, ...] = ()  # absolute folders of ways, above all others, highest first
    replaced: tuple[tuple[str, str], ...] = ()  # (a root's folder, the folder read in its place)
    alone: bool = False  # leave out every other root, and every settings file not named here
    settings_files: tuple[str, ...] = ()  # above all others, lowest first
    settings: tuple[tuple[str, object], ...] = ()  # (key, hashable value), above the files
    # A past fit, or 0 for none. By default the one in force, unless the ways are `alone`.
    fit: int | None = None
    ways_roots: str | None = None  # in place of this process's WAYS_ROOTS


IN_FORCE = Variant()
# The project's CLAUDE.md, whether or not it is imported, without the wait for other ways' index.
SECTIONS = Variant(settings=(("imports", ("claude-md",)), ("bundled", False)))
