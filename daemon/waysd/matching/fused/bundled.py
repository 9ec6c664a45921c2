"""What was trained along with the encoder."""

from waysd.matching.embedding.embedder import Vectors


def go_ahead(vector: Vectors) -> float:
    """The chance that a short prompt sets off what the last reply offered."""
    return 0.0
