"""What those who write the record and those who read it must agree on."""

import os
import time
from pathlib import Path

from hookclient.recovery import TIME_FORMAT
from waysd.base.project import in_main_checkout

EVENT_VERSION = "1"
DEFAULT_HOST = "claude"  # of a frame or an event that names none
MAIN_AGENT = "main"
UNDONE = "undone"  # the verdict of feedback that takes back what was said before
# With the id of an Agent call, this stands for the subagent that the call will start.
DISPATCH_PREFIX = "dispatch-"
# A session named so is a probe by `ways doctor`: it is answered, and never recorded.
PROBE_PREFIX = "doctor-probe-"
TRIAL_PREFIX = "send-"  # a session named so is one prompt of `ways send`


def timestamp(seconds: float | None = None) -> str:
    """By default, of now. They sort as text."""
    return time.strftime(TIME_FORMAT, time.gmtime(None if seconds is None else max(seconds, 0)))


def real_path(project: str) -> Path:
    return Path(os.path.realpath(project.replace("\0", "")))


def is_within(project: str, folder: str) -> bool:
    """Whether a recorded project, which may be empty, is in that folder or a worktree of it."""
    if not project:
        return False
    real, top = real_path(project), real_path(folder)
    return real.is_relative_to(top) or Path(in_main_checkout(str(real))).is_relative_to(top)
