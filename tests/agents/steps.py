"""What the scripted model does, in terms that are the same for every agent."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass


@dataclass
class Step:
    _: KW_ONLY
    # The share of the context window that is reported as used. Otherwise it grows a little.
    filled: float | None = None
    # Runs while the agent waits for this step.
    first: Callable[[], object] | None = None


@dataclass
class Say(Step):
    text: str = "Done."


@dataclass
class Shell(Step):
    command: str


@dataclass
class Read(Step):
    path: str


@dataclass
class Write(Step):
    path: str
    line: str = "new"


@dataclass
class Edit(Step):
    """Replaces one whole line."""

    path: str
    old: str = "old"
    new: str = "new"


@dataclass
class Patch(Step):
    """Several changes in one call, which only Codex has."""

    changes: list[Write | Edit]
