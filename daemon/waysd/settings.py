"""Settings, read in layers. A bad value is reported with its line and the rest still apply."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator

from hookclient import paths
from waysd.corpus.reading import FileWatch, parse_yaml
from waysd.problems import FormatError, Problem

Probability = Annotated[float, Field(ge=0, le=1)]
Fraction = Annotated[float, Field(ge=0, le=10)]

_PRESETS = {"once": 1.0, "rare": 0.4, "normal": 0.15, "frequent": 0.05}
# A cloned repository must not decide what is loaded, or how long the user's records are kept.
_USER_ONLY = frozenset({"model_dir", "event_retention_days", "event_log_max_mb"})
_FORMAT_VERSION = 1


class Curve(BaseModel, frozen=True):
    """g(s) = 1 / (1 + e^-(a*s + b))"""

    a: float = Field(gt=0, allow_inf_nan=False)
    b: float = Field(allow_inf_nan=False)


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, protected_namespaces=())

    enabled: bool = True
    bundled: bool = True
    disabled_domains: tuple[str, ...] = ()
    default_scope: str = "agent"
    matcher: Literal["fused", "reference"] = "fused"
    semantic_bash: bool | None = None  # None: only with the reference matcher
    calibration: Curve | None = None
    semantic_fire_probability: Probability = 0.5
    keyword_floor_probability: Probability = 0.15
    parent_threshold_multiplier: Probability = 0.8
    parent_boost_floor: Probability = 0.30
    near_miss_margin: Probability = 0.05
    admission: Literal["share", "chunk_top"] = "share"
    body_rank: Literal["scaled-single", "scaled", "on", "off"] = "scaled-single"
    refire_presets: dict[str, Fraction] = _PRESETS
    refire_backoff: float = Field(default=2.0, ge=1, le=100)
    model_dir: str | None = None
    event_retention_days: int = Field(default=365, ge=1)
    event_log_max_mb: float = Field(default=32, gt=0, allow_inf_nan=False)

    @property
    def reads_bash_as_prose(self) -> bool:
        return self.matcher == "reference" if self.semantic_bash is None else self.semantic_bash

    @field_validator("refire_presets")
    @classmethod
    def _keep_builtin_presets(cls, presets: dict[str, float]) -> dict[str, float]:
        return _PRESETS | {name.lower(): value for name, value in presets.items()}

    @field_validator("disabled_domains", mode="before")
    @classmethod
    def _accept_comma_string(cls, value: object) -> object:
        return re.findall(r"[^,\s]+", value) if isinstance(value, str) else value


_KNOWN = {"version", *Settings.model_fields}


@dataclass(frozen=True)
class Layer:
    """One settings file as it was when read."""

    values: dict[str, Any]
    problems: tuple[Problem, ...]
    watch: FileWatch


def user_file() -> str:
    return paths.config_home() + "/agent-ways/config.yaml"


def project_file(project: str) -> str:
    return project + "/.claude/ways.yaml"


def read_layer(path: str, *, trusted: bool) -> Layer:
    watch = FileWatch()
    values: dict[str, Any] = {}
    problems = []
    try:
        for line, key, value in _entries(watch.read(path)):
            if complaint := _complaint(key, value, trusted):
                problems.append(Problem(path, line, complaint, key not in _KNOWN))
            elif key != "version":
                values[key] = value
    except (FileNotFoundError, NotADirectoryError):
        pass
    except OSError as error:
        problems.append(Problem(path, 1, f"cannot be read: {error.strerror}"))
    except FormatError as error:
        problems.append(Problem(path, error.line, f"{error}; the file is ignored"))
    return Layer(values, tuple(problems), watch)


def combine(*layers: Layer) -> Settings:
    """Later layers win."""
    return Settings.model_validate({k: v for layer in layers for k, v in layer.values.items()})


def _entries(text: str) -> Iterator[tuple[int, str, Any]]:
    document = parse_yaml(text) or {}
    if not isinstance(document, dict):
        raise FormatError(1, "expected `key: value` lines")
    for key, value in document.items():
        if value != "":
            found = re.search(rf"^[ '\"]*{re.escape(str(key))}['\"]?\s*:", text, re.MULTILINE)
            yield text.count("\n", 0, found.start() if found else 0) + 1, key, value


def _complaint(key: str, value: Any, trusted: bool) -> str | None:
    if key == "version":
        return None if value == str(_FORMAT_VERSION) else f"version {value} is not known here"
    if key not in Settings.model_fields:
        return f"`{key}` is not a setting of this version, and is ignored"
    if key in _USER_ONLY and not trusted:
        return f"`{key}` can be set only in {user_file()}"
    try:
        Settings.model_validate({key: value})
    except ValidationError as error:
        first = error.errors()[0]
        return f"`{'.'.join(map(str, first['loc']))}` is ignored: {first['msg']}"
    return None
