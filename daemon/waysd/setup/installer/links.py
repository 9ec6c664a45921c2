"""Our commands in ~/.local/bin."""

import os
import shlex
import shutil
import sys
import sysconfig
from collections.abc import Iterator
from pathlib import Path

from hookclient import paths

_COMMANDS = ("hookclient", "waysd", "ways")


def _folder() -> Path:
    return Path(paths.home(), ".local/bin")


def _target(name: str) -> Path:
    return Path(sysconfig.get_path("scripts"), name)


def installed(name: str) -> Path:
    """Where one of our commands is, whatever the PATH. `pip --user` has a folder of its own."""
    beside_this_one = Path(sys.argv[0]).resolve().with_name(name)
    return _target(name) if _target(name).exists() else beside_this_one


def as_typed(name: str) -> str:
    """The bare name, if the PATH leads to this installation's command."""
    ours, on_path = installed(name), shutil.which(name)
    return name if on_path and Path(on_path).resolve() == ours.resolve() else shlex.quote(str(ours))


def _is_ours(path: Path) -> bool:
    """Ours from this checkout or another. One that has moved leaves a dangling link."""
    if not path.is_symlink():
        return False
    target = path.parent / path.readlink()
    if target.exists():
        return all(target.with_name(name).exists() for name in _COMMANDS)
    return target.parts[-3:-1] == (".venv", "bin")


def link_commands() -> Iterator[str]:
    """Yields what the user should know. Another program's command is never replaced or hidden."""
    folder = _folder()
    folder.mkdir(parents=True, exist_ok=True)
    for name in _COMMANDS:
        link = folder / name
        on_path = shutil.which(name) if name == "ways" else None
        if on_path and not Path(on_path).with_name("waysd").exists():
            yield f"{on_path} is another program's, so ours is installed as `waysd` only."
        elif os.path.lexists(link) and not _is_ours(link):
            yield f"{link} is another program's and was left alone; ours is {_target(name)}."
        else:
            link.unlink(missing_ok=True)
            link.symlink_to(_target(name))
    on_search_path = str(folder) in os.get_exec_path()
    yield f"The commands are in {folder}" + ("." if on_search_path else "; add it to your PATH.")


def unlink_commands() -> None:
    """Only links into a checkout's .venv: those that pipx or uv made are theirs to remove."""
    for name in _COMMANDS:
        link, target = _folder() / name, _target(name)
        if link.is_symlink() and link.readlink() == target and target.parts[-3] == ".venv":
            link.unlink()
