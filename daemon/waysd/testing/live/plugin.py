"""The skills of a Claude Code plugin, as the subject of a live run."""

import contextlib
import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from waysd.base.errors import FormatError, MisuseError, Problem
from waysd.base.rows import SuiteError, read_text
from waysd.corpus import frontmatter
from waysd.corpus.fields import Fields
from waysd.hosts.claude.call import ClaudeCall
from waysd.hosts.claude.reply import Reply
from waysd.testing.live.subject import Delivery
from waysd.testing.runner import Runner


class Plugin:
    noun = "skill"
    settings = ""
    problems: Sequence[Problem] = ()  # Claude Code is the judge of a skill

    def __init__(self, folder: Path, name: str | None = None) -> None:
        self.folder = Path(os.path.abspath(folder))
        path = self.folder / ".claude-plugin/plugin.json"
        manifest = _manifest(path)
        declared = manifest.get("name")
        if name and declared and name != declared:
            raise MisuseError(f"{path} names the plugin `{declared}`, not `{name}`")
        self.name = str(name or declared or self.folder.name)
        self.title = f"the plugin {self.name}"
        listed = manifest.get("skills")
        places = ["skills", *(listed if isinstance(listed, list) else filter(None, [listed]))]
        skills = {
            found.parent.name: Path(os.path.abspath(found))
            for place in places
            for pattern in ("*/SKILL.md", "SKILL.md")
            for found in sorted((self.folder / str(place)).glob(pattern))
        }
        self.dormant: Mapping[str, Path] = {
            n: f for n, f in skills.items() if _only_people_invoke(f)
        }
        self.files: Mapping[str, Path] = {n: f for n, f in skills.items() if n not in self.dormant}

    def resolve(self, name: str) -> str:
        """Any name may be right: Claude invokes a plugin's commands with the Skill tool too."""
        return name.removeprefix(f"{self.name}:")

    def serving(self, runner: Runner, only: str | None = None) -> contextlib.nullcontext[None]:
        return contextlib.nullcontext()

    def with_guidance(self, call: ClaudeCall) -> ClaudeCall:
        return replace(call, skills=True, hooks={}, plugin_dir=str(self.folder))

    def answer(self, reply: Reply) -> Delivery:
        offered, prefix = reply.offered_skills or (), f"{self.name}:"
        for skill in reply.skills:
            # Claude Code also launches a skill by its bare name, if no other has that name.
            meant = [name for name in offered if name.rpartition(":")[2] == skill]
            if skill.startswith(prefix) or meant == [prefix + skill]:
                return Delivery((self.resolve(skill),))
        is_loaded = self.name in reply.plugins or any(name.startswith(prefix) for name in offered)
        if offered and not is_loaded:
            return Delivery(error=f"Claude Code did not load the plugin `{self.name}`")
        return Delivery(foreign=reply.skills)


def _only_people_invoke(skill: Path) -> bool:
    with contextlib.suppress(FormatError, SuiteError):
        if document := frontmatter.split(read_text(skill)):
            fields = Fields(document.entries, str(skill), lenient=True)
            return fields.flag("disable-model-invocation")
    return False


def _manifest(path: Path) -> dict[str, object]:
    """Claude Code loads a plugin that has none, under its folder's name."""
    if not path.exists():
        return {}
    try:
        manifest = json.loads(read_text(path))
    except json.JSONDecodeError as error:
        raise MisuseError(f"{path}:{error.lineno}: not valid JSON: {error.msg}") from None
    if not isinstance(manifest, dict):
        raise MisuseError(f"{path}:1: not a JSON object")
    return manifest
