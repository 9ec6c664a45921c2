"""Run scripts side by side, under one time limit."""

import contextlib
import os
import signal
import subprocess
import threading
import time
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import IO

_MAX_OUTPUT_BYTES = 64 * 1024  # several times what could be shown
_MAX_AT_ONCE = 64
_DRAIN_SECONDS = 0.05


@dataclass(frozen=True, slots=True)
class Script:
    arguments: Sequence[str]
    environment: Mapping[str, str]
    cwd: str
    stdin: bytes = b""


@dataclass(frozen=True, slots=True)
class ScriptResult:
    succeeded: bool
    timed_out: bool = False
    output: str = ""


def run_all(scripts: Sequence[Script], seconds: float) -> list[ScriptResult]:
    deadline = time.monotonic() + seconds
    with ThreadPoolExecutor(_MAX_AT_ONCE) as pool:
        return list(pool.map(lambda script: _run(script, deadline), scripts))


def _run(script: Script, deadline: float) -> ScriptResult:
    try:
        process = subprocess.Popen(
            script.arguments,
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            cwd=script.cwd,
            env=script.environment,
            start_new_session=True,
            umask=0o022,  # the daemon's own is stricter than a script expects
        )
    except (OSError, ValueError):
        return ScriptResult(False)
    output = bytearray()
    # Threads, so that the end of the script counts and not that of a child that holds its pipes.
    reader = threading.Thread(target=_collect, args=(process.stdout, output), daemon=True)
    reader.start()
    threading.Thread(target=_feed, args=(process.stdin, script.stdin), daemon=True).start()
    try:
        status = process.wait(max(deadline - time.monotonic(), 0))
    except subprocess.TimeoutExpired:
        # macOS refuses to signal a group of which only zombies remain.
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()
        return ScriptResult(False, timed_out=True)
    reader.join(_DRAIN_SECONDS)
    return ScriptResult(status == 0, output=bytes(output).decode("utf-8", "replace").strip())


def _collect(pipe: IO[bytes], output: bytearray) -> None:
    with pipe:
        while chunk := pipe.read(65536):
            output += chunk[: _MAX_OUTPUT_BYTES - len(output)]


def _feed(pipe: IO[bytes], content: bytes) -> None:
    left = memoryview(content)
    with contextlib.suppress(BrokenPipeError), pipe:
        while left:
            left = left[pipe.write(left) :]
