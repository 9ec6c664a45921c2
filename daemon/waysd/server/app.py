"""The routes. Whatever reads a file or runs the model does so off the event loop."""

import asyncio
import json
import os
import time
from collections.abc import AsyncIterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager

from fastapi import FastAPI, HTTPException, Request, Response
from pydantic import BaseModel, ValidationError
from starlette.types import ASGIApp, Receive, Scope, Send

from hookclient import __version__
from waysd.base.errors import MisuseError, UserError
from waysd.base.project import key_of
from waysd.engine.frame import Frame, Lane
from waysd.hosts.host import PayloadError
from waysd.learning.feedback import Feedback, take
from waysd.record.labels import Labels
from waysd.record.purge import PurgeSelection
from waysd.record.store import StoreError
from waysd.server import health, pages
from waysd.server.hook_route import THREADS, HookRoute, read_body
from waysd.server.service import Service
from waysd.workspace.ranking.answers import Answerer, target_of
from waysd.workspace.ranking.fresh import rank
from waysd.workspace.ranking.values import ROUTE, surroundings

_HOOK = "/v1/hook"
_MATCH_WAIT_SECONDS = 30
_PROOF_OF_LIFE_SECONDS = 2
_RANKING_FIELDS = ("way", "probability", "fired", "outcome", "trigger")


class MatchRequest(BaseModel):
    prompt: str
    project: str | None = None
    reply: str = ""  # the agent's last


def create_app(service: Service) -> ASGIApp:
    answerer = Answerer(service.library)

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(THREADS))
        yield
        service.close()

    app = FastAPI(title="waysd", version=__version__, lifespan=lifespan, openapi_url=None)

    hooks = HookRoute(service)
    app.add_route(_HOOK, hooks.serve, methods=["POST"])  # so that other methods get their 405

    def ranking(query: MatchRequest) -> Response:
        library, project = service.library, _project(query.project)
        workspace = library.workspace(project)
        workspace.wait_for_index(_MATCH_WAIT_SECONDS, even_if_slow=True)
        complete = workspace.is_indexed
        frame = Frame(Lane.PROMPT, query.prompt, context=query.reply)
        found = rank(workspace, frame, library.silence(project))
        rows = [
            row.signals
            | {name: getattr(row, name) for name in _RANKING_FIELDS}
            | {"root": workspace.corpus.ways[row.way].root.name}
            | ({"from_reply": True} if row.way in found.go_ahead.ways else {})
            for row in found.rows
        ]
        return _json(
            {
                "ranking": rows,
                "matcher": workspace.settings.matcher,
                "index_complete": complete,
                "surface": found.surface,
                "offer": found.go_ahead.offer or None,
                "tokens_embedded": found.tokens,
            }
        )

    @app.post("/v1/match")
    async def match(request: Request) -> Response:
        service.touch()
        try:  # parsed here so that `curl -d` works, whatever content type it sends
            query = MatchRequest.model_validate_json(await read_body(request))
        except PayloadError as error:
            raise HTTPException(413, str(error)) from None
        except ValidationError as error:
            found = error.errors(include_input=False, include_url=False, include_context=False)
            raise HTTPException(422, found) from None
        return await asyncio.to_thread(ranking, query)

    @app.get("/health")
    def get_health(project: str = "", alone: bool = False) -> Response:
        service.touch()
        service.follow_port_setting()
        report = health.report(service, _project(project), alone=alone)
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

    def scores(body: bytes) -> Response:
        try:
            question = json.loads(body)
            if question["surroundings"] != surroundings(target_of(question)):
                raise UserError("this daemon has another version, or reads other folders")
            return _json(answerer.answer(question))
        except UserError as error:
            raise HTTPException(409, ascii(str(error))) from None
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            raise HTTPException(422, f"not a question: {error!a}") from None

    @app.post(ROUTE)
    async def score(request: Request) -> Response:
        """Commands use the warm index through this. On any refusal, they do the work themselves."""
        service.touch()
        return await asyncio.to_thread(scores, await request.body())

    @app.post("/internal/feedback")
    async def feedback(request: Request) -> dict[str, object]:
        service.touch()
        try:
            given = Feedback.model_validate_json(await request.body())
        except ValidationError:
            raise HTTPException(422, "not feedback on a turn") from None
        library, labels, log = service.library, Labels(service.store), service.event_log
        try:
            return {"answer": await asyncio.to_thread(take, given, library, labels, log)}
        except (UserError, OSError) as error:
            return {"misuse" if isinstance(error, MisuseError) else "error": str(error)}

    @app.post("/internal/reset", status_code=204)
    def reset(session: str | None = None) -> None:
        try:
            service.hooks.sessions.reset(session)
        except StoreError as error:
            raise HTTPException(503, str(error)) from None

    @app.post("/internal/forget")
    def forget(selection: PurgeSelection) -> bool:
        return service.forget(selection)

    async def hooks_first(scope: Scope, receive: Receive, send: Send) -> None:
        """A hook's speed is felt, and it has no use for the middleware."""
        is_hook = (scope.get("method"), scope.get("path")) == ("POST", _HOOK)
        respond = await hooks.serve(Request(scope, receive)) if is_hook else app
        await respond(scope, receive, send)

    return hooks_first


def _project(path: str | None) -> str:
    if path and (not os.path.isabs(path) or "\0" in path):
        raise HTTPException(422, "`project` must be an absolute path")
    return key_of(path or "")


def _json(content: object, status: int = 200) -> Response:
    # Not orjson, which refuses the surrogates that stand for a file name's stray bytes.
    return Response(json.dumps(content), status, media_type="application/json")
