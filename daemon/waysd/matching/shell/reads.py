"""The files that a command only looks at."""

import os
import re

from waysd.matching.shell.folders import located, operands
from waysd.matching.shell.programs import commands_in

_SHOWING = frozenset({"cat", "head", "tail", "sed", "nl", "bat", "less"})
_LONE_READ = re.compile(
    r"(?:cat|head|tail|sed -n|grep)(?!.* -[a-zA-Z]*[rR])(?: [^|&;<>\n]*)?"
    r""" ["']?([^\s|&;<>*"']+)["']?"""
)
_MOST_FILES = 20


def lone_read(command: str, cwd: str) -> str:
    """The one file of a command that Claude Code takes for a read, if it is one."""
    found = _LONE_READ.fullmatch(command.strip()) if len(command) < 500 else None
    return os.path.normpath(os.path.join(cwd, found[1])) if found else ""


def files_shown(command: str, cwd: str, project: str) -> list[str]:
    """The disk tells a file from an option's value."""
    steps = (step for step in located(commands_in(command), cwd, project) if step.name in _SHOWING)
    named = (step.folder.resolve(word) for step in steps for word in operands(step.arguments))
    return list(filter(os.path.isfile, dict.fromkeys(named)))[:_MOST_FILES]
