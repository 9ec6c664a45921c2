"""The files in the state directory, looked at directly: the daemon learns only by failing."""

import os
import shutil
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from hookclient import paths
from waysd.base.wording import some
from waysd.record import store_file, stored
from waysd.record.formats import timestamp
from waysd.setup.doctor import CheckResult

_LOW_DISK_BYTES = 50 * 1024 * 1024
_DAY_SECONDS = 86_400


def examine() -> Iterator[CheckResult]:
    for check, path in (("log", Path(paths.event_log())), ("store", Path(paths.store()))):
        nearest = next(place for place in (path, *path.parents) if os.path.exists(place))
        if nearest.is_dir() == (nearest == path):
            kind = "file" if nearest == path else "folder"
            yield CheckResult(check, "error", f"{nearest} is not a {kind}", "move it away")
        elif not os.access(nearest, os.R_OK | os.W_OK):
            yield CheckResult(
                check, "error", f"{nearest} cannot be written", "mend its permissions"
            )
        elif shutil.disk_usage(nearest).free < _LOW_DISK_BYTES:
            yield CheckResult(
                check, "warning", f"the disk of {path} is nearly full", "free some space"
            )
        elif nearest != path:
            yield CheckResult(check, "ok", f"{path} has not been needed yet")
        elif check == "store" and (fault := _store_fault(path)):
            yield fault
        elif path.stat().st_mode & 0o077:
            yield CheckResult(check, "warning", f"others may read {path}", "run `chmod 600` on it")
        else:
            yield CheckResult(check, "ok", f"{path}, {path.stat().st_size / 2**20:.1f} MB")
    if damage := store_file.damage_report(Path(paths.state_dir())):
        yield CheckResult("store", "error", damage.reason, damage.remedy)
    yield from _unanswered()


def _store_fault(path: Path) -> CheckResult | None:
    try:
        with closing(store_file.open_store("read")) as db:
            flaw = store_file.quick_check(db)
    except store_file.NewerSchemaError:
        return CheckResult("store", "error", f"{path} was written by a newer version", "upgrade")
    except sqlite3.Error as error:
        flaw = str(error)
    remedy = "run `hookclient stop`, then `hookclient start`, which saves what it can of it"
    return CheckResult("store", "error", f"{path}: {flaw}", remedy) if flaw else None


def _unanswered() -> Iterator[CheckResult]:
    since = timestamp(time.time() - _DAY_SECONDS)
    if recent := [call for _, call in stored.unanswered() if call.ts > since]:
        last = f"the last, at {recent[-1].ts}: {recent[-1].detail['reason']}"
        why = f"{some(len(recent), 'call')} went unanswered in the last day; {last}"
        remedy = f"a few are usual while the daemon starts; for more, see {paths.daemon_log()}"
        yield CheckResult("daemon", "warning", why, remedy)
