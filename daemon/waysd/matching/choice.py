"""The matcher that the settings ask for."""

from waysd.engine.settings import Settings
from waysd.matching.fused.matcher import FusedMatcher
from waysd.matching.fused.weights import shipped_weights
from waysd.matching.interface import Matcher
from waysd.matching.reference.matcher import ReferenceMatcher


def matcher_for(settings: Settings) -> Matcher:
    if settings.matcher == "reference":
        return ReferenceMatcher(settings.calibration, settings.admission, settings.body_rank)
    return FusedMatcher(shipped_weights())
