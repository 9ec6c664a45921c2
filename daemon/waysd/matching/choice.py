"""The matcher that the settings ask for."""

from waysd.matching.interface import Matcher
from waysd.matching.reference.matcher import ReferenceMatcher
from waysd.settings import Settings


def matcher_for(settings: Settings) -> Matcher:
    return ReferenceMatcher(settings.calibration, settings.admission, settings.body_rank)
