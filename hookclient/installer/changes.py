"""Plan an install or an uninstall, and carry it out.

A receipt in the state directory remembers each install. While the settings stay as we left them,
it gives the original back byte for byte; after the user's own edits, only our entries are undone.
"""

import difflib
import hashlib
import os
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from hookclient import files, paths, process
from hookclient.installer import entries
from hookclient.installer.entries import Json
from hookclient.installer.settings_file import SettingsFile

_RECEIPT_VERSION = 1


@dataclass(frozen=True)
class Change:
    file: SettingsFile
    text: str | None  # None: the file goes, as we made it
    receipt: Json | None
    upstream_handlers: int = 0  # found by an install, or put back by an uninstall

    @property
    def alters_file(self) -> bool:
        return self.text != self.file.text

    def diff(self) -> str:
        old, new = ((text or "").splitlines() for text in (self.file.text, self.text))
        name = str(self.file.path)
        return "\n".join(difflib.unified_diff(old, new, name, name, lineterm=""))


def plan_install(path: Path, *, take_over: bool) -> Change:
    file = SettingsFile.read(path)
    earlier = _receipt(path)
    others, ours = entries.take_out(file.content, entries.is_ours)
    without_upstream, upstream = entries.take_out(others, entries.is_upstream)
    taken: Json = earlier.get("taken_over", {})
    if take_over and upstream:
        others, taken = without_upstream, entries.put_in({"hooks": taken}, upstream)["hooks"]
    elif ours == entries.our_hooks():
        return Change(file, file.text, earlier or None, _count(upstream))

    text = file.text_for(entries.put_in(others, entries.our_hooks()))
    receipt: Json = {"settings": str(path), "installed": text, "taken_over": taken}
    if _is_untouched(file, earlier):
        receipt["original"] = earlier["original"]
    elif not ours and not earlier.get("taken_over"):
        receipt["original"] = file.text
    return Change(file, text, receipt, _count(upstream))


def plan_uninstall(path: Path) -> Change:
    file = SettingsFile.read(path)
    receipt = _receipt(path)
    taken = receipt.get("taken_over", {})
    if _is_untouched(file, receipt):
        return Change(file, receipt["original"], None, _count(taken))
    if file.text is None:
        return Change(file, None, None)
    others, _ = entries.take_out(file.content, entries.is_ours)
    return Change(file, file.text_for(entries.put_in(others, taken)), None, _count(taken))


def apply(change: Change) -> Path | None:
    """Returns the backup, if one was made."""
    path, backup = change.file.path, None
    process.make_private_dir(str(_folder()))
    if change.alters_file and change.file.text is not None:
        backup = _folder() / datetime.now(UTC).strftime(f"{path.stem}-%Y%m%dT%H%M%S%fZ.backup.json")
        files.write_atomically(backup, change.file.text.encode())
    if change.receipt:  # first, so that hooks taken over are never only in memory
        files.write_versioned(_receipt_path(path), _RECEIPT_VERSION, change.receipt)
    if change.text is None:
        path.resolve().unlink(missing_ok=True)
    elif change.alters_file:
        files.write_atomically(path, change.text.encode())
    if not change.receipt:
        _receipt_path(path).unlink(missing_ok=True)
    return backup


def any_installed() -> bool:
    return any(_folder().glob("?" * 16 + ".json"))


def _is_untouched(file: SettingsFile, receipt: Json) -> bool:
    return "original" in receipt and receipt.get("installed") == file.text


def _count(hooks: Json) -> int:
    return sum(len(group["hooks"]) for groups in hooks.values() for group in groups)


def _folder() -> Path:
    return Path(paths.state_dir(), "installs")


def _receipt_path(settings: Path) -> Path:
    return _folder() / f"{hashlib.sha256(os.fsencode(settings.resolve())).hexdigest()[:16]}.json"


def _receipt(settings: Path) -> Json:
    return files.read_versioned(_receipt_path(settings), _RECEIPT_VERSION)
