"""What the user has switched off. The commands write it and the daemon reads it."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from hookclient import paths
from waysd.base import files
from waysd.base.errors import UserError
from waysd.base.project import enclosing

EVERYWHERE = "*"
_FORMAT_VERSION = 1
_SESSION_SWITCH_SECONDS = 30 * 86_400


@dataclass(frozen=True)
class Silence:
    paused: bool = False
    muted: frozenset[str] = frozenset()


@dataclass(frozen=True)
class Switches:
    places: dict[str, Silence] = field(default_factory=dict)  # by project directory, or EVERYWHERE
    subagents_off_since: dict[str, float] = field(default_factory=dict)  # by session

    @property
    def without_subagents(self) -> dict[str, float]:
        """Less those that have lapsed."""
        oldest = time.time() - _SESSION_SWITCH_SECONDS
        return {session: at for session, at in self.subagents_off_since.items() if at > oldest}

    def in_force(self, *folders: str) -> Silence:
        """A folder's switches also cover the folders beneath it, and its worktrees."""
        places = [EVERYWHERE, "/"]
        if self.places.keys() - places:
            places += enclosing(*folders)
        found = [self.places[place] for place in places if place in self.places]
        return Silence(any(s.paused for s in found), frozenset().union(*(s.muted for s in found)))

    def as_json(self) -> dict[str, object]:
        places = {
            place: {"paused": silence.paused, "muted": sorted(silence.muted)}
            for place, silence in self.places.items()
            if silence != Silence()
        }
        return {"places": places, "subagents_off": self.without_subagents}


def location() -> Path:
    return Path(paths.state_dir(), "switches.json")


def load() -> Switches:
    stored = files.read_versioned(location(), _FORMAT_VERSION)
    try:
        places = {
            place: Silence(bool(entry["paused"]), frozenset(map(str, entry["muted"])))
            for place, entry in stored.get("places", {}).items()
        }
        return Switches(places, {k: float(at) for k, at in stored.get("subagents_off", {}).items()})
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise UserError(f"{location()} has an unexpected shape; mend or remove it") from error


@contextmanager
def editing() -> Iterator[Switches]:
    with files.exclusive_edit():
        switches = load()
        yield switches
        files.write_versioned(location(), _FORMAT_VERSION, switches.as_json())
