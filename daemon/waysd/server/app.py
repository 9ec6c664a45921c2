"""The routes. Whatever reads a file or runs the model does so off the event loop."""

import asyncio
import json
import logging
import os
import time
import traceback
from collections.abc import AsyncIterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from dataclasses import asdict

from fastapi import FastAPI, HTTPException, Request, Response
from pydantic import BaseModel, ValidationError
from starlette.background import BackgroundTask
from starlette.requests import ClientDisconnect

from hookclient import __version__, paths
from hookclient.hook import MAX_PAYLOAD_BYTES
from waysd.base.redaction import clean
from waysd.engine.frame import Frame, Lane
from waysd.hosts.claude.payload import PayloadError
from waysd.record.erasing.purge import PurgeSelection
from waysd.record.store import StoreError
from waysd.server import health, pages
from waysd.server.feedback import feedback_router
from waysd.server.scoring import scoring_router
from waysd.server.service import Service
from waysd.session.call import Answer, Caller, NeedsEnvironmentError, NeedsTimeError
from waysd.session.twins import Twins
from waysd.workspace.ranking.fresh import rank

_log = logging.getLogger(__name__)
# Enough that prompts waiting for an index leave threads free for tool calls.
_THREADS = 32
# A reply needs this long to reach the hook and be printed.
_HANDOVER_SECONDS = 0.03
_MATCH_WAIT_SECONDS = 30
_PROOF_OF_LIFE_SECONDS = 2


class MatchRequest(BaseModel):
    prompt: str
    project: str | None = None


def create_app(service: Service) -> FastAPI:
    # Calls that may wait on a script have threads of their own, and so cannot starve the others.
    script_pool = ThreadPoolExecutor(2 * _THREADS)
    twins = Twins()

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(_THREADS))
        yield
        service.close()

    app = FastAPI(title="waysd", version=__version__, lifespan=lifespan, openapi_url=None)

    async def settle(answer: Answer, delivered: bool) -> None:
        service.tally.settled(answer, delivered=delivered)
        await asyncio.to_thread(service.hooks.settle, answer, delivered=delivered)

    async def hook(request: Request) -> Response:
        """Always 200 or 204: the reply is what the hook prints, and a fault prints nothing."""
        started = time.monotonic()
        service.touch()
        try:
            body, caller = _split(request, await _body(request))
            if twins.is_second(body, from_plugin="x-ways-plugin" in request.headers):
                return Response(status_code=204)
            pool = script_pool if caller.environment else None
            loop = asyncio.get_running_loop()
            answer = await loop.run_in_executor(pool, service.hooks.answer, body, caller)
        except NeedsTimeError as need:
            return Response(status_code=428, headers={"X-Ways-Wait": str(need.seconds)})
        except NeedsEnvironmentError as need:
            return Response(status_code=428, headers={"X-Ways-Needs": str(need.seconds)})
        except Exception as error:
            cause = _cause(error)
            service.tally.ignored(cause)
            return Response(status_code=204, headers={"X-Ways-Ignored": cause})
        if answer is None:
            return Response(status_code=204)
        service.last_answered = time.monotonic()
        service.tally.timed(time.monotonic() - started)
        late = time.time() > caller.deadline - _HANDOVER_SECONDS
        if answer.body and (late or await request.is_disconnected()):
            await settle(answer, delivered=False)
            return Response(status_code=204)
        afterwards = BackgroundTask(settle, answer, delivered=True)
        if not answer.body:
            return Response(status_code=204, background=afterwards)
        return Response(answer.body, media_type="application/json", background=afterwards)

    # A plain route: the body is passed on unparsed, and this one's speed is felt.
    app.add_route("/v1/hook", hook, methods=["POST"])

    def ranking(query: MatchRequest) -> Response:
        library, project = service.library, _project(query.project)
        workspace = library.workspace(project)
        workspace.wait_for_index(_MATCH_WAIT_SECONDS, even_if_slow=True)
        complete = workspace.is_indexed
        found = rank(workspace, Frame(Lane.PROMPT, clean(query.prompt)), library.silence(project))
        rows = [asdict(row) for row in found.rows]
        return _json(
            {
                "ranking": [row.pop("signals") | row for row in rows],
                "matcher": workspace.settings.matcher,
                "index_complete": complete,
                "surface": found.surface,
                "tokens_embedded": found.tokens,
            }
        )

    @app.post("/v1/match")
    async def match(request: Request) -> Response:
        service.touch()
        try:  # parsed here so that `curl -d` works, whatever content type it sends
            query = MatchRequest.model_validate_json(await _body(request))
        except PayloadError as error:
            raise HTTPException(413, str(error)) from None
        except ValidationError as error:
            found = error.errors(include_input=False, include_url=False, include_context=False)
            raise HTTPException(422, found) from None
        return await asyncio.to_thread(ranking, query)

    @app.get("/health")
    def get_health(project: str = "") -> Response:
        service.touch()
        service.follow_port_setting()
        report = health.report(service, _project(project))
        return _json(report, health.http_status(report))

    @app.get("/metrics")
    def get_metrics() -> Response:
        service.stay = True  # a monitor would take an exit for a failure
        status, content_type, text = pages.metrics_page(service)
        return Response(text, status, media_type=content_type)

    @app.get("/internal/ping", status_code=204)
    async def ping() -> None:
        if time.monotonic() - service.last_answered < _PROOF_OF_LIFE_SECONDS:
            return  # it is only busy, and would otherwise queue behind the hooks and be replaced
        # Takes a thread and the shared ways' locks, so a daemon stuck behind either fails it.
        await asyncio.to_thread(service.library.workspace, "")

    @app.post("/internal/stay", status_code=204)
    async def stay() -> None:
        service.stay = True

    app.include_router(scoring_router(service))
    app.include_router(feedback_router(service))

    @app.post("/internal/reset", status_code=204)
    def reset(session: str | None = None) -> None:
        try:
            service.hooks.sessions.reset(session)
        except StoreError as error:
            raise HTTPException(503, str(error)) from None

    @app.post("/internal/forget")
    def forget(selection: PurgeSelection) -> bool:
        return service.forget(selection)

    return app


async def _body(request: Request) -> bytes:
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > MAX_PAYLOAD_BYTES:
            raise PayloadError(f"the payload is over {MAX_PAYLOAD_BYTES} bytes")
    return bytes(body)


def _split(request: Request, body: bytes) -> tuple[bytes, Caller]:
    """The payload, and what else the request says of its session."""

    def path(header: str) -> str:
        return request.headers.get(header, "").encode("latin-1").decode("utf-8", "replace")

    def number(header: str) -> float | None:
        try:
            value = float(request.headers.get(header, ""))
        except ValueError:
            return None
        return value if 1 <= value < 1 << 40 else None

    environment: dict[str, str] | None = None
    if size := int(number("x-environment-bytes") or 0):
        pairs = (os.fsdecode(pair).partition("=") for pair in body[:size].split(b"\0"))
        environment, body = {name: value for name, _, value in pairs if name}, body[size:]
    elif "x-environment-bytes" not in request.headers:  # not our hook, so it cannot be asked
        environment = {"HOME": paths.home(), "PATH": os.defpath}
    window, deadline = int(number("x-context-window") or 0), number("x-deadline") or float("inf")
    return body, Caller(
        path("x-project-dir"),
        path("x-claude-dir"),
        window or None,
        deadline,
        environment,
        can_wait="x-can-wait" in request.headers,
    )


def _project(path: str | None) -> str:
    if path and (not os.path.isabs(path) or "\0" in path):
        raise HTTPException(422, "`project` must be an absolute path")
    return os.path.normpath(path) if path else ""


def _cause(error: Exception) -> str:
    if isinstance(error, PayloadError):
        return str(error)
    if isinstance(error, ClientDisconnect):
        return "the hook had given up before its payload was read"
    # The message is left out, as it could quote the payload.
    stack = "".join(traceback.format_tb(error.__traceback__))
    _log.error("a hook call failed with %s:\n%s", type(error).__name__, stack)
    return f"internal error ({type(error).__name__}); see daemon.log"


def _json(content: object, status: int = 200) -> Response:
    # Not orjson, which refuses the surrogates that stand for a file name's stray bytes.
    return Response(json.dumps(content), status, media_type="application/json")
