"""The route behind `hookclient feedback`."""

from fastapi import APIRouter

from waysd.learning.feedback import Feedback, take
from waysd.learning.labels import Labels
from waysd.server.service import Service


def feedback_router(service: Service) -> APIRouter:
    router = APIRouter()

    @router.post("/internal/feedback")
    def feedback(given: Feedback) -> dict[str, object]:
        service.touch()
        return take(given, service.library, Labels(service.store), service.event_log)

    return router
