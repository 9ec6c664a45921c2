"""Every setting, with its default and what it accepts."""

import re
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, field_validator

_PRESETS = {"once": 1.0, "rare": 0.4, "normal": 0.15, "frequent": 0.05}
_ENGLISH = re.compile(r"auto|en(-.*|glish)?|")


def _as_list(value: object) -> object:
    return re.findall(r"[^,\s]+", value) if isinstance(value, str) else value


def _lower(value: object) -> object:
    return value.lower() if isinstance(value, str) else value


def _shaped(pattern: str, expected: str) -> AfterValidator:
    def check(text: str) -> str:
        if not re.fullmatch(pattern, text.strip("/")):
            raise ValueError(f"`{text}` is not {expected}")
        return text.strip("/")

    return AfterValidator(check)


def _as_flag(value: object) -> object:
    return value.get("enabled") if isinstance(value, dict) else value


_Listed, _AnyCase = BeforeValidator(_as_list), BeforeValidator(_lower)
_Probability = Annotated[float, Field(ge=0, le=1)]
_Domain = Annotated[str, _shaped(r"[^/*]+", "a domain; for part of one, use `ways`")]
_WayId = Annotated[str, _shaped(r"(?!(?i:true|false|yes|no)$)[^*]+", "the id of one way")]
_Toggle = Annotated[
    str, _shaped(r"(?:\*\*?|[^/*]+)(?:/(?:\*\*?|[^/*]+))*", "whole names and stars")
]
_Scope = Annotated[Literal["agent", "subagent", "teammate"], _AnyCase]
_Import = Annotated[Literal["skills", "claude-rules", "cursor", "copilot"], _AnyCase]


class Curve(BaseModel, frozen=True):
    """g(s) = 1 / (1 + e^-(a*s + b))"""

    a: float = Field(gt=0, allow_inf_nan=False)
    b: float = Field(allow_inf_nan=False)


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, protected_namespaces=())

    enabled: bool = True
    subagents: bool = True
    bundled: bool = True
    imports: Annotated[frozenset[_Import], _Listed] = frozenset()
    disabled_domains: Annotated[frozenset[_Domain], _Listed] = frozenset()
    ways: dict[_Toggle, Annotated[bool, BeforeValidator(_as_flag)]] = {}
    default_scope: Annotated[frozenset[_Scope], _Listed] = frozenset({"agent"})
    interrupt: Annotated[frozenset[_WayId], _Listed] = frozenset()
    language: Annotated[str, _AnyCase] = "auto"

    matcher: Annotated[Literal["fused", "reference"], _AnyCase] = "fused"
    semantic_bash: bool | None = None  # None: only with the reference matcher
    semantic_fire_probability: _Probability = 0.5
    keyword_floor_probability: _Probability = 0.15
    parent_threshold_multiplier: _Probability = 0.8
    parent_boost_floor: _Probability = 0.30
    near_miss_margin: _Probability = 0.05
    calibration: Curve | None = None
    admission: Annotated[Literal["share", "chunk_top"], _AnyCase] = "share"
    body_rank: Annotated[Literal["scaled-single", "scaled", "on", "off"], _AnyCase] = (
        "scaled-single"
    )
    refire_presets: dict[str, Annotated[float, Field(ge=0, le=10)]] = _PRESETS
    refire_backoff: float = Field(default=2.0, ge=1, le=100)

    model_dir: str | None = None
    multilingual_model_dir: str | None = None
    embedding_model: str | None = None
    multilingual_model: str | None = None
    monitor_port: int | None = Field(default=None, ge=1, le=65535)
    store_text: bool = True
    event_retention_days: int = Field(default=365, ge=1)
    event_log_max_mb: float = Field(default=32, gt=0, allow_inf_nan=False)

    @field_validator("refire_presets")
    @classmethod
    def _keep_builtin_presets(cls, presets: dict[str, Any]) -> dict[str, float]:
        return _PRESETS | {name.lower(): value for name, value in presets.items()}

    @property
    def reads_bash_as_prose(self) -> bool:
        return self.matcher == "reference" if self.semantic_bash is None else self.semantic_bash

    @property
    def other_language(self) -> str:
        """Empty for English."""
        language = self.language.replace("_", "-")
        return "" if _ENGLISH.fullmatch(language) else language

    @property
    def event_log_max_bytes(self) -> int:
        return int(self.event_log_max_mb * 1024 * 1024)


# A cloned repository must not choose a model, make ways interrupt, or shorten the record.
USER_ONLY = frozenset(
    {"interrupt", "store_text", "event_retention_days", "event_log_max_mb"}
    | {"monitor_port"}
    | {name for name in Settings.model_fields if "model" in name}
)
