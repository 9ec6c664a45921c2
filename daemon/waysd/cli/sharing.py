"""One declaration of the options that a family of commands shares."""

import functools
from collections.abc import Callable
from inspect import Parameter, Signature, signature
from typing import Any

import typer

Command = Callable[..., int]


def sharing(read: Callable[..., object]) -> Callable[[Command], Callable[..., None]]:
    """Add the parameters of `read` to a command, which gets first what `read` makes of them.

    The command returns its exit code.
    """
    shared = signature(read).parameters

    def decorate(command: Command) -> Callable[..., None]:
        @functools.wraps(command)
        def run(**given: Any) -> None:
            common = read(**{name: given.pop(name) for name in shared})
            raise typer.Exit(command(common, **given))

        _, *own = signature(command).parameters.values()
        joined = [p.replace(kind=Parameter.KEYWORD_ONLY) for p in (*own, *shared.values())]
        run.__annotations__ = {p.name: p.annotation for p in joined}
        run.__dict__["__signature__"] = Signature(joined)  # which is what typer reads
        return run

    return decorate
