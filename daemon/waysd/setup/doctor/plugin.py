"""Our plugin, as Claude Code has it installed or is given it with --plugin-dir."""

import json
import os
import shlex
from collections.abc import Iterator
from pathlib import Path

from hookclient import paths
from waysd.hosts.claude import plugin
from waysd.hosts.claude.entries import Json
from waysd.setup.doctor import CheckResult

_UPDATE = "update the plugin and the package to the same version"


def installed(enabled: Json, root: str) -> list[tuple[str, Path]]:
    """The names and folders of `enabledPlugins`. `root` is CLAUDE_CODE_PLUGIN_CACHE_DIR."""
    folder = Path(os.path.expanduser(root)) if root else Path(paths.claude_dir(), "plugins")
    try:
        known = json.loads((folder / "installed_plugins.json").read_bytes())["plugins"]
        return [
            (key.partition("@")[0], Path(entry["installPath"]))
            for key, is_on in enabled.items()
            for entry in known.get(key, [])
            if is_on
        ]
    except (OSError, ValueError, LookupError, TypeError, AttributeError):
        return []  # the file is Claude Code's own, and its shape may change


def ours_among(plugins: list[tuple[str, Path]]) -> Path | None:
    """Another's plugin may have the same name."""
    named = (folder for name, folder in plugins if name == plugin.NAME)
    return next((folder for folder in named if (folder / plugin.SCRIPT).is_file()), None)


def hook_files(plugins: list[tuple[str, Path]]) -> list[Path]:
    """Of the other plugins."""
    return [at / plugin.HOOKS_FILE for name, at in plugins if not ours_among([(name, at)])]


def examine(folder: Path, uninstalls: list[str]) -> Iterator[CheckResult]:
    """`uninstalls` are the commands that remove our hooks from the settings that have them."""
    try:
        hooks = json.loads((folder / plugin.HOOKS_FILE).read_bytes())
        (folder / plugin.SCRIPT).stat()
    except (OSError, ValueError) as error:
        why = f"{folder} does not hold our plugin whole: {error}"
        yield CheckResult("plugin", "error", why, "install the plugin again, or name its folder")
        return
    if hooks == plugin.hooks():
        yield CheckResult("plugin", "ok", f"{len(hooks['hooks'])} events in {folder}")
    else:
        yield CheckResult(
            "plugin", "warning", f"the hooks in {folder} are another version's", _UPDATE
        )
    if uninstalls:
        why = "the hooks are installed as well: ways arrive once, but each call starts two hooks"
        remedy = " and ".join(f"`{command}`" for command in uninstalls)
        yield CheckResult("plugin", "warning", why, f"disable the plugin, or run {remedy}")


def command_to_try(folder: Path) -> str:
    """As a session begins, so that a missing package is told. It leaves no memo."""
    command = plugin.hooks()["hooks"]["SessionStart"][0]["hooks"][0]["command"]
    return f"CLAUDE_PLUGIN_DATA= CLAUDE_PLUGIN_ROOT={shlex.quote(str(folder))}; {command}"
