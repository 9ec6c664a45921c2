"""A host's file of settings or hooks, in which we are a guest."""

import json
import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from waysd.base import json_edit, text
from waysd.base.errors import UserError
from waysd.hosts.claude import entries
from waysd.hosts.claude.entries import Json
from waysd.setup import handlers
from waysd.setup.hook_files import CLAUDE, HookFile


@dataclass(frozen=True)
class SettingsFile:
    path: Path
    saved: bytes | None  # None: there is no such file
    content: Json

    @classmethod
    def read(cls, path: Path, host: HookFile = CLAUDE) -> "SettingsFile":
        try:
            saved = path.read_bytes()
            source = json_edit.uncommented(_source(saved)) if host.allows_comments else None
            content = json.loads(source or _source(saved), object_pairs_hook=_refuse_repeats)
            _check_shape(content, host)
        except FileNotFoundError:
            return cls(path, None, {})
        except (ValueError, RecursionError) as error:
            cause = _named(error, host)
            raise UserError(f"{path} was left as it is, as it cannot be read: {cause}") from cause
        return cls(path, saved, content)

    def saved_with(self, content: Json) -> bytes:
        """Whatever `content` leaves as it was keeps its bytes."""
        if self.saved is not None and content == self.content:
            return self.saved
        new = json_edit.rewritten(_source(self.saved), content)
        try:
            return text.edited(self.saved, new) if self.saved else new.encode()
        except ValueError as error:
            raise UserError(f"{self.path} was left as it is: {error}") from error


def holds_ours(path: Path, host: HookFile) -> bool:
    """Even if the file does not parse."""
    try:
        return bool(handlers.take_out(SettingsFile.read(path, host).content, entries.is_ours)[1])
    except UserError:
        return entries.is_ours(text.decode(path.read_bytes()))
    except OSError:
        return False


def _source(saved: bytes | None) -> str:
    decoded = text.decode(saved) if saved else ""
    return decoded if decoded.strip() else "{}\n"


def _named(error: Exception, host: HookFile) -> Exception:
    """The two usual slips, of which the parser says only what it expected."""
    if isinstance(error, json.JSONDecodeError):
        if error.doc.startswith(("//", "/*"), error.pos) and not host.allows_comments:
            return ValueError(
                f"line {error.lineno} has a comment, which {host.title} does not take"
            )
        if re.search(r",\s*[]}]\Z", error.doc[: error.pos + 1]):
            return ValueError(f"the bracket on line {error.lineno} comes after a comma")
    return error


def _refuse_repeats(pairs: list[tuple[str, Any]]) -> Json:
    """Which of them counts is not ours to guess."""
    for key, count in Counter(key for key, _ in pairs).items():
        if count > 1:
            raise ValueError(f"the key `{key}` appears twice in one object")
    return dict(pairs)


def _check_shape(content: object, host: HookFile) -> None:
    if not isinstance(content, dict):
        raise ValueError("it is not a JSON object")
    if not isinstance(hooks := content.get("hooks", {}), dict):
        raise ValueError("`hooks` is not an object")
    for event, groups in hooks.items():
        if not isinstance(groups, list) and event not in host.switches:
            raise ValueError(f"`hooks.{event}` is not a list")
    for key, value in host.preamble.items():
        if content.get(key, value) != value:
            raise ValueError(f"its `{key}` is not the number {value}")
