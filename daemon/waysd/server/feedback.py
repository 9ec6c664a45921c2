"""The route behind `hookclient feedback`."""

import asyncio

from fastapi import APIRouter, HTTPException, Request
from pydantic import ValidationError

from waysd.base import delegation
from waysd.learning.feedback import Feedback, take
from waysd.record.labels import Labels
from waysd.server.service import Service


def feedback_router(service: Service) -> APIRouter:
    router = APIRouter()

    def answer(given: Feedback) -> dict[str, object]:
        labels = Labels(service.store)
        return delegation.wrap(lambda: take(given, service.library, labels, service.event_log))

    @router.post("/internal/feedback")
    async def feedback(request: Request) -> dict[str, object]:
        service.touch()
        try:
            given = Feedback.model_validate_json(await request.body())
        except ValidationError:
            raise HTTPException(422, "not feedback on a turn") from None
        return await asyncio.to_thread(answer, given)

    return router
