"""What a suite, a task and a root marker may hold. Other keys are accepted and have no effect."""

from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from waysd.scenarios.documents import NULLS

GRADER_TYPES = ("text", "code", "self-report", "llm")
DEFAULT_MODEL = "claude-opus-4-8"
DEFAULT_TIMEOUT_SECONDS = 300
DEFAULT_WORKERS = 2


def _listed(value: Any) -> Any:
    return value if isinstance(value, list) else [value]


def _joined(value: Any) -> Any:
    return "\n".join(map(str, value)) if isinstance(value, list) else value


def _without_percent_sign(value: Any) -> Any:
    return value.removesuffix("%") if isinstance(value, str) else value


def _printable(name: str) -> str:
    if not name.isprintable():
        raise ValueError("should be one line with no control characters")
    return name


Texts = Annotated[list[str], BeforeValidator(_listed)]
Name = Annotated[str, AfterValidator(str.strip), AfterValidator(_printable)]
AtLeastOne = Annotated[int, AfterValidator(lambda number: max(1, number))]
Seconds = Annotated[float, Field(gt=0, le=86_400)]
Share = Annotated[
    float,
    Field(ge=0, le=100),
    BeforeValidator(_without_percent_sign),
    AfterValidator(lambda number: number / 100 if number > 1 else number),
]


class _Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="allow")

    @model_validator(mode="before")
    @classmethod
    def _drop_nulls(cls, value: Any) -> Any:
        if not isinstance(value, dict):
            return value
        return {str(key): item for key, item in value.items() if item not in NULLS}


class GraderConfig(_Section):
    regex_match: Texts = []
    regex_not_match: Texts = []
    forbidden_match: Texts = []
    assertions: Texts = []
    require_present: bool = True
    require_all_phases_ok: bool = False
    max_unclear: int | None = None
    max_retries: int | None = None
    rubric: Annotated[str, BeforeValidator(_joined)] = ""
    model: Name = ""
    pass_threshold: Share | None = None


class Grader(_Section):
    name: str = ""
    type: str = ""
    config: GraderConfig = GraderConfig()

    @model_validator(mode="before")
    @classmethod
    def _tolerate_other_kinds(cls, value: Any) -> Any:
        """A grader that we do not have fails when it is run. It must not stop the suite loading."""
        if isinstance(value, str):
            return {"name": value}
        if isinstance(value, dict) and value.get("type") not in GRADER_TYPES:
            return value | {"config": {}}
        return value

    @property
    def label(self) -> str:
        return self.name or self.type or "unnamed"


Graders = Annotated[list[Grader], BeforeValidator(_listed)]


class Inputs(BaseModel):
    prompt: str  # an empty one is a scenario too


class Expected(_Section):
    output_contains: Texts = []
    require_self_report: bool = True


class Task(_Section):
    id: Name = ""
    name: str = ""
    inputs: Inputs
    expected: Expected = Expected()
    graders: Graders = []


class _Shared(_Section):
    model: Name | None = None
    parallel: bool | None = None
    workers: AtLeastOne | None = None


class Config(_Shared):
    trials_per_task: AtLeastOne = 1
    timeout_seconds: Seconds | None = None
    executor: Any = None


class SuiteFile(_Section):
    name: str = ""
    skill: Name = ""
    tasks: Annotated[list[Name], BeforeValidator(_listed)] = ["tasks/*.yaml"]
    graders: Graders = []
    config: Config = Config()


class Defaults(_Shared):
    timeout: Seconds | None = None


class Paths(_Section):
    skills: Name = "."
    results: Name = "results"


class Marker(_Section):
    paths: Paths = Paths()
    defaults: Defaults = Defaults()
