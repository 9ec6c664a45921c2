"""The route that hooks call: who is calling, and whether the reply can still be delivered."""

import asyncio
import logging
import os
import threading
import time
import traceback
from collections.abc import Callable, Hashable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from weakref import WeakValueDictionary

from fastapi import Request, Response
from starlette.background import BackgroundTask
from starlette.requests import ClientDisconnect

from hookclient import paths
from hookclient.hook import MAX_PAYLOAD_BYTES
from waysd.base.once import one_call
from waysd.corpus.reader import patience
from waysd.hosts.host import PayloadError, Signs
from waysd.hosts.jsonl import json_object
from waysd.hosts.known import UnknownCallerError, recognise
from waysd.record.formats import PROBE_PREFIX
from waysd.server.service import Service
from waysd.session.call import Answer, Caller, NeedsEnvironmentError, NeedsTimeError
from waysd.workspace.recent import Recent

_log = logging.getLogger(__name__)
_Headers = dict[str, str]
_VARIABLE = "x-variable-"
# Enough that prompts waiting for an index leave threads free for tool calls.
_THREADS_OF_A_PROJECT = 32
THREADS = 8 * _THREADS_OF_A_PROJECT  # each is started only when all others are busy
# Of a hook's time, what it may spend waiting for a project's files. The rest serves other ways.
_SHARE_FOR_READING = 0.6
# A reply needs this long to reach the hook and be printed.
_HANDOVER_SECONDS = 0.03
# Longer than any hook waits, so that a twin cannot come after it.
_TWIN_SECONDS = 15.0
_TWINS_REMEMBERED = 1024


class Twins:
    """An event may run a plugin's hook, a project's and the user's. One is answered."""

    def __init__(self) -> None:
        self._first: Recent[int, tuple[Hashable, float]] = Recent(_TWINS_REMEMBERED)

    def is_second(self, event: Hashable, side: Hashable) -> bool:
        """The side that sent an event first may send it again: a call can take several rounds."""
        now = time.monotonic()

        def claim(first: tuple[Hashable, float] | None) -> tuple[Hashable, float]:
            is_taken = first and first[0] != side and now - first[1] < _TWIN_SECONDS
            return first if first and is_taken else (side, now)

        return self._first.refresh(hash(event), claim)[0] != side


class HookRoute:
    def __init__(self, service: Service) -> None:
        self._service, self._twins = service, Twins()
        # Calls that may wait on a script have threads of their own, and so cannot starve others.
        self._script_pool = ThreadPoolExecutor(THREADS)
        self._turns: WeakValueDictionary[tuple[str, bool], asyncio.Semaphore] = (
            WeakValueDictionary()
        )

    async def serve(self, request: Request) -> Response:
        """Always 200 or 204: the reply is what the hook prints, and a fault prints nothing."""
        started = time.monotonic()
        self._service.touch()
        headers = dict(reversed(request.headers.items()))  # the first of a name counts
        try:
            body, caller = _split(headers, await read_body(request))
            answer = await self._in_turn(partial(self._answer, headers, body, caller), caller)
        except NeedsTimeError as need:
            return Response(status_code=428, headers={"X-Ways-Wait": str(need.seconds)})
        except NeedsEnvironmentError as need:
            return Response(status_code=428, headers={"X-Ways-Needs": str(need.seconds)})
        except Exception as error:
            cause = _cause(error)
            self._service.tally.ignore(cause, is_stranger=isinstance(error, UnknownCallerError))
            return Response(status_code=204, headers={"X-Ways-Ignored": cause})
        if answer is None:
            return Response(status_code=204)
        self._service.last_answered = time.monotonic()
        self._service.tally.timed(time.monotonic() - started)
        late = time.time() > caller.deadline - _HANDOVER_SECONDS
        if answer.body and (late or await request.is_disconnected()):
            await self._settle(answer, delivered=False)
            return Response(status_code=204)
        afterwards = BackgroundTask(self._settle, answer, delivered=True)
        if not answer.body:
            return Response(status_code=204, background=afterwards)
        return Response(answer.body, media_type="application/json", background=afterwards)

    async def _in_turn(self, answer: Callable[[], Answer | None], caller: Caller) -> Answer | None:
        """A slow project's calls queue here, where they hold no thread."""
        now, runs_scripts = time.time(), bool(caller.environment)
        give_up = now + (caller.deadline - now) * _SHARE_FOR_READING

        def work() -> Answer | None:
            token = patience.set(give_up if give_up - now < threading.TIMEOUT_MAX else None)
            try:
                with one_call():
                    return answer()
            finally:
                patience.reset(token)

        turns = asyncio.Semaphore(_THREADS_OF_A_PROJECT * (2 if runs_scripts else 1))
        async with (turns := self._turns.setdefault((caller.project, runs_scripts), turns)):
            pool = self._script_pool if runs_scripts else None
            return await asyncio.get_running_loop().run_in_executor(pool, work)

    def _answer(self, headers: _Headers, body: bytes, caller: Caller) -> Answer | None:
        payload, signs = json_object(body), _signs(headers)
        host = recognise(payload, signs)
        identity = host.identity(payload, signs)
        side = headers.get("x-hook-process") if identity else "x-ways-plugin" in headers
        if self._twins.is_second(identity or body.rstrip(), side):
            return None
        event = host.parse(payload, signs)
        if not event.session.startswith(PROBE_PREFIX):
            self._service.tally.heard[host.name] = time.time()
        return self._service.hooks.answer(host, event, body, caller)

    async def _settle(self, answer: Answer, delivered: bool) -> None:
        self._service.tally.settled(answer, delivered=delivered)
        await asyncio.to_thread(self._service.hooks.settle, answer, delivered=delivered)


async def read_body(request: Request) -> bytes:
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > MAX_PAYLOAD_BYTES:
            raise PayloadError(f"the payload is over {MAX_PAYLOAD_BYTES} bytes")
    return bytes(body)


def _signs(headers: _Headers) -> Signs:
    variables = {
        name.removeprefix(_VARIABLE).upper(): value.encode("latin-1").decode("utf-8", "replace")
        for name, value in headers.items()
        if name.startswith(_VARIABLE)
    }
    return Signs(headers.get("x-ways-host", ""), headers.get("x-ways-event", ""), variables)


def _split(headers: _Headers, body: bytes) -> tuple[bytes, Caller]:
    """The payload, and what else the request says of its session."""

    def path(header: str) -> str:
        return headers.get(header, "").encode("latin-1").decode("utf-8", "replace")

    def number(header: str, least: float = 1) -> float | None:
        try:
            value = float(headers.get(header, ""))
        except ValueError:
            return None
        return value if least <= value < 1 << 40 else None

    environment: dict[str, str] | None = None
    if size := int(number("x-environment-bytes") or 0):
        pairs = (os.fsdecode(pair).partition("=") for pair in body[:size].split(b"\0"))
        environment, body = {name: value for name, _, value in pairs if name}, body[size:]
    elif "x-environment-bytes" not in headers:  # not our hook, so it cannot be asked
        environment = {"HOME": paths.home(), "PATH": os.defpath}
    window, deadline = int(number("x-context-window") or 0), number("x-deadline") or float("inf")
    if left := number("x-seconds-left", 0):  # from front.pl, whose clock has whole seconds only
        deadline = min(deadline, time.time() + left)
    return body, Caller(
        path("x-project-dir"),
        path("x-claude-dir"),
        window or None,
        deadline,
        environment,
        can_wait="x-can-wait" in headers,
        has_teams="x-agent-teams" in headers,
    )


def _cause(error: Exception) -> str:
    if isinstance(error, PayloadError):
        return str(error)
    if isinstance(error, ClientDisconnect):
        return "the hook had given up before its payload was read"
    # The message is left out, as it could quote the payload.
    stack = "".join(traceback.format_tb(error.__traceback__))
    _log.error("a hook call failed with %s:\n%s", type(error).__name__, stack)
    return f"internal error ({type(error).__name__}); see daemon.log"
