"""Answers that hold for one hook call, in which many parts ask the same of the disk or the model.

Nothing outlasts the call, so an edit holds for the next one, and no text is left in memory.
"""

import threading
from collections.abc import Callable, Hashable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import wraps
from typing import Any, TypeVar, TypeVarTuple

_Arguments = TypeVarTuple("_Arguments")
_Answer = TypeVar("_Answer")


class _Call(threading.local):
    """Not a ContextVar: from Python 3.14, a thread that a call starts may inherit one for good."""

    answers: dict[Hashable, Any] | None = None


_call = _Call()
_beside = ThreadPoolExecutor(2, "beside")


@contextmanager
def one_call() -> Iterator[None]:
    _call.answers = {}
    try:
        yield
    finally:
        _call.answers = None


def once_a_call(ask: Callable[[*_Arguments], _Answer]) -> Callable[[*_Arguments], _Answer]:
    """Callers share the answer, and must not change it. Outside `one_call`, each asks anew."""

    @wraps(ask)
    def remembering(*arguments: *_Arguments) -> _Answer:
        if (answers := _call.answers) is None:
            return ask(*arguments)
        known: Any = answers.get(key := (remembering, arguments))
        # What was begun may still be queued behind other sessions' work.
        if key not in answers or (isinstance(known, Future) and known.cancel()):
            known = answers[key] = ask(*arguments)
        answer: _Answer = known.result() if isinstance(known, Future) else known
        return answer

    return remembering


def begin(ask: Callable[[*_Arguments], object], *arguments: *_Arguments) -> None:
    """Have another thread work out what this call will ask of a `once_a_call` function."""
    if (answers := _call.answers) is not None and (ask, arguments) not in answers:
        answers[ask, arguments] = _beside.submit(ask, *arguments)
