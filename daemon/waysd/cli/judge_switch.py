"""`ways judge on`, `off` and `key`."""

import os
import re
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import typer

from waysd.base import files, text
from waysd.base.errors import FormatError, UserError
from waysd.base.reading import FileWatch, parse_yaml
from waysd.base.rows import rewrite
from waysd.base.terminal import say
from waysd.base.yaml_edit import YamlText
from waysd.hosts.claude.client import find_claude
from waysd.judge import cost, keys
from waysd.judge.presets import CLAUDE_CODE, PRESETS
from waysd.judge.question import JudgeError, dig
from waysd.judge.settings import (
    ENGINE_NAME,
    FORMAT_VERSION,
    GateSettings,
    JudgeSetup,
    parse_setup,
    settings_file,
)

Changes = Mapping[tuple[str, ...], object]  # by the path of keys
_FLAGS = {"base_url": "--url", "model": "--model"}


@contextmanager
def naming_the_file() -> Iterator[None]:
    try:
        yield
    except FormatError as error:
        raise UserError(f"{settings_file()}:{error.line}: {error}") from None


def current_text() -> str:
    path = settings_file()
    return FileWatch().read(path) if os.path.lexists(path) else ""


def edited(written: str, changes: Changes) -> str:
    """Raises FormatError."""
    document = YamlText(written)
    if not document.values:
        document.put(["version"], int(FORMAT_VERSION))
    for address, value in changes.items():
        document.put(address, value)
    return document.text


def save(new: str, replacing: str) -> None:
    path = Path(settings_file())
    with files.exclusive_edit():
        if current_text() != replacing:
            raise UserError(f"{path} was changed meanwhile; nothing was written")
        rewrite(path, new, private=True)


def switch_on(
    gate: Mapping[str, object], profile: Mapping[str, object], claude: str | None, *, ask: bool
) -> None:
    """A value of None leaves that setting as it is."""
    with naming_the_file():
        before = current_text()
        after = edited(before, _changes(parse_yaml(before), gate, profile, claude))
    try:
        setup = parse_setup(after)
    except FormatError as error:
        raise UserError(f"{error}; {settings_file()} was not changed") from None
    assert setup
    _say_what_leaves(setup)
    is_asking = ask and sys.stdin.isatty()
    if is_asking:
        typer.confirm("Switch it on?", abort=True)
        if setup.needs_key and not keys.key_file(setup.key_name).exists():
            store_key(setup.key_name)
    try:
        keys.read_key(setup)
    except JudgeError as failure:
        cause = str(failure).partition(": ")[2]
        raise UserError(f"{keys.key_file(setup.key_name)}: {cause}. Nothing was changed") from None
    save(after, replacing=before)
    say(f"The judge is on, in {setup.gate.mode} mode. `ways judge test` tries it.")


def switch_off() -> None:
    with naming_the_file():
        if before := current_text():
            save(edited(before, {("gate", "mode"): "off"}), replacing=before)
    say("The judge is off, and is sent nothing.")


def store_key(name: str) -> None:
    if not re.fullmatch(ENGINE_NAME, name) or name not in PRESETS | _own_profiles():
        # Not echoed: it may be the key itself.
        raise typer.BadParameter("name an engine, such as anthropic, and give the key on stdin")
    if sys.stdin.isatty():
        key = typer.prompt(f"API key for {name}", hide_input=True)
    else:
        key = text.decode(sys.stdin.buffer.read())
    say(f"The key is stored in {keys.write_key(name, key.strip())}.")


def _own_profiles() -> dict[str, object]:
    with naming_the_file():
        profiles = dig(parse_yaml(current_text()), "profiles")
    return profiles if isinstance(profiles, dict) else {}


def _changes(
    written: object, gate: Mapping[str, object], profile: Mapping[str, object], claude: str | None
) -> Changes:
    engine = str(gate["engine"] or dig(written, "gate", "engine") or GateSettings().engine)
    if engine not in (known := PRESETS | _own_profiles()):
        raise typer.BadParameter(f"the engine must be one of {', '.join(known)}")
    own = dig(written, "profiles", engine)
    provider = str(dig(own, "provider") or engine)
    for name, flag in _FLAGS.items():
        is_set = profile[name] or dig(own, name) or name in PRESETS.get(provider, _FLAGS)
        if not is_set and provider != CLAUDE_CODE:
            raise typer.BadParameter(f"{engine} needs {flag}")
    is_shadow = provider == CLAUDE_CODE or str(dig(written, "gate", "mode")).lower() == "shadow"
    gate = {
        **gate,
        "engine": engine,
        "mode": gate["mode"] or ("shadow" if is_shadow else "enforce"),
    }
    if provider == CLAUDE_CODE:  # found now, as the daemon does not have the user's PATH
        profile = {**profile, "command": find_claude(claude or dig(own, "command"))}
    changes: dict[tuple[str, ...], object] = {("gate", name): gate[name] for name in gate}
    changes |= {("profiles", engine, name): profile[name] for name in profile}
    return {path: value for path, value in changes.items() if value is not None}


def _say_what_leaves(setup: JudgeSetup) -> None:
    gate, profile = setup.gate, setup.profile
    where = " (a server on this machine)" if profile.is_loopback else ""
    say("The judge is ", (profile.model, "bold"), " at ", (profile.destination, "bold"), where, ".")
    say("When a prompt matches a way, in any project, it is sent:")
    reply = ", and as much of Claude's reply before it" if profile.turns > 1 else ""
    say(f"  - up to {profile.max_turn_chars:,} characters of the prompt{reply}")
    if profile.turns == 1:
        say('  - for a go-ahead such as "yes", the closing sentences of Claude\'s reply before it')
    say("  - the id and description of each such way, never its body")
    if gate.learn and gate.sample and gate.mode == "enforce":
        share = f"{100 * gate.sample:g}%"
        say(f"To learn what was missed, so are {share} of prompts that match nothing or nearly do.")
    say("What looks like a secret is redacted first; a password in a plain sentence may not be.")
    if gate.mode == "enforce":
        say(f"A prompt waits up to {profile.timeout_ms / 1000:g} s for the verdict.")
    say(f"Each day's cap is ${gate.daily_cap_usd:.2f} and {gate.daily_cap_calls:,} calls.")
    names_its_cost = profile.provider in ("openrouter", CLAUDE_CODE)
    if not (cost.prices(profile) or names_its_cost or profile.is_loopback):
        unknown = "This model's price is not known, so only the cap on calls holds. To mend that,"
        say((f"{unknown} set input_usd_per_mtok and output_usd_per_mtok.", "yellow"))
