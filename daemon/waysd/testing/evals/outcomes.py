"""What a run found: grades, trials, tasks and their rates."""

from collections.abc import Iterable
from dataclasses import dataclass
from statistics import fmean

from waysd.testing.evals.self_report import SelfReport, UnclearPoint

RUNNER_ERROR = "[runner-error] "
JUDGE_ERROR = "judge-error: "


@dataclass(frozen=True, slots=True)
class Grade:
    name: str
    type: str
    passed: bool
    score: float
    evidence: str

    @property
    def is_judge_error(self) -> bool:
        return self.type == "llm" and self.evidence.startswith(JUDGE_ERROR)


@dataclass(frozen=True, slots=True)
class Trial:
    number: int
    output: str
    report: SelfReport | None
    grades: tuple[Grade, ...]
    duration_ms: int
    runner_error: str = ""

    @property
    def error(self) -> str:
        """Why this trial says nothing about the guidance, if so."""
        judge_errors = (grade.evidence for grade in self.grades if grade.is_judge_error)
        return self.runner_error or next(judge_errors, "")

    @property
    def rate(self) -> float:
        return mean(grade.passed for grade in self.grades)

    @property
    def unclear(self) -> tuple[UnclearPoint, ...]:
        return self.report.unclear if self.report else ()


@dataclass(frozen=True, slots=True)
class TaskResult:
    id: str
    trials: tuple[Trial, ...]

    @property
    def answered(self) -> list[Trial]:
        """Trials with errors are left out: they say nothing about the guidance."""
        return [trial for trial in self.trials if not trial.error]

    @property
    def rate(self) -> float:
        return mean(trial.rate for trial in self.trials)

    @property
    def passed(self) -> bool:
        return self.rate == 1 and not any(trial.error for trial in self.trials)

    @property
    def duration_ms(self) -> float:
        return mean(trial.duration_ms for trial in self.trials)


@dataclass(frozen=True, slots=True)
class Side:
    """The tasks as run with the guidance, or without it."""

    tasks: tuple[TaskResult, ...]

    @property
    def rate(self) -> float:
        return mean(task.rate for task in self.tasks)

    @property
    def passed(self) -> int:
        return sum(task.passed for task in self.tasks)

    @property
    def trials(self) -> list[Trial]:
        return [trial for task in self.tasks for trial in task.trials]

    @property
    def errors(self) -> int:
        return sum(bool(trial.error) for trial in self.trials)

    @property
    def unclear(self) -> list[UnclearPoint]:
        return [point for trial in self.trials for point in trial.unclear]

    @property
    def duration_ms(self) -> float:
        """The mean for one task."""
        return mean(task.duration_ms for task in self.tasks)


def mean(values: Iterable[float]) -> float:
    return fmean(list(values) or [0])
