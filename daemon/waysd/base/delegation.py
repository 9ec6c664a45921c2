"""Having the engine answer a question in a process of its own, so that we never import it."""

import dataclasses
import json
import subprocess
import sys
from collections.abc import Callable
from typing import Any

from waysd.base.errors import MisuseError, UserError


def ask(module: str, **question: object) -> Any:
    # -P: a file of the user's project must not be imported in place of one of ours.
    command = [sys.executable, "-P", "-X", "utf8", "-m", module]
    done = subprocess.run(command, input=json.dumps(question).encode(), stdout=subprocess.PIPE)
    if done.returncode:
        raise UserError(f"{module} failed with exit code {done.returncode}")
    return unwrap(done.stdout)


def unwrap(wrapped: bytes) -> Any:
    reply = json.loads(wrapped)
    if "misuse" in reply:
        raise MisuseError(reply["misuse"])
    if "error" in reply:
        raise UserError(reply["error"])
    return reply["answer"]


def answer(respond: Callable[..., object]) -> None:
    """The other end of `ask`."""
    try:
        reply = wrap(lambda: respond(**json.load(sys.stdin)))
    except KeyboardInterrupt:
        sys.exit(130)
    sys.stdout.write(json.dumps(reply, default=_fields))


def wrap(respond: Callable[[], object]) -> dict[str, object]:
    try:
        return {"answer": respond()}
    except MisuseError as error:
        return {"misuse": str(error)}
    except (UserError, OSError) as error:
        return {"error": str(error)}


def _fields(value: Any) -> dict[str, object]:
    return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
