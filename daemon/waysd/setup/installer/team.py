"""What a repository commits: the least version of Ways, and a notice for whoever lacks it.

As for the hooks, a receipt gives an untouched file back byte for byte. In any other clone, only
our entries are undone.
"""

import json
import os
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from hookclient import SERIES, paths
from waysd.base import files, text, yaml_edit
from waysd.base.errors import FormatError, UserError
from waysd.setup import handlers
from waysd.setup.installer import changes
from waysd.setup.settings_file import SettingsFile

_MARK = ": ways-team-notice;"
_TOLD = (
    "This project has guidance for Claude that needs Ways, which you have not installed. "
    "Run `make install` in a clone of Ways, or set WAYS_OFF=1 to hide this."
)
# A desktop client's PATH may lack the command, so the settings are searched too.
_NOTICE = " || ".join(
    [
        f'{_MARK} [ "${{WAYS_OFF:-0}}" != 0 ]',
        "command -v hookclient >/dev/null",
        '[ -x "$HOME/.local/bin/hookclient" ]',
        'grep -Eqs \'hookclient/run_hook[.]py|"ways@[^"]*" *: *true\''
        ' "${CLAUDE_CONFIG_DIR:-$HOME/.claude}/settings.json"'
        ' "${CLAUDE_PROJECT_DIR:-.}/.claude/settings.local.json"',
        f"echo '{json.dumps({'systemMessage': _TOLD})}'",
        "true",
    ]
)
_HOOKS = {
    "SessionStart": [
        {"matcher": "startup", "hooks": [{"type": "command", "command": _NOTICE, "timeout": 5}]}
    ]
}
_KEY = "requires"
# The comment tells any clone that the line is ours, and that nobody has changed the version since.
_VALUE = '"{0}"  # install --team set {0}'
_OURS = re.compile(rf'(?m)^{_KEY}: *"([\d.]+)" +# install --team set \1\s*$')
_RECEIPT_VERSION = 1


@dataclass(frozen=True)
class Edit:
    path: Path
    old: bytes | None  # None: there is no such file
    new: bytes | None


def plan(top: Path, *, adding: bool) -> list[Edit]:
    """Both files are worked out before either is written."""
    folder = top / ".claude"
    if folder.resolve() == Path(paths.claude_dir()).resolve():
        raise UserError(f"{folder} holds your own settings; run this in the team's repository")
    names = paths.settings_among(os.listdir(folder) if folder.exists() else [], "ways")
    editors: dict[Path, Callable[[Path, bool], bytes | None]] = {
        folder / "settings.json": _with_notice,
        folder / (names[-1] if names else "ways.yaml"): _with_version,
    }
    edits = []
    for path, editor in editors.items():
        if not path.resolve().is_relative_to(top.resolve()):
            raise UserError(f"{path} leads out of the repository, so teammates would not get it")
        old = path.read_bytes() if path.exists() else None
        original = {} if adding else _original(path, old)
        new = changes.unpacked(original["bytes"]) if original else editor(path, adding)
        edits += [Edit(path, old, new)] if new != old else []
    return edits


def apply(edit: Edit, *, adding: bool) -> None:
    receipt = _receipt_path(edit.path)
    if adding and _MARK not in text.decode(edit.old or b""):
        content = {"original": changes.packed(edit.old), "installed": changes.packed(edit.new)}
        files.write_versioned(receipt, _RECEIPT_VERSION, content)
    else:
        receipt.unlink(missing_ok=True)
    if edit.new is None:
        edit.path.resolve().unlink()
    else:
        files.write_atomically(edit.path, edit.new, private=False)


def _original(path: Path, now: bytes | None) -> dict[str, str | None]:
    """Empty unless the file is as we left it."""
    receipt = files.read_versioned(_receipt_path(path), _RECEIPT_VERSION)
    is_untouched = receipt and receipt.get("installed") == changes.packed(now)
    return {"bytes": receipt.get("original")} if is_untouched else {}


def _receipt_path(path: Path) -> Path:
    return changes.receipt_path(path).with_suffix(".team.json")


def _with_notice(path: Path, adding: bool) -> bytes | None:
    file = SettingsFile.read(path)
    others, notice = handlers.take_out(file.content, lambda command: command.startswith(_MARK))
    if notice == (_HOOKS if adding else {}):
        return file.saved
    content = handlers.put_in(others, _HOOKS) if adding else others
    return file.saved_with(content) if content else None


def _with_version(path: Path, adding: bool) -> bytes | None:
    """The series, as every commit is a new version. One that the team has chosen stays."""
    saved = path.read_bytes() if path.exists() else None
    old = text.decode(saved or b"")
    try:
        is_set = bool(yaml_edit.parse_mapping(old).get(_KEY))
        if is_set == adding or (is_set and not _OURS.search(old)):
            return saved
        new, _ = yaml_edit.set_line(old, _KEY, _VALUE.format(SERIES) if adding else None)
        if bool(yaml_edit.parse_mapping(new).get(_KEY)) != adding:
            raise ValueError(f"its layout is unusual; edit `{_KEY}` there yourself")
        return text.edited(saved or b"", new) if new.strip() else None
    except (FormatError, ValueError) as error:
        raise UserError(f"nothing was changed, as {path} cannot be edited: {error}") from error
