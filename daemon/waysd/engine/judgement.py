"""What the relevance gate said of a way."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Judgement:
    """All that is needed to decide again without the judge."""

    p_yes: float
    threshold: float
    enforced: bool = True  # False in shadow mode

    @property
    def passes(self) -> bool:
        return self.p_yes >= self.threshold

    @property
    def blocks(self) -> bool:
        return self.enforced and not self.passes

    @property
    def verdict(self) -> str:
        return "pass" if self.passes else "block" if self.enforced else "would_block"
