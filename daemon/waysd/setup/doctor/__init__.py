"""What `ways doctor` checks, and what each check gives."""

from dataclasses import dataclass
from typing import Literal

Level = Literal["ok", "warning", "error", "skipped"]


@dataclass(frozen=True, slots=True)
class CheckResult:
    check: str
    level: Level
    message: str
    remedy: str = ""  # every warning and error has one
