"""Claude Code as a child process."""

import contextlib
import os
import shutil
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Mapping
from dataclasses import replace
from typing import IO

from waysd.base.errors import UserError
from waysd.hosts.claude.call import ClaudeCall, session_environment
from waysd.hosts.claude.reply import Failure, Reply, is_locked_out, read_reply

_LOOK_SECONDS = 0.5
_TAIL_BYTES = 8192


class ClaudeMissing(UserError):
    pass


def find_claude(named: str | None = None) -> str:
    """The absolute path of the program that is named here or in WAYS_CLAUDE, else of `claude`."""
    name = named or os.environ.get("WAYS_CLAUDE") or "claude"
    if found := shutil.which(os.path.expanduser(name)):
        return os.path.abspath(found)
    raise ClaudeMissing(
        f"`{name}` was not found, or cannot be run: install Claude Code, "
        "or give its path with --claude or WAYS_CLAUDE"
    )


class Client:
    """Makes calls from any number of threads. It prints nothing, and a failure is a reply."""

    def __init__(self, program: str, environment: Mapping[str, str] | None = None) -> None:
        self._program = program
        self._environment = session_environment(os.environ if environment is None else environment)
        self._children: set[subprocess.Popen[bytes]] = set()
        self._killed = False

    def ask(self, call: ClaudeCall) -> Reply:
        began = time.monotonic()
        with contextlib.ExitStack() as stack:
            cwd = call.cwd or stack.enter_context(empty_folder())
            # Files, not pipes: a process that a hook leaves behind could hold a pipe open.
            stdin, stdout, stderr = (stack.enter_context(_unnamed_file()) for _ in "012")
            stdin.write(call.prompt.encode("utf-8", "replace") if call.on_stdin else b"")
            stdin.seek(0)
            try:
                child = subprocess.Popen(
                    [self._program, *call.arguments()],
                    stdin=stdin,
                    stdout=stdout,
                    stderr=stderr,
                    cwd=cwd,
                    env=self._environment,
                    start_new_session=True,
                )
            except (OSError, ValueError) as error:
                missing = getattr(error, "filename", None) == self._program and isinstance(
                    error, FileNotFoundError | PermissionError
                )
                failure = Failure.MISSING if missing else Failure.ERROR
                return Reply(failure, f"claude could not be started: {error}")
            status = self._wait(child, stdout, began + call.timeout)
            stdout.seek(0)
            stderr.seek(0)
            complaints = stderr.read().decode("utf-8", "replace")
            reply = read_reply(stdout.read(), status, complaints, text_will_do=call.text_will_do)
        reply = replace(reply, seconds=time.monotonic() - began)
        if status == -signal.SIGKILL and self._killed:
            return reply.failed(Failure.INTERRUPTED, "the run was interrupted")
        timed_out = status == -signal.SIGKILL and reply.seconds >= call.timeout
        if timed_out and reply.failure is not Failure.SIGNED_OUT:
            return reply.failed(Failure.TIMEOUT, f"no result within {call.timeout:g} s")
        return reply

    def kill(self) -> None:
        """End the calls in flight, and any later one. It takes no lock: signal handlers call it."""
        self._killed = True
        for child in list(self._children):
            _kill_group(child)

    def _wait(self, child: "subprocess.Popen[bytes]", stdout: IO[bytes], deadline: float) -> int:
        self._children.add(child)
        ended = threading.Event()
        watcher = threading.Thread(target=_end_when_hopeless, args=(child, stdout, deadline, ended))
        watcher.start()
        try:
            if not self._killed:
                child.wait()
        finally:
            ended.set()
            _kill_group(child)
            self._children.discard(child)
            watcher.join()
        return child.wait()


def _end_when_hopeless(
    child: "subprocess.Popen[bytes]", stdout: IO[bytes], deadline: float, ended: threading.Event
) -> None:
    """At the deadline, or once its key is refused: Claude Code would retry that for minutes."""
    while not ended.wait(min(_LOOK_SECONDS, deadline - time.monotonic())):
        start = max(0, os.fstat(stdout.fileno()).st_size - _TAIL_BYTES)
        tail = os.pread(stdout.fileno(), _TAIL_BYTES, start)  # the child shares the file's offset
        if time.monotonic() >= deadline or is_locked_out(tail):
            _kill_group(child)
            return


def empty_folder() -> "tempfile.TemporaryDirectory[str]":
    """Where no project's instructions, settings or ways can reach a session."""
    return tempfile.TemporaryDirectory(prefix="ways-live-", ignore_cleanup_errors=True)


def _unnamed_file() -> IO[bytes]:
    """In memory where that is possible: the user may have asked that no prompt reach the disk."""
    if hasattr(os, "memfd_create"):
        return open(os.memfd_create("claude"), "w+b")
    return tempfile.TemporaryFile()


def _kill_group(child: "subprocess.Popen[bytes]") -> None:
    if child.returncode is None:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(child.pid, signal.SIGKILL)
