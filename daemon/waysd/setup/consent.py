"""Whether a host is willing to run our hooks. Its switches and approvals are only ever read."""

import contextlib
import hashlib
import json
import os
import re
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from waysd.base import json_edit, text
from waysd.hosts.claude import entries
from waysd.hosts.claude.entries import Json
from waysd.setup import handlers
from waysd.setup.hook_files import CLAUDE, CODEX, COPILOT, GEMINI, LABEL, HookFile
from waysd.setup.settings_file import SettingsFile


class Obstacle(NamedTuple):
    why: str
    remedy: str


def obstacles(host: HookFile, file: SettingsFile) -> Iterator[Obstacle]:
    """What is certain to keep the hooks in this file from running."""
    path, settings = file.path, file.content
    if host is not CLAUDE and not _is_plain(file.saved or b""):
        why = f"{host.title} cannot read {path}, as it is UTF-16 or has a byte-order mark"
        yield Obstacle(why, "save it as plain UTF-8")
    if host in (CLAUDE, COPILOT) and settings.get("disableAllHooks"):
        yield Obstacle(f"{path} sets disableAllHooks, so no hook runs", "remove that key")
    if host is CODEX and _at(_codex_config(), "features", "hooks") is False:
        why = f"{CODEX.folder}/config.toml sets features.hooks to false, so no hook runs"
        yield Obstacle(why, "remove that key")
    if host is GEMINI:
        if _at(settings, "hooksConfig", "enabled") is False:
            why = f"{path} sets hooksConfig.enabled to false, so no hook runs"
            yield Obstacle(why, "remove that key")
        if LABEL in _listed(_at(settings, "hooksConfig", "disabled")):
            yield Obstacle(f"{path} has `{LABEL}` in hooksConfig.disabled", "take it out")


def awaits_trust(host: HookFile, file: SettingsFile, project: Path | None) -> bool:
    """Whether the host's records lack the user's approval. `project` is the file's, if it has one.

    Gemini is left out: it says so itself when a folder is not trusted.
    """
    trusted = map(os.path.realpath, _trusted_folders(host))
    if (
        project
        and host in (CODEX, COPILOT)
        and not any(map(project.resolve().is_relative_to, trusted))
    ):
        return True
    if host is not CODEX:
        return False
    states = _at(_codex_config(), "hooks", "state")
    approved = {
        _at(state, "trusted_hash")
        for key, state in (states.items() if isinstance(states, dict) else ())
        if os.path.realpath(key.rsplit(":", 3)[0]) == os.path.realpath(file.path)
        if _at(state, "enabled") is not False
    }
    ours = handlers.take_out(file.content, entries.is_ours)[1]
    return any(codex_hash(event, it) not in approved for event, _, it in handlers.each(ours))


def codex_hash(event: str, handler: Json) -> str:
    """What Codex records when the user approves a hook that has no matcher."""
    name = re.sub(r"\B(?=[A-Z])", "_", event).lower()
    identity = {"event_name": name, "hooks": [{"async": False} | handler]}
    canonical = json.dumps(identity, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
    return "sha256:" + hashlib.sha256(canonical.encode("utf-8", "replace")).hexdigest()


def _trusted_folders(host: HookFile) -> Iterator[str]:
    if host is CODEX and isinstance(projects := _codex_config().get("projects"), dict):
        yield from (at for at, it in projects.items() if _at(it, "trust_level") == "trusted")
    if host is COPILOT:
        with contextlib.suppress(OSError, ValueError):
            source = text.decode((host.folder / "config.json").read_bytes())
            config = json.loads(json_edit.uncommented(source))
            yield from map(str, _listed(_at(config, "trustedFolders")))


def _codex_config() -> Json:
    with contextlib.suppress(OSError, ValueError):  # Codex itself reports a broken one
        return tomllib.loads(text.decode((CODEX.folder / "config.toml").read_bytes()))
    return {}


def _is_plain(saved: bytes) -> bool:
    return b"\0" not in saved and not saved.startswith("\ufeff".encode())


def _listed(value: object) -> list[Any]:
    return value if isinstance(value, list) else []


def _at(value: Any, *keys: str) -> Any:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value
