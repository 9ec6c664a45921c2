"""What a matcher must do. It gives scores; the fire rule is the engine's."""

from collections.abc import Collection, Hashable, Mapping, Sequence
from typing import Protocol

from waysd.base.errors import Fault
from waysd.engine.frame import Frame
from waysd.engine.scores import Score, Scores
from waysd.engine.way import Way
from waysd.matching.embedding.embedder import Embedder, Vectors


class Index(Protocol):
    """An immutable view of some ways, safe to use from several threads."""

    @property
    def fault(self) -> Fault | None:
        """Why it cannot score, if so."""

    @property
    def summary(self) -> Mapping[str, object]:
        """What health shows of it."""

    def score(self, frame: Frame, eligible: Collection[str], keywords: Collection[str]) -> Scores:
        """Score the eligible ways. `keywords` are those whose `pattern` matched."""


class Matcher(Hashable, Protocol):
    """Equal matchers build equal indexes, which projects then share."""

    def stages(self, ways: Sequence[Way]) -> list[list[str]]:
        """The texts to embed, most useful first. An index is built after each stage."""

    def build(
        self, ways: Sequence[Way], vectors: Mapping[str, Vectors], embedder: Embedder
    ) -> Index | None:
        """`vectors` holds each way's alias and perhaps little else. None if that is too little."""

    def stand_in(self, way: Way, frame: Frame) -> Score | None:
        """What the keyword floor is held against while a way cannot be scored. None: no floor."""
