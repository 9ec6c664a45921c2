"""What the user has paused or muted. The commands write it and the daemon reads it."""

from dataclasses import dataclass
from pathlib import Path

from hookclient import files, paths
from hookclient.errors import UserError

EVERYWHERE = "*"
_FORMAT_VERSION = 1


@dataclass(frozen=True)
class Silence:
    paused: bool = False
    muted: frozenset[str] = frozenset()


# Keyed by project directory, or EVERYWHERE.
Switches = dict[str, Silence]


def location() -> Path:
    return Path(paths.state_dir(), "switches.json")


def load() -> Switches:
    places = files.read_versioned(location(), _FORMAT_VERSION).get("places", {})
    try:
        return {
            place: Silence(bool(entry["paused"]), frozenset(map(str, entry["muted"])))
            for place, entry in places.items()
        }
    except (AttributeError, KeyError, TypeError) as error:
        raise UserError(f"{location()} has an unexpected shape; mend or remove it") from error


def save(switches: Switches) -> None:
    files.write_versioned(location(), _FORMAT_VERSION, {"places": as_json(switches)})


def as_json(switches: Switches) -> dict[str, dict[str, object]]:
    return {
        place: {"paused": silence.paused, "muted": sorted(silence.muted)}
        for place, silence in switches.items()
        if silence != Silence()
    }


def in_force(switches: Switches, project: str) -> Silence:
    """A project's switches also cover the projects beneath it."""
    found = [
        silence
        for place, silence in switches.items()
        if place == EVERYWHERE or f"{project}/".startswith(place.rstrip("/") + "/")
    ]
    return Silence(any(s.paused for s in found), frozenset().union(*(s.muted for s in found)))
