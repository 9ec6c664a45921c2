"""The choices that `install` offers, written into the user's own settings."""

from pathlib import Path

from waysd.base import text
from waysd.base.errors import FormatError, UserError
from waysd.base.yaml_edit import NULLS, YamlText, set_line
from waysd.engine.way import Kind
from waysd.workspace.settings.layers import read_settings, user_file


def plan(*, sections: bool, bundled: bool | None) -> tuple[Path, bytes | None, bytes | None]:
    """The file, with its bytes before and after. None stands for no file."""
    path, now = Path(user_file()), read_settings()
    adds_import = sections and Kind.SECTION not in now.imports
    sets_bundled = bundled not in (None, now.bundled)
    old = path.read_bytes() if path.exists() else None
    if not (adds_import or sets_bundled):
        return path, old, old
    try:
        written = text.decode(old or b"")
        if adds_import:
            written = _with_import(written, sorted(now.imports))
        if sets_bundled:
            settings = YamlText(written)
            settings.put([_as_typed("bundled", settings)], bundled)
            written = settings.text
        return path, old, text.edited(old or b"", written)
    except (FormatError, ValueError) as error:
        where = f"{path}:{error.line}" if isinstance(error, FormatError) else path
        raise UserError(f"{where}: {error}. That file was left as it is") from error


def _with_import(written: str, in_force: list[str]) -> str:
    """`in_force` may come from a lower file, which this one's list will hide."""
    settings, name = YamlText(written), Kind.SECTION.value
    key = _as_typed("imports", settings)
    if key not in settings.values and not written.lstrip().startswith("{"):
        return set_line(written, key, f"[{', '.join([*in_force, name])}]")[0]
    listed = settings.values.get(key, "")
    if isinstance(listed, str) and listed not in NULLS:
        settings.put([key], f"{listed}, {name}")
    else:
        settings.append([key], [name] if isinstance(listed, list) else [*in_force, name])
    return settings.text


def _as_typed(key: str, settings: YamlText) -> str:
    return next((typed for typed in settings.values if typed.lower() == key), key)
