"""`agent.yaml`, the user's own file. No project has a say in it.

Unlike other settings, one slip turns the whole gate off: a misspelt `base_url` that was merely
ignored would send text to an address that the user meant to avoid.
"""

import difflib
import ipaddress
import os
import re
from dataclasses import dataclass
from typing import Annotated, Any, Literal, Self, TypeVar
from urllib.parse import urlsplit

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator, model_validator

from hookclient import paths
from hookclient.hook import MAX_EXTENSION
from waysd.base import limits
from waysd.base.errors import FormatError, Problem
from waysd.base.reading import FileWatch, parse_yaml
from waysd.judge.presets import CLAUDE_CODE, PRESETS, with_presets

FORMAT_VERSION = "1"
ENGINE_NAME = r"^\w[\w.-]*$"  # it also names a key file
_NEED_A_KEY = ("anthropic", "openrouter")
# Keys of agent-ways for lanes that are not judged here.
_UNUSED = ("held_sample", "tool_candidates", "tool_timeout_ms")
_NULLS = ("", "null", "~")

Mode = Literal["off", "shadow", "enforce"]
_Share = Annotated[float, Field(ge=0, le=1)]
_Dollars = Annotated[float, Field(ge=0, allow_inf_nan=False)]


class _Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class GateSettings(_Section):
    mode: Mode = Field(default="off", description="Or `shadow`, `enforce`")
    engine: str = Field(
        default="anthropic", pattern=ENGINE_NAME, description="A built-in engine, or a profile"
    )
    daily_cap_usd: _Dollars = Field(default=1.0, description="For each UTC day")
    daily_cap_calls: int = Field(default=1000, ge=0, description="For each UTC day")
    learn: bool = Field(default=True, description="Keep verdicts as labels")
    sample: _Share = Field(
        default=0.1, description="The share of silent and near-miss prompts judged for labels alone"
    )


class Profile(_Section):
    provider: Literal["anthropic", "openrouter", "ollama", "openai", "claude-code"] = Field(
        description="A built-in engine, whose defaults it takes; by default the profile's name"
    )
    model: str = Field(min_length=1, description="By default that of the engine")
    base_url: str = Field(
        default="",
        description="By default that of the engine. With another, it has a key of its own",
    )
    command: str = Field(default="claude", description="For `claude-code`: the program")
    threshold: _Share = Field(
        default=0.3, description="The lowest probability of relevance that passes"
    )
    turns: int = Field(default=1, ge=1, le=2, description="2 adds Claude's last reply")
    max_turn_chars: int = Field(default=1200, ge=1, description="Sent of each turn")
    max_candidates: int = Field(default=14, ge=1, le=100, description="The rest are shown unjudged")
    concurrency: int = Field(default=8, ge=1, le=16, description="Calls at once")
    timeout_ms: int = Field(
        default=2800,
        ge=1,
        le=int(1000 * MAX_EXTENSION),
        description="In enforce mode; at most 7000",
    )
    background_timeout_ms: int = Field(
        default=30_000, ge=1, le=600_000, description="For all other calls; 90000 for `claude-code`"
    )
    temperature: Annotated[float, Field(ge=0, le=2)] | Literal["omit"] = Field(
        default=0, description="Or `omit`. For Chat Completions; the Messages API takes none"
    )
    effort: Literal["omit", "none", "minimal", "low", "medium", "high", "xhigh", "max"] = Field(
        default="omit", description="Of reasoning: `none`, `low` and so on"
    )
    thinking: Literal["omit", "disabled", "between_tools", "adaptive"] = Field(
        default="omit", description="For Messages: `disabled`, `between_tools` or `adaptive`"
    )
    limit_field: Literal["max_completion_tokens", "max_tokens"] = Field(
        default="max_completion_tokens", description="Or `max_tokens`. For Chat Completions"
    )
    thinking_tokens: int = Field(
        default=0, ge=0, description="More room in the answer; 2048 for a model that may reason"
    )
    input_usd_per_mtok: _Dollars | None = Field(
        default=None, description="Used where the provider names no cost. Known for Haiku 4.5: 1"
    )
    output_usd_per_mtok: _Dollars | None = Field(
        default=None, description="The same. Known for Haiku 4.5: 5"
    )

    @field_validator("base_url")
    @classmethod
    def _plain_address(cls, url: str) -> str:
        parts = urlsplit(url)
        if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
            raise ValueError("it must be an http:// or https:// address")
        if re.search(r"[@?#\s]", url) or not url.isprintable():  # it is printed and reported
            raise ValueError("it must hold no password, query or space")
        return url.rstrip("/")

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if self.provider == CLAUDE_CODE and self.base_url:
            raise ValueError("`base_url` has no effect on claude-code")
        if self.provider != CLAUDE_CODE and not self.base_url:
            raise ValueError("`base_url` is missing")
        if self.provider == "anthropic" and self.effort in ("none", "minimal"):
            raise ValueError("Anthropic's lowest `effort` is `low`; `thinking` stops reasoning")
        if (self.input_usd_per_mtok is None) != (self.output_usd_per_mtok is None):
            raise ValueError("give both `input_usd_per_mtok` and `output_usd_per_mtok`")
        return self

    @property
    def is_loopback(self) -> bool:
        host = urlsplit(self.base_url).hostname or ""
        try:
            return ipaddress.ip_address(host).is_loopback
        except ValueError:
            return host == "localhost"

    @property
    def destination(self) -> str:
        return self.base_url or f"Claude Code's own account, through {self.command}"


@dataclass(frozen=True)
class JudgeSetup:
    gate: GateSettings
    profile: Profile

    @property
    def key_name(self) -> str:
        """A profile with an address of its own is never sent the provider's key."""
        provider = self.profile.provider
        is_usual = self.profile.base_url == PRESETS[provider].get("base_url")
        return provider if is_usual else self.gate.engine

    @property
    def needs_key(self) -> bool:
        return self.key_name in _NEED_A_KEY


def settings_file() -> str:
    return paths.config_home() + "/agent-ways/agent.yaml"


def read_setup(watch: FileWatch) -> JudgeSetup | Problem | None:
    """None if the gate is off."""
    path = settings_file()
    watch.add(path)
    try:
        if not os.path.lexists(path):
            return None
        return parse_setup(watch.read(path, limits.SETTINGS_BYTES))
    except OSError as error:
        return Problem(path, 1, f"cannot be read: {error.strerror}; the judge is off")
    except FormatError as error:
        return Problem(path, error.line, f"{error}; the judge is off")


def parse_setup(text: str) -> JudgeSetup | None:
    """Raises FormatError."""
    document = _mapping(text, parse_yaml(text))
    if document.get("version", FORMAT_VERSION) != FORMAT_VERSION:
        raise FormatError(_line(text, "version"), "this `version` is not known here")
    written = _mapping(text, document.get("gate"), "gate")
    if (mode := str(written.get("mode", "off")).lower()) in ("off", "false", "no"):
        return None
    gate = _validated(GateSettings, written | {"mode": mode}, text, "gate")
    profiles = _mapping(text, document.get("profiles"), "profiles")
    _refuse_strays(text, document, profiles, gate.engine)
    if gate.engine not in PRESETS | profiles:
        known = ", ".join(PRESETS | profiles)
        raise FormatError(_line(text, "gate", "engine"), f"`gate.engine` must be one of {known}")
    own = _mapping(text, profiles.get(gate.engine), "profiles", gate.engine)
    provider = str(own.get("provider", gate.engine))
    profile = _validated(Profile, with_presets(provider, own), text, "profiles", gate.engine)
    if profile.provider == CLAUDE_CODE and gate.mode == "enforce":
        slow = "claude-code is too slow to hold a prompt for, and takes only `mode: shadow`"
        raise FormatError(_line(text, "gate", "mode"), slow)
    return JudgeSetup(gate, profile)


def _refuse_strays(
    text: str, document: dict[str, Any], profiles: dict[str, Any], engine: str
) -> None:
    """Keys of other tools are let be, but not a cap or an address that has missed its place."""
    ours = ["gate", "profiles", *GateSettings.model_fields, *Profile.model_fields]
    for key in sorted(document.keys() - {"version", "gate", "profiles"}):
        if difflib.get_close_matches(key.lower(), ours, cutoff=0.8):
            at = re.search(rf"(?m)^{re.escape(key)}", text)
            line = text.count("\n", 0, at.start()) + 1 if at else _line(text, key)
            raise FormatError(line, f"`{key}` is misspelt, or not in its section")
    for name, own in profiles.items():
        is_engine = name in PRESETS or (isinstance(own, dict) and "provider" in own)
        is_like = difflib.get_close_matches(name.lower(), [engine], cutoff=0.8)
        if name != engine and not is_engine and (is_like or not isinstance(own, dict)):
            message = f"`profiles.{name}` is no profile; did you mean to put it under `{engine}`?"
            raise FormatError(_line(text, "profiles", name), message)


def _mapping(text: str, value: object, *keys: str) -> dict[str, Any]:
    if value is None or value in _NULLS:
        return {}
    if not isinstance(value, dict):
        name = f"`{'.'.join(keys)}`" if keys else "the file"
        raise FormatError(_line(text, *keys), f"{name} must be a map of settings")
    return {str(k): v for k, v in value.items() if v not in _NULLS and k not in _UNUSED}


_S = TypeVar("_S", bound=_Section)


def _validated(model: type[_S], values: dict[str, Any], text: str, *section: str) -> _S:
    try:
        return model.model_validate(values)
    except ValidationError as error:
        first = error.errors()[0]  # never its input, which could be a key put in the wrong place
    keys = (*section, *map(str, first["loc"][:1]))
    cause = first["msg"].removeprefix("Value error, ")
    if first["type"] == "extra_forbidden":
        close = difflib.get_close_matches(keys[-1], model.model_fields, n=1)
        cause = "unknown setting" + (f" (did you mean `{close[0]}`?)" if close else "")
    raise FormatError(_line(text, *keys), f"`{'.'.join(keys)}`: {cause}")


def _line(text: str, *keys: str) -> int:
    """Of the innermost of these nested keys that is written."""
    at = 0
    for key in keys:
        if not (found := re.compile(rf"(?m)^[^#\n]*?\b{re.escape(key)}\W? *:").search(text, at)):
            break
        at = found.start()
    return text.count("\n", 0, at) + 1
