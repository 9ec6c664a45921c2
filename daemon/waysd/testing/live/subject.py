"""What is under test: the skills of a plugin, or some ways."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from waysd.base.errors import Problem
from waysd.hosts.claude.call import ClaudeCall
from waysd.hosts.claude.reply import Reply
from waysd.testing.runner import Runner


@dataclass(frozen=True, slots=True)
class Delivery:
    """The guidance that one session got."""

    names: tuple[str, ...] = ()  # the first skill that was invoked, or each way that was injected
    foreign: tuple[str, ...] = ()  # skills that were invoked and are not under test
    error: str = ""  # why the session says nothing about routing


class Subject(Protocol):
    noun: str  # skill or way
    title: str
    folder: Path  # where its matrix usually is
    files: Mapping[str, Path]  # of those that a prompt can bring, by name
    dormant: Mapping[str, Path]  # of the others
    settings: str  # of ours, in a form that is the same while they are
    problems: Sequence[Problem]  # that keep a file from being read as it was meant

    def resolve(self, name: str) -> str:
        """The name in its full form. Raises MisuseError if nothing could ever answer to it."""

    def serving(self, runner: Runner, only: str | None = None) -> AbstractContextManager[None]:
        """Make calls inside this. With `only`, that one's body is under test, not its triggers."""

    def with_guidance(self, call: ClaudeCall) -> ClaudeCall: ...

    def answer(self, reply: Reply) -> Delivery:
        """Of a call with guidance that did not fail."""
