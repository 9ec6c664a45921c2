"""Questions and answers, which cross the socket as JSON. Nothing heavy is imported here."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from hookclient import __version__, paths
from waysd.base import data
from waysd.workspace.variant import IN_FORCE, Variant

ROUTE = "/internal/score"


@dataclass(frozen=True, slots=True)
class Target:
    """The ways that are asked about. Pauses and mutes never apply: they say nothing of a way."""

    project: str = ""  # absolute; empty for the shared ways alone
    variant: Variant = IN_FORCE
    unconditional: bool = False  # ignore `scope` and `when`
    taught: bool = True  # by this user's labels and fit
    # (id, absolute path): another version of the way of that id, or else a skill to add.
    files: tuple[tuple[str, str], ...] = ()


@dataclass(frozen=True, slots=True)
class WayInfo:
    id: str
    kind: str
    root: str  # its name
    path: str
    description: str
    vocabulary: str
    alias: str  # empty: not matched by meaning
    locales: dict[str, str]  # language to alias
    examples: dict[str, bool]  # prompt to whether it is relevant
    triggers: dict[str, str]  # whichever it has of pattern, commands, files, tool_name and trigger
    eligible: bool  # switched on and, for the main agent here, in scope
    pattern_strict: bool = False
    is_rule: bool = False


@dataclass(frozen=True, slots=True)
class Catalog:
    ways: dict[str, WayInfo]
    folders: list[str]  # the roots of ways, highest first; not all need exist
    settings: dict[str, Any]  # every one, as in force
    models: dict[str, dict[str, Any]]  # `en` and perhaps `multi`: its name and its index's summary
    problems: list[str]  # faults in the ways' and settings' files, each with file and line

    def way_in(self, path: str) -> str | None:
        """The id of the way whose file or folder that is."""
        real = os.path.realpath(path)
        files = {os.path.realpath(way.path): way for way in self.ways.values()}
        folders = {os.path.dirname(file): way for file, way in files.items() if way.kind == "way"}
        way = files.get(real) or folders.get(real)
        return way.id if way else None


@dataclass(frozen=True, slots=True)
class Row:
    way: str
    probability: float
    fired: bool
    outcome: str  # an `Outcome`, or `no_match`
    trigger: str | None
    # The rest is filled in only when an explanation is asked for.
    description: str = ""
    signals: dict[str, float] = field(default_factory=dict)
    parts: dict[str, float] = field(default_factory=dict)  # fused: they add up to the logit
    won_chunk: str | None = None  # reference, on a text of several sentences


@dataclass(frozen=True, slots=True)
class Scored:
    rows: list[Row]  # every eligible way, most probable first
    surface: str  # the text that was embedded
    chunks: list[str]  # what the reference matcher's ways competed for; else empty
    fired_at: dict[float, list[str]]  # for each threshold that was asked for
    offer: str = ""  # the end of the last reply, if the prompt may be a go-ahead to it
    from_reply: Sequence[str] = ()  # the ways that owe their score or their match to that

    @property
    def fired(self) -> list[str]:
        return [row.way for row in self.rows if row.fired]

    def row(self, way: str) -> Row | None:
        return next((row for row in self.rows if row.way == way), None)


@dataclass(frozen=True, slots=True)
class Step:
    """One thing that happens in a made-up session."""

    kind: str  # prompt, read, edit, write, bash or stop
    subject: str = ""  # the prompt, the path or the command
    old: str = ""
    new: str = ""
    exit: int = 0
    output: str = ""


@dataclass(frozen=True, slots=True)
class Speech:
    """When a way first spoke in such a session, if it did."""

    step: int | None = None
    said: str = ""  # a rule's account of the fault
    obstacle: str = ""  # why it could not have, whatever the steps


def surroundings(target: Target) -> list[str]:
    """What a process takes from its environment. Two that agree on it give the same answers."""
    listed = paths.variable("WAYS_ROOTS").split(":")
    roots = [os.path.abspath(os.path.expanduser(root)) for root in listed if root]
    shared = [] if target.variant.alone else [str(data.BUNDLED_WAYS), *roots]
    return [__version__, paths.home(), paths.config_home(), *shared]
