"""Every setting, with its default and what it accepts."""

import re
import unicodedata
from collections.abc import Iterable
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PrivateAttr,
    field_validator,
)

from waysd.engine.way import Way

_PRESETS = {"once": 1.0, "rare": 0.4, "normal": 0.15, "frequent": 0.05}
_ENGLISH = re.compile(r"auto|en(-.*|glish)?|")


def _as_list(value: object) -> object:
    return re.findall(r"[^,\s]+", value) if isinstance(value, str) else value


def _as_folders(value: object) -> object:
    """A folder's name may hold spaces."""
    return [part.strip() for part in value.split(",")] if isinstance(value, str) else value


def _lower(value: object) -> object:
    return unicodedata.normalize("NFKC", value).lower() if isinstance(value, str) else value


def _shaped(pattern: str, expected: str) -> AfterValidator:
    def check(text: str) -> str:
        if not re.fullmatch(pattern, text.strip("/")):
            raise ValueError(f"`{text}` is not {expected}")
        return text.strip("/")

    return AfterValidator(check)


def _as_flag(value: object) -> object:
    return value.get("enabled") if isinstance(value, dict) else value


def _ungrouped(value: object) -> object:
    """Read as 3, a European's `3.000` would erase most of the record."""
    if isinstance(value, str) and re.fullmatch(r"[1-9]\d{0,2}\.\d{3}", value):
        raise ValueError(f"`{value}` is ambiguous; write it with no separator")
    return value


_Ungrouped = BeforeValidator(_ungrouped)
_Listed, _AnyCase = BeforeValidator(_as_list), BeforeValidator(_lower)
_Probability = Annotated[float, Field(ge=0, le=1)]
_Domain = Annotated[str, _shaped(r"[^/*]+", "a domain; for part of one, use `ways`")]
_WayId = Annotated[str, _shaped(r"(?!(?i:true|false|yes|no)$)[^*]+", "the id of one way")]
_Toggle = Annotated[
    str, _shaped(r"(?:\*\*?|[^/*]+)(?:/(?:\*\*?|[^/*]+))*", "whole names and stars")
]
_Folder = Annotated[str, Field(pattern=r"^[^\x00]+$", max_length=1024)]
_Scope = Annotated[Literal["agent", "subagent", "teammate"], _AnyCase]
_Import = Annotated[
    Literal["claude-md", "skills", "claude-rules", "cursor", "copilot", "hookify"], _AnyCase
]


class Curve(BaseModel, frozen=True):
    """g(s) = 1 / (1 + e^-(a*s + b))"""

    a: float = Field(gt=0, allow_inf_nan=False)
    b: float = Field(allow_inf_nan=False)


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, protected_namespaces=())

    enabled: bool = Field(default=True, description="`false` injects nothing and stores no text")
    subagents: bool = Field(default=True, description="`false` keeps all ways from subagents")
    notify: bool = Field(default=False, description="`true` shows you one line for each fire")
    bundled: bool = Field(default=True, description="Whether the bundled ways are loaded")
    imports: Annotated[frozenset[_Import], _Listed] = Field(
        default=frozenset(),
        description="Other tools' files to read: `claude-md`, `skills`, `claude-rules`, `cursor`, "
        "`copilot`, `hookify`",
    )
    roots: Annotated[tuple[_Folder, ...], BeforeValidator(_as_folders)] = Field(
        default=(),
        max_length=16,
        description="More folders of ways, from `~` or the project; yours, from this file's folder",
    )
    requires: Annotated[str, _shaped(r"(\d{1,20}(\.\d{1,20})*)?", "a version such as 0.3")] = Field(
        default="", description="The least version of Ways; whoever is behind is told"
    )
    disabled_domains: Annotated[frozenset[_Domain], _Listed] = Field(
        default=frozenset(), description="First segments of ids to leave out"
    )
    ways: dict[_Toggle, Annotated[bool, BeforeValidator(_as_flag)]] = Field(
        default={}, description="Toggles by id or pattern"
    )
    default_scope: Annotated[frozenset[_Scope], _Listed] = Field(
        default=frozenset({"agent"}), description="For ways with no `scope`"
    )
    interrupt: Annotated[frozenset[_WayId], _Listed] = Field(
        default=frozenset(), description="Ids of ways that stop a call"
    )
    language: Annotated[str, _AnyCase, _shaped(r"[\w-]*", "a language's code")] = Field(
        default="auto", description="A code such as `es` adds the multilingual lane"
    )

    matcher: Annotated[Literal["fused", "reference"], _AnyCase] = Field(
        default="fused", description="Or `reference`"
    )
    semantic_bash: bool | None = Field(
        default=None,
        description="Match Bash calls by meaning, and `pattern` on their descriptions. Unset:"
        " only with the reference matcher",
    )
    semantic_fire_probability: _Probability = Field(
        default=0.5, description="The bar for a match by meaning"
    )
    keyword_floor_probability: _Probability = Field(
        default=0.15, description="The bar for a `pattern` hit"
    )
    parent_threshold_multiplier: _Probability = Field(
        default=0.8, description="What a shown parent multiplies its children's bar by"
    )
    parent_boost_floor: _Probability = Field(
        default=0.30, description="The lowest that this takes the bar"
    )
    near_miss_margin: _Probability = Field(
        default=0.05, description="How far under the bar is logged"
    )
    calibration: Curve | None = Field(
        default=None, description="Reference matcher: pin the curve, as `{a: 14.1, b: -4.58}`"
    )
    admission: Annotated[Literal["share", "chunk_top"], _AnyCase] = Field(
        default="share", description="Reference matcher: or `chunk_top`"
    )
    body_rank: Annotated[Literal["scaled-single", "scaled", "on", "off"], _AnyCase] = Field(
        default="scaled-single", description="Reference matcher: or `scaled`, `on`, `off`"
    )
    refire_presets: dict[str, Annotated[float, Field(ge=0, le=10)]] = Field(
        default=_PRESETS, description="Names for `refire`; yours are added"
    )
    refire_backoff: float = Field(
        default=2.0, ge=1, le=100, description="What each fire multiplies the wait by"
    )

    model_dir: str | None = Field(
        default=None,
        description="The model's folder, if not the Hugging Face cache; also "
        "`WAYS_MODEL_DIR`. Read when the daemon starts",
    )
    multilingual_model_dir: str | None = Field(
        default=None, description="The same for the multilingual model"
    )
    embedding_model: str | None = Field(
        default=None, description="Another model: a Hugging Face id, or a folder"
    )
    multilingual_model: str | None = Field(
        default=None, description="The same for the multilingual lane"
    )
    monitor_port: int | None = Field(
        default=None, ge=1, le=65535, description="A loopback port for `/health` and `/metrics`"
    )
    store_text: bool = Field(default=True, description="`false` writes no prompt, command or reply")
    event_retention_days: Annotated[int, _Ungrouped] = Field(
        default=365, ge=1, description="How long events and turns are kept"
    )
    event_log_max_mb: Annotated[float, _Ungrouped] = Field(
        default=32, gt=0, allow_inf_nan=False, description="The size at which the log is rotated"
    )

    _may_prune: bool = PrivateAttr(default=True)
    _users_own: "Settings | None" = PrivateAttr(default=None)

    def qualified(self, *, may_prune: bool, users_own: "Settings | None") -> Self:
        """A copy that also knows what no file can set."""
        copy = self.model_copy()
        copy._may_prune, copy._users_own = may_prune, users_own
        return copy

    @field_validator("refire_presets")
    @classmethod
    def _keep_builtin_presets(cls, presets: dict[str, Any]) -> dict[str, float]:
        return _PRESETS | {name.lower(): value for name, value in presets.items()}

    @property
    def may_prune(self) -> bool:
        """False while the user's retention may have been misread."""
        return self._may_prune

    @property
    def users_own(self) -> "Settings":
        """The settings without those of an untrusted project."""
        return self._users_own or self

    def of(self, way: Way) -> "Settings":
        """An untrusted project has no say over the user's own ways and interrupts."""
        own = self._users_own
        return own if own and (is_users(way) or self.is_users_interrupt(way)) else self

    def is_behind(self, version: str) -> bool:
        have, need = ([int(n) for n in re.findall(r"\d+", it)] for it in (version, self.requires))
        return have + [0] * len(need) < need

    def is_users_interrupt(self, way: Way) -> bool:
        return not way.root.project and (way.interrupt or way.id in self.interrupt)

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
        return int(min(self.event_log_max_mb, 2**40) * 1024 * 1024)


# A cloned repository must not choose a model, make ways interrupt, or shorten the record.
USER_ONLY = frozenset(
    {"interrupt", "event_retention_days", "event_log_max_mb"}
    | {"monitor_port"}
    | {name for name in Settings.model_fields if "model" in name}
)
PRIVACY = frozenset({"enabled", "store_text"})  # `false` in any file holds
RETENTION = frozenset({"event_retention_days", "event_log_max_mb"})
MAPS = ("ways", "refire_presets")  # merged entry by entry, and checked so too


def is_users(way: Way) -> bool:
    return not way.root.project and way.root.name != "bundled"


def merged(sources: Iterable[dict[str, Any]]) -> dict[str, Any]:
    """Later values win."""
    values: dict[str, Any] = {}
    for source in sources:
        for key, value in source.items():
            values[key] = values.get(key, {}) | value if key in MAPS else value
    return values
