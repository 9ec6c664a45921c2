"""Answers that hold for one hook call, in which many parts ask the same of the disk or the model.

Nothing outlasts the call, so an edit holds for the next one, and no text is left in memory.
"""

from collections.abc import Callable, Hashable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from functools import wraps
from typing import Any, TypeVar, TypeVarTuple

_Arguments = TypeVarTuple("_Arguments")
_Answer = TypeVar("_Answer")
_answers: ContextVar[dict[Hashable, Any] | None] = ContextVar("answers", default=None)
_beside = ThreadPoolExecutor(2, "beside")


@contextmanager
def one_call() -> Iterator[None]:
    token = _answers.set({})
    try:
        yield
    finally:
        _answers.reset(token)


def once_a_call(ask: Callable[[*_Arguments], _Answer]) -> Callable[[*_Arguments], _Answer]:
    """Callers share the answer, and must not change it. Outside `one_call`, each asks anew."""

    @wraps(ask)
    def remembering(*arguments: *_Arguments) -> _Answer:
        if (answers := _answers.get()) is None:
            return ask(*arguments)
        if (key := (remembering, arguments)) not in answers:
            answers[key] = ask(*arguments)
        known = answers[key]
        answer: _Answer = known.result() if isinstance(known, Future) else known
        return answer

    return remembering


def begin(ask: Callable[[*_Arguments], object], *arguments: *_Arguments) -> None:
    """Have another thread work out what this call will ask of a `once_a_call` function."""
    if (answers := _answers.get()) is not None and (ask, arguments) not in answers:
        answers[ask, arguments] = _beside.submit(ask, *arguments)
