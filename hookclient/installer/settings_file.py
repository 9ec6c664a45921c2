"""A settings file of Claude Code's, in which we are a guest."""

import json
import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hookclient.errors import UserError
from hookclient.installer.entries import Json, shape_error


@dataclass(frozen=True)
class SettingsFile:
    path: Path
    text: str | None  # None: there is no such file
    content: Json

    @classmethod
    def read(cls, path: Path) -> "SettingsFile":
        try:
            text = path.read_bytes().decode()
            bare = text.removeprefix("\ufeff").strip() and text.removeprefix("\ufeff")
            content = json.loads(bare or "{}", object_pairs_hook=_refuse_repeats)
            if complaint := shape_error(content):
                raise ValueError(complaint)
        except FileNotFoundError:
            return cls(path, None, {})
        except (ValueError, RecursionError) as error:
            raise UserError(f"{path} was left as it is, as it cannot be read: {error}") from error
        return cls(path, text, content)

    def text_for(self, content: Json) -> str:
        """In the file's own indentation and line ends."""
        if self.text is not None and content == self.content:
            return self.text
        old = self.text or ""
        indent = re.search(r'^([ \t]+)"', old, re.MULTILINE)
        text = json.dumps(content, indent=indent[1] if indent else 2, ensure_ascii=False) + "\n"
        # Half a surrogate pair goes back to being the escape that it was.
        text = text.encode("utf-8", "backslashreplace").decode()
        return text.replace("\n", "\r\n") if "\r\n" in old else text


def _refuse_repeats(pairs: list[tuple[str, Any]]) -> Json:
    """Writing the file back would drop all but the last."""
    for key, count in Counter(key for key, _ in pairs).items():
        if count > 1:
            raise ValueError(f"the key `{key}` appears twice in one object")
    return dict(pairs)
