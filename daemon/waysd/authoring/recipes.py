"""The ready-made rules that come with the program."""

import difflib
import os
import shutil
from pathlib import Path

from waysd.base import data
from waysd.base.errors import MisuseError, UserError
from waysd.corpus.roots import merge, scan_root
from waysd.engine.way import Root, Way


def recipes() -> dict[str, Way]:
    return dict(sorted(merge([scan_root(Root("extra", str(data.RECIPES)))]).ways.items()))


def copy(name: str, root: Root) -> Path:
    """With its tests. Returns the way's new file."""
    if name not in (known := recipes()):
        close = difflib.get_close_matches(name, known, n=1)
        hint = f"did you mean `{close[0]}`?" if close else "`ways author recipes` lists them"
        raise MisuseError(f"there is no recipe `{name}`; {hint}")
    folder = Path(root.path, name)
    if os.path.lexists(folder):
        raise UserError(f"{folder} is there already, and was left as it is")
    folder.mkdir(parents=True)
    for file in (data.RECIPES / name).iterdir():  # without modes: an install may be read-only
        shutil.copyfile(file, folder / file.name)
    return folder / f"{name}.md"
