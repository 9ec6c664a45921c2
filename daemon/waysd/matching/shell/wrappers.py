"""Which program a command really runs, behind its wrappers and options."""

import re
from collections.abc import Iterator

from waysd.matching.shell.syntax import Word

# Programs that run the rest of the line, each with those of its options that take a value.
_WRAPPERS = {
    "sudo": "-u -g -C -D -p --user --group --chdir",
    "doas": "-u",
    "env": "-u -C --unset --chdir",
    "time": "-f -o",
    "timeout": "-k -s --kill-after --signal",
    "nice": "-n",
    "nohup": "",
    "exec": "",
    "command": "",
    "watch": "-n",
    "xargs": "-I -n -P -d -L -a",
    "npx": "-p --package",
    "bunx": "",
    "uvx": "--from --with",
    "uv run": "--with --python --project --group --extra --directory --package --env-file",
    "poetry run": "",
    "pipenv run": "",
    "pdm run": "",
    "bundle exec": "",
    "pnpm exec": "",
    "python -m": "",
    "builtin": "",
    "setsid": "",
    "stdbuf": "-i -o -e",
    "unbuffer": "",
    "chronic": "",
    "ionice": "-c -n",
    "caffeinate": "-t -w",
    "gtimeout": "-k -s",
    "strace": "-o -e -s",
    "xvfb-run": "-s -n",
    "busybox": "",
    "flock": "-w --timeout -E",
    "taskset": "",
    "rtk": "",
    "rtk proxy": "",
    "rtk err": "",
    "rtk test": "",
    "rtk summary": "",
    "direnv exec": "",
    "dotenv": "-e -f -v",
    "dotenv run": "",
    "cross-env": "",
    "asdf exec": "",
    "pyenv exec": "",
    "rbenv exec": "",
    "fnm exec": "--using",
    "volta run": "--node --npm --yarn",
    "conda run": "-n --name -p --prefix",
    "mamba run": "-n --name -p --prefix",
    "micromamba run": "-n --name -p --prefix",
    "pixi run": "-e --environment",
    "hatch run": "",
    "rye run": "",
    "pipx run": "--spec",
    "devbox run": "",
    "corepack": "",
    "npm exec": "-w --workspace --package",
    "pnpm dlx": "",
    "yarn exec": "",
    "yarn dlx": "",
}
# These name a lock, a folder or processors before the command.
_WITH_AN_OPERAND = frozenset({"flock", "direnv exec", "taskset"})
# These run what follows one of some words.
_MARKED_WRAPPERS = {
    "mise exec": "-- -c --command",
    "mise x": "-- -c --command",
    "aws-vault exec": "--",
    "op run": "--",
    "doppler run": "--",
    "dotenvx run": "--",
    "infisical run": "--",
    "nix develop": "-c --command",
    "nix shell": "-c --command",
    "nix-shell": "--run --command",
    "su": "-c --command",
    "runuser": "-- -c",
}
# Options that may stand between a program and its subcommand, and take a value.
LEADING_OPTIONS = {
    "git": "-C -c --git-dir --work-tree",
    "npm": "--prefix -w --workspace",
    "pnpm": "-C --dir -F --filter",
    "yarn": "--cwd",
    "bun": "--cwd -F --filter",
    "go": "-C",
    "cargo": "",
    "gh": "-R --repo",
    "kubectl": "-n --namespace --context",
    "docker": "--context -H",
    "terraform": "",
    "uv": "--directory --project",
    "poetry": "-C --directory",
    "mise": "-C --cd -E --env",
}
_OPTION = re.compile(r"-.*", re.DOTALL)
_NOT_A_PROGRAM = re.compile(r"[-+].*|\w+=.*|[\d.]+[smhd]?", re.DOTALL)
MAX_WRAPPERS = 8


def program(words: list[Word]) -> str:
    return words[0].text.rpartition("/")[2] if words else ""


def unwrapped(words: list[Word]) -> Iterator[list[Word]]:
    """The command, then whatever each wrapper in it runs: `sudo make` gives that, then `make`."""
    for _ in range(MAX_WRAPPERS):
        yield words
        if not (words := _wrapped(words)):
            return


def _wrapped(words: list[Word]) -> list[Word]:
    first = program(words)
    first = "python" if first.rstrip("0123456789.") == "python" else first
    rest = words[1:]
    if first in LEADING_OPTIONS:
        rest = _without_options(rest, LEADING_OPTIONS[first])
    name = f"{first} {rest[0].text}" if rest else first
    name, rest = (
        (name, rest[1:]) if name in _WRAPPERS or name in _MARKED_WRAPPERS else (first, rest)
    )
    if marks := _MARKED_WRAPPERS.get(name, "").split():
        return next((rest[at + 1 :] for at, word in enumerate(rest) if word.text in marks), [])
    if name not in _WRAPPERS or (name == "command" and rest and rest[0].text in ("-v", "-V")):
        return []
    if name in _WITH_AN_OPERAND:
        rest = _without_options(rest, _WRAPPERS[name], _OPTION)[1:]
    return _without_options(rest, _WRAPPERS[name])


def innermost(words: list[Word]) -> list[Word]:
    return list(unwrapped(words))[-1]


def plain_form(words: list[Word]) -> list[Word]:
    """As its manual would spell it: `/usr/bin/git -C x commit` is `git commit`."""
    name = program(words)
    rest = words[1:]
    if name in LEADING_OPTIONS:
        rest = _without_options(rest, LEADING_OPTIONS[name])
    if name in ("npm", "pnpm", "yarn", "bun") and rest[1:] and rest[0].text == "run":
        rest = rest[1:] if rest[1].text.partition(":")[0] == "test" else rest
    return [Word(name, name), *rest]


def _without_options(
    words: list[Word], taking_values: str, skipped: re.Pattern[str] = _NOT_A_PROGRAM
) -> list[Word]:
    at = 0
    while at < len(words) and skipped.fullmatch(words[at].text):
        at += 2 if words[at].text in taking_values.split() else 1
    return words[at:]
