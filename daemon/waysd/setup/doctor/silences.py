"""What keeps ways that have no fault from a session: switches, and a want of trust."""

import os
import shlex
from collections.abc import Collection, Iterator

from hookclient import __version__, paths
from waysd.base.daemon_client import Health
from waysd.base.errors import UserError
from waysd.corpus import roots
from waysd.engine.way import Root
from waysd.setup.doctor import CheckResult
from waysd.setup.doctor.hooks import Environment
from waysd.workspace import switches
from waysd.workspace.eligibility import switched_off
from waysd.workspace.fitting import fit
from waysd.workspace.settings.layers import read_settings
from waysd.workspace.trust import Trust, trust_of

_MOST_NAMED = 5
# They choose the daemon, the user's settings and the ways.
_PLACES = ("HOME", "XDG_STATE_HOME", "XDG_CONFIG_HOME")


def of_environment(environment: Environment) -> Iterator[CheckResult]:
    if is_off(environment):
        if "WAYS_OFF" in environment:
            why = f"{environment['WAYS_OFF'].source.path} sets WAYS_OFF, so sessions get no ways"
            yield CheckResult("settings", "warning", why, "remove it from `env` there")
        else:
            why = "WAYS_OFF is set, so a session started from this shell gets no ways"
            yield CheckResult("settings", "warning", why, "unset it")
    for name in _PLACES:
        if (found := environment.get(name)) and found.value != paths.variable(name):
            why = f"{found.source.path} sets {name}, so sessions use other files than were checked"
            yield CheckResult("settings", "warning", why, f"give {name} that value in this shell")


def is_off(environment: Environment) -> bool:
    found = environment.get("WAYS_OFF")
    return (found.value if found else paths.variable("WAYS_OFF")) not in ("", "0")


def in_force(project: str, folder: str = "") -> switches.Silence:
    try:
        return switches.load().in_force(project and os.path.realpath(project), folder)
    except (UserError, OSError):
        return switches.Silence()  # the daemon's report names the file


def of_ways(project: str, report: Health, muted: Collection[str]) -> Iterator[CheckResult]:
    """In the roots that the daemon reads for this project."""
    listed = [
        Root(**{key: value for key, value in root.items() if key != "ways"})
        for root in report["corpus"]["roots"]
    ]
    trust = {at: trust_of(at, paths.claude_dir()) for at in {it.project for it in listed} if at}
    trusted = {folder for folder, given in trust.items() if given is Trust.GRANTED}
    scans = [roots.scan_root(root, trusted=root.project in trusted) for root in listed]
    corpus = roots.merge(scans, trusted=trusted)
    ways = [*corpus.ways.values(), *corpus.checks.values()]
    settings = fit(read_settings(project), [], ways).settings
    if settings.is_behind(__version__):
        why = f"this project needs Ways {settings.requires} or later, and you have {__version__}"
        yield CheckResult("settings", "warning", why, "upgrade this installation")
    if found := {way.id for way in ways if way.id in muted}:
        # What was chosen is named, and is no fault.
        yield CheckResult("ways", "ok", f"muted here: {_named(found)}")
    off = {
        way.id
        for way in ways
        if switched_off(way, settings.users_own) or switched_off(way, settings.of(way))
    }
    if off:
        yield CheckResult("ways", "ok", f"switched off here: {_named(off)}")
    powers = [(way, script.root) for way, script in corpus.postchecks.items()]
    powers += [(w.id, w.root) for w in ways if w.interrupt or w.macro or w.id in settings.interrupt]
    for folder in sorted(trust.keys() - trusted):
        if waiting := {way for way, root in powers if root.project == folder} - off:
            is_changed = trust[folder] is Trust.CHANGED
            state = "has changed since you trusted it" if is_changed else "is not trusted"
            why = f"{folder} {state}, so scripts and interrupts are off for {_named(waiting)}"
            yield CheckResult("ways", "warning", why, f"run `ways trust {shlex.quote(folder)}`")


def _named(ids: Collection[str]) -> str:
    more = len(ids) - _MOST_NAMED
    return ", ".join(sorted(ids)[:_MOST_NAMED]) + (f" and {more} more" if more > 0 else "")
