from dataclasses import dataclass, field


@dataclass(frozen=True, slots=True)
class Reason:
    cause: str  # a name for programs
    explanation: str
    remedy: str = ""  # {way} stands for the id
    figures: dict[str, object] = field(default_factory=dict)
    turn: int | None = None  # None: it holds of the way, at any turn
    moment: str = ""  # what was typed or run
