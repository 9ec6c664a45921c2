"""The route through which commands use the warm index."""

import asyncio
import json

from fastapi import APIRouter, HTTPException, Request, Response

from waysd.base.errors import UserError
from waysd.server.service import Service
from waysd.workspace.ranking.answers import Answerer, target_of
from waysd.workspace.ranking.values import ROUTE, surroundings


def scoring_router(service: Service) -> APIRouter:
    router, answerer = APIRouter(), Answerer(service.library)

    def answer(body: bytes) -> Response:
        """On any refusal, the command does the work itself."""
        try:
            request = json.loads(body)
            if request["surroundings"] != surroundings(target_of(request)):
                raise UserError("this daemon has another version, or reads other folders")
            return Response(json.dumps(answerer.answer(request)), media_type="application/json")
        except UserError as error:
            raise HTTPException(409, ascii(str(error))) from None
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            raise HTTPException(422, f"not a question: {error!a}") from None

    @router.post(ROUTE)
    async def score(request: Request) -> Response:
        service.touch()
        return await asyncio.to_thread(answer, await request.body())

    return router
