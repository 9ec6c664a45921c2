"""Patterns and assertions are JavaScript. They run in a process of their own, under limits."""

import contextlib
import importlib.util
import json
import re
import signal
import subprocess
import sys
import threading
from pathlib import Path

from waysd.base.errors import UserError

_FLAGS = re.compile(r"\(\?([imsxu]+)\)")
_STRING = r"""'(?:[^'\\\n]|\\.)*+'|"(?:[^"\\\n]|\\.)*+\""""
_REGEX = r"(?:^|[(,=!&|:?>])\s*+/(?:[^/\\\n]|\\.)++/"
# Every literal is matched, so that nothing inside one is taken for an `in`.
_LITERAL = re.compile(
    rf"{_REGEX}|(?P<text>{_STRING})"
    r"(?:\s++(?P<negated>not\s++)?in\s++(?P<name>[A-Za-z_$][\w$]*+)(?![.(\[]))?"
)
_PYTHON = re.compile(r"\b(?:or|and|not|in|True|False|None)\b|\.(?:lower|upper|strip)\(")
_PYTHON_HINT = (
    "assertions are JavaScript, plus len(x) and 'text' in output: "
    "write ||, &&, !, .toLowerCase() and .includes()"
)


class ScriptError(Exception):
    """The check has no answer: it is invalid, threw, or met a limit."""


def require_engine() -> None:
    if importlib.util.find_spec("quickjs") is None:
        raise UserError(
            "`text` and `code` graders need the `evals` extra. Install it with: "
            f"{sys.executable} -m pip install quickjs-ng, or with: "
            f"uv pip install --python {sys.executable} quickjs-ng"
        )


class Sandbox:
    def __init__(self, seconds: float = 1.0) -> None:
        """`seconds` is the CPU time for one check. At twice that, the kernel ends the process."""
        self._seconds = seconds
        self._lock = threading.RLock()
        self._worker: subprocess.Popen[bytes] | None = None

    def finds(self, pattern: str, output: str) -> bool:
        group = _FLAGS.match(pattern)
        flags = "".join(flag for flag in "ims" if group and flag in group[1])
        return self._ask(output=output, pattern=pattern[group.end() if group else 0 :], flags=flags)

    def holds(self, assertion: str, output: str) -> bool:
        expression = _LITERAL.sub(_as_substring_test, assertion.strip().rstrip(";"))
        try:
            return self._ask(output=output, expression=expression)
        except ScriptError as error:
            if _PYTHON.search(_LITERAL.sub("", expression)):
                raise ScriptError(f"{error} ({_PYTHON_HINT})") from error
            raise

    def close(self) -> None:
        with self._lock:
            if worker := self._worker:
                self._worker = None
                worker.kill()
                with contextlib.suppress(BrokenPipeError), worker:
                    pass

    def _ask(self, **request: str) -> bool:
        with self._lock:
            worker = self._worker = self._worker or self._start_worker()
            assert worker.stdin
            assert worker.stdout
            with contextlib.suppress(BrokenPipeError):
                worker.stdin.write(json.dumps(request).encode() + b"\n")
                worker.stdin.flush()
            if not (reply := worker.stdout.readline()):
                code = worker.wait()
                self.close()
                if -code in (signal.SIGPROF, signal.SIGALRM):
                    raise ScriptError(f"killed after {2 * self._seconds:g} s")
                raise ScriptError(f"the sandbox ended with status {code}")
        result = json.loads(reply)
        if not isinstance(result, bool):
            raise ScriptError(result or "out of memory")
        return result

    def _start_worker(self) -> subprocess.Popen[bytes]:
        script = Path(__file__).with_name("sandbox_worker.py")
        return subprocess.Popen(
            [sys.executable, "-P", str(script), str(self._seconds)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            start_new_session=True,  # Ctrl-C must not turn into a failed grader
        )


def _as_substring_test(literal: re.Match[str]) -> str:
    if not literal["name"]:
        return literal[0]
    return f"{'!' if literal['negated'] else ''}__has({literal['name']}, {literal['text']})"
