"""What a suite, a task and a root marker may hold. A key that may be a check must be read."""

from collections.abc import Collection, Iterator
from typing import Annotated, Any, ClassVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from waysd.base.yaml_edit import NULLS, Address
from waysd.corpus import slips

_KEYS_BY_TYPE = {
    "text": ("regex_match", "regex_not_match", "forbidden_match"),
    "code": ("assertions",),
    "self-report": ("require_present", "require_all_phases_ok", "max_unclear", "max_retries"),
    "llm": ("rubric", "model", "pass_threshold"),
}
GRADER_TYPES = tuple(_KEYS_BY_TYPE)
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


def _filled(text: str) -> str:
    if not text:
        raise ValueError("has an empty entry, which checks nothing; a `#` needs quotes around it")
    return text


Texts = Annotated[list[Annotated[str, AfterValidator(_filled)]], BeforeValidator(_listed)]
Name = Annotated[str, AfterValidator(str.strip), AfterValidator(_printable)]
AtLeastOne = Annotated[int, AfterValidator(lambda number: max(1, number))]
Seconds = Annotated[float, Field(gt=0, le=86_400)]
Share = Annotated[
    float,
    Field(ge=0, le=100),
    BeforeValidator(_without_percent_sign),
    AfterValidator(lambda number: number / 100 if number > 1 else number),
]


class Keyed(BaseModel):
    model_config = ConfigDict(frozen=True, extra="allow")
    idle: ClassVar[Collection[str]] = ()  # keys of the format that no tool acts on
    holds_checks: ClassVar[bool] = False

    def faults(self) -> Iterator[tuple[Address, str]]:
        """What would pass unchecked, here or further in, and where."""
        known = list(type(self).model_fields)
        for key, value in (self.model_extra or {}).items():
            is_suspect = self.holds_checks or isinstance(value, list | dict)
            if key not in self.idle and slips.may_assert(key, known, holds_several=is_suspect):
                yield [key], slips.unread(key, known)
        for key in known:
            value = getattr(self, key)
            for index, item in enumerate(_listed(value)):
                if isinstance(item, Keyed):
                    place: Address = [key] if item is value else [key, index]
                    yield from (([*place, *inner], cause) for inner, cause in item.faults())


class _Section(Keyed):
    @model_validator(mode="before")
    @classmethod
    def _drop_nulls(cls, value: Any) -> Any:
        if not isinstance(value, dict):
            return value
        return {str(key): item for key, item in value.items() if item not in NULLS}


class GraderConfig(_Section):
    holds_checks = True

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


class GraderSpec(_Section):
    name: str = ""
    type: str = ""
    config: GraderConfig = GraderConfig()

    @model_validator(mode="before")
    @classmethod
    def _tolerate_other_kinds(cls, value: Any) -> Any:
        """A grader that we do not have fails when it is run. It must not stop the suite loading."""
        if isinstance(value, str):
            return {"name": value}
        if not isinstance(value, dict):
            return value
        kind = str(value.get("type")).strip().lower()
        return value | {"type": kind} if kind in GRADER_TYPES else value | {"config": {}}

    def faults(self) -> Iterator[tuple[Address, str]]:
        if keys := _KEYS_BY_TYPE.get(self.type):
            yield from super().faults()
            given = self.config.model_dump(exclude_defaults=True)
            for key in GraderConfig.model_fields:
                if key in given and key not in keys:
                    yield ["config", key], f"a `{self.type}` grader does not read `{key}`"
            if (
                self.type in ("text", "code")
                and given.keys().isdisjoint(keys)
                and not self.config.model_extra
            ):
                yield [], f"grader `{self.label}` checks nothing; its `config` needs `{keys[0]}`"

    @property
    def label(self) -> str:
        return self.name or self.type or "unnamed"


Graders = Annotated[list[GraderSpec], BeforeValidator(_listed)]


class TaskInputs(Keyed):
    idle = ("context", "files")

    prompt: str  # an empty one is a scenario too


class Expected(_Section):
    idle = ("outcomes",)
    holds_checks = True

    output_contains: Texts = []
    output_not_contains: Texts = []
    require_self_report: bool = True


class Task(_Section):
    id: Name = ""
    name: str = ""
    inputs: TaskInputs
    expected: Expected = Expected()
    graders: Graders = []


class _Shared(_Section):
    model: Name | None = None
    parallel: bool | None = None
    workers: AtLeastOne | None = None


class Config(_Shared):
    idle = ("fail_fast", "max_attempts", "mcp_servers", "required_skills", "skill_directories")

    trials_per_task: AtLeastOne = 1
    timeout_seconds: Seconds | None = None
    executor: Any = None


class SuiteFile(_Section):
    idle = ("metrics",)

    name: str = ""
    skill: Name = ""
    tasks: Annotated[list[Name], BeforeValidator(_listed)] = ["tasks/*.yaml"]
    graders: Graders = []
    config: Config = Config()


class Defaults(_Shared):
    timeout: Seconds | None = None
    engine: Any = None


class Paths(_Section):
    skills: Name = "."
    results: Name = "results"


class Marker(_Section):
    paths: Paths = Paths()
    defaults: Defaults = Defaults()
