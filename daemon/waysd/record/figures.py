"""What a refit is measured by, and what became of it. Nothing heavy is imported here."""

from dataclasses import dataclass, field


@dataclass(frozen=True, slots=True)
class Figures:
    """Counts of (prompt, way) pairs that have a label."""

    must: int = 0
    found: int = 0  # of those, fired
    harmless: int = 0  # fired, and labelled `ok`
    wrong: int = 0

    @property
    def precision(self) -> float | None:
        fires = self.found + self.harmless + self.wrong
        return (self.found + self.harmless) / fires if fires else None

    @property
    def recall(self) -> float | None:
        return self.found / self.must if self.must else None

    @property
    def f1(self) -> float:
        precision, recall = self.precision, self.recall
        return 2 * precision * recall / (precision + recall) if precision and recall else 0.0


@dataclass(frozen=True, slots=True)
class Passes:
    """Prompts on which the right way, or none, fires."""

    total: int = 0
    passed: int = 0
    strays: int = 0  # fires of ways that are no kin of the right one


@dataclass(frozen=True, slots=True)
class Standing:
    held_back: Figures = Figures()
    golden: Passes = Passes()
    descriptions: Passes = Passes()  # which stand in for the golden prompts that ways lack


@dataclass(frozen=True, slots=True)
class RootTrial:
    """One root's part in a refit."""

    root: str
    prompts: int = 0
    before: Standing = Standing()
    after: Standing = Standing()
    refusal: str = ""  # empty: adopted
    is_harmful: bool = False  # worse by more than chance, so more labels are unlikely to mend it
    weakened: dict[str, float] = field(default_factory=dict)  # way to its strength
