"""The route behind `hookclient feedback`."""

import asyncio

from fastapi import APIRouter, HTTPException, Request
from pydantic import ValidationError

from waysd.base.errors import MisuseError, UserError
from waysd.learning.feedback import Feedback, take
from waysd.record.labels import Labels
from waysd.server.service import Service


def feedback_router(service: Service) -> APIRouter:
    router = APIRouter()

    def answer(given: Feedback) -> dict[str, object]:
        labels = Labels(service.store)
        try:
            return {"answer": take(given, service.library, labels, service.event_log)}
        except (UserError, OSError) as error:
            return {"misuse" if isinstance(error, MisuseError) else "error": str(error)}

    @router.post("/internal/feedback")
    async def feedback(request: Request) -> dict[str, object]:
        service.touch()
        try:
            given = Feedback.model_validate_json(await request.body())
        except ValidationError:
            raise HTTPException(422, "not feedback on a turn") from None
        return await asyncio.to_thread(answer, given)

    return router
