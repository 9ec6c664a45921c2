"""Plan an install or an uninstall, and carry it out.

A receipt in the state directory remembers each install. While the settings stay as we left them,
it gives the original back byte for byte; after the user's own edits, only our entries are undone.
"""

import contextlib
import difflib
import hashlib
import os
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from hookclient import paths, process
from waysd.base import files
from waysd.base.errors import UserError
from waysd.base.text import decode
from waysd.hosts.claude import entries
from waysd.hosts.claude.entries import Json
from waysd.setup import handlers
from waysd.setup.hook_files import CLAUDE, HOOK_FILES, HookFile
from waysd.setup.settings_file import SettingsFile, holds_ours

_RECEIPT_VERSION = 1


@dataclass(frozen=True)
class SettingsChange:
    host: HookFile
    file: SettingsFile
    saved: bytes | None  # None: the file goes, as we made it
    receipt: Json | None
    upstream_handlers: int = 0  # found by an install, or put back by an uninstall

    @property
    def alters_file(self) -> bool:
        return self.saved != self.file.saved

    def diff(self) -> str:
        return diff(self.file.path, self.file.saved, self.saved)


def diff(path: Path, before: bytes | None, after: bytes | None) -> str:
    old, new = (decode(it).splitlines() if it else [] for it in (before, after))
    return "\n".join(difflib.unified_diff(old, new, str(path), str(path), lineterm=""))


def plan_install(path: Path, host: HookFile = CLAUDE, *, take_over: bool) -> SettingsChange:
    file, wanted = SettingsFile.read(path, host), host.our_hooks()
    earlier = _receipt(path)
    others, ours = handlers.take_out(file.content, entries.is_ours)
    without_upstream, upstream = handlers.take_out(others, entries.is_upstream)
    taken: Json = earlier.get("taken_over", {})
    if take_over and upstream:
        others, taken = without_upstream, handlers.put_in({"hooks": taken}, upstream)["hooks"]
    elif ours == wanted and host.preamble.items() <= file.content.items():
        return SettingsChange(host, file, file.saved, earlier or None, _count(upstream))

    # Ours are renewed in place, as Codex knows the hooks that the user has approved by position.
    places = handlers.places(file.content, ours)
    saved = file.saved_with(handlers.put_in({**host.preamble, **others}, wanted, places))
    receipt: Json = {
        "settings": str(path),
        "host": host.name,
        "installed": packed(saved),
        "taken_over": taken,
    }
    if _is_untouched(file, earlier):
        receipt["original"] = earlier["original"]
    elif not ours and not earlier.get("taken_over"):
        receipt["original"] = packed(file.saved)
    return SettingsChange(host, file, saved, receipt, _count(upstream))


def plan_uninstall(path: Path, host: HookFile = CLAUDE) -> SettingsChange:
    file = SettingsFile.read(path, host)
    receipt = _receipt(path)
    taken = receipt.get("taken_over", {})
    if _is_untouched(file, receipt):
        return SettingsChange(host, file, unpacked(receipt["original"]), None, _count(taken))
    others, ours = handlers.take_out(file.content, entries.is_ours)
    if file.saved is None or (ours and host.preamble and others == host.preamble):
        return SettingsChange(host, file, None, None)
    saved = file.saved_with(handlers.put_in(others, taken))
    return SettingsChange(host, file, saved, None, _count(taken))


def apply(change: SettingsChange) -> Path | None:
    """Returns the backup, if one was made."""
    path, backup = change.file.path, None
    process.make_private_dir(str(_folder()))
    if change.alters_file and change.file.saved is not None:
        backup = _folder() / datetime.now(UTC).strftime(f"{path.stem}-%Y%m%dT%H%M%S%fZ.backup.json")
        files.write_atomically(backup, change.file.saved)
    if change.receipt:  # first, so that hooks taken over are never only in memory
        files.write_versioned(receipt_path(path), _RECEIPT_VERSION, change.receipt)
    if change.saved is None:
        path.resolve().unlink(missing_ok=True)
    elif change.alters_file:
        files.write_atomically(path, change.saved, private=False)
    if not change.receipt:
        receipt_path(path).unlink(missing_ok=True)
    return backup


def still_installed(*projects: str) -> dict[Path, HookFile]:
    """The files that hold our hooks, of the user's, these projects' and those that we wrote."""
    known = [(host.user_path, host) for host in HOOK_FILES.values()]
    known += [(Path(at, it.project_file), it) for at in projects for it in HOOK_FILES.values()]
    for file in sorted(_folder().glob("?" * 16 + ".json")):
        with contextlib.suppress(UserError, OSError, KeyError):
            receipt = files.read_versioned(file, _RECEIPT_VERSION)
            known.append((Path(receipt["settings"]), HOOK_FILES[receipt.get("host", CLAUDE.name)]))
    found: dict[str, tuple[Path, HookFile]] = {}
    for path, host in known:
        if holds_ours(path, host):
            found.setdefault(os.path.realpath(path), (path, host))
    return dict(found.values())


def _is_untouched(file: SettingsFile, receipt: Json) -> bool:
    return "original" in receipt and receipt.get("installed") == packed(file.saved)


def packed(saved: bytes | None) -> str | None:
    """Any bytes, as a string for the receipt."""
    return None if saved is None else saved.decode("utf-8", "surrogateescape")


def unpacked(packed: str | None) -> bytes | None:
    return None if packed is None else packed.encode("utf-8", "surrogateescape")


def _count(hooks: Json) -> int:
    return len([*handlers.each(hooks)])


def _folder() -> Path:
    return Path(paths.state_dir(), "installs")


def receipt_path(settings: Path) -> Path:
    return _folder() / f"{hashlib.sha256(os.fsencode(settings.resolve())).hexdigest()[:16]}.json"


def _receipt(settings: Path) -> Json:
    return files.read_versioned(receipt_path(settings), _RECEIPT_VERSION)
