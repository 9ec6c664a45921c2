"""What came of each step of a call, which has one exit status and one output for them all."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from waysd.engine.rules.values import Change, Edit, Result, Run

REFORMATTING = (Edit("", ""),)  # which may leave a file as it was
_READ_CHARACTERS = 20_000  # at the end of the output
_COLOUR = re.compile(r"\x1b\[[\d;]*m|\r(?=\n)")
_INFALLIBLE = frozenset({"", *"cd pushd popd echo printf true : export set pwd mkdir".split()})  # noqa: SIM905
_FILTERS = frozenset({"tail", "head", "tee", "cat", "sort", "uniq", "cut", "tr", "wc"})
_SHOWING = frozenset({"cat", "tail", "head", "grep", "rg", "less", "gh", "curl"})
_CHORES = frozenset(
    """git ls find sed awk rm mv cp touch sleep source . exit wait date which test [ sh bash zsh
    diff wc tree""".split()  # noqa: SIM905
)
_TESTS = re.compile(r"test|jest|spec|mocha|\b[nt]ox\b")
_LINTERS = re.compile(r"lint|ruff|biome")
_TYPES = re.compile(r"tsc|type-?check|mypy|pyright")
# By the name of a command that prints them. None is any command.
_FAILURES = {
    _TESTS: r"""[= ]*(?:\d+\ \w+,\ )*[1-9]\d*\ failed(?:,\ \d+\ \w+)*(?:\ in\ \d.*|[= ]*)$
        | [= ]*(?:(?:\d+\ \w+,\ )*[1-9]\d*\ errors?|no\ tests\ ran)\ in\ [\d.]+s
        | (?:FAILED|ERROR)\ \S+\.py(?:::|\ -\ |$) | FAILED\ \((?:failures|errors)=
        | \ *(?:Tests|Test\ Suites|Test\ Files|Summary):?\ .*\b[1-9]\d*\ failed
        | \ *[1-9]\d*\ (?:failing|fail)$ | [#ℹ]\ fail\ [1-9] | ---\ FAIL:\  | FAIL(?:\t|$)
        | test\ result:\ FAILED | \d+\ (?:examples?|tests?|runs?),.*\ [1-9]\d*\ failures?
        | (?:\[\w+\]\ )?Tests\ run:.*(?:Failures|Errors):\ [1-9] | Failed!\  | FAILURES!""",  # noqa: RUF001
    _LINTERS: r"(?:✖\ )?\d+\ problems?\ \([1-9]\d*\ error | Found\ [1-9]\d*\ errors?\.$",
    _TYPES: r"\S+(?::|\ -)\ error\ TS\d+: | Found\ [1-9]\d*\ errors?\ in\ ",
    re.compile(r"^g?make\b"): r"g?make(?:\[\d+\])?:\ \*\*\*\ ",
    None: r"""\ *ELIFECYCLE | npm\ (?:ERR!|error)\  | error\ Command\ failed
        | error:\ (?:script\ "|could\ not\ compile|Recipe\ ) | (?:\[\w+\]\ )?BUILD\ FAIL(?:ED|URE)
        | \S+:\ No\ module\ named\ \w+$""",
}
_SIGNS = {name: re.compile(f"^(?:{signs})", re.M | re.X) for name, signs in _FAILURES.items()}
_ALL_PASSED = re.compile(r"^[= ]*\d+ passed(?!.*\b(?:failed|error))", re.MULTILINE)
_WENT_WELL = re.compile(r"\b(?:pass(?:ed|ing)?|ok|success\w*|0 (?:problems|errors))\b", re.I)
_REFORMATTED = re.compile(r"[1-9]\d* (?:files? reformatted|fixed)|^(?:reformatted|Fixing) ", re.M)
_FAILED_TARGET = re.compile(r"^g?make: \*\*\* \[(?:.*: )?(\S+)\]", re.MULTILINE)


@dataclass(frozen=True, slots=True)
class Outcome:
    """None means unknown."""

    happened: bool | None = None  # the command ran, or the file changed
    passed: bool | None = None
    passed_part: str = ""  # of a `make` that failed: the command for the targets before that


@dataclass(slots=True)
class _Pipeline:
    joiner: str
    runs: dict[int, Run] = field(default_factory=dict)
    inner: list[int] = field(default_factory=list)  # the commands in its `$(...)`

    @property
    def fallible(self) -> list[int]:
        return [at for at, run in self.runs.items() if not _is_infallible(run)]


def outcomes(steps: Sequence[Change | Run], result: Result) -> list[Outcome]:
    if not result.has_run:
        return [Outcome(False, False)] * len(steps)
    if not (chains := _chains(steps)):
        return [Outcome(result.succeeded)] * len(steps)
    output = _COLOUR.sub("", result.output[-_READ_CHARACTERS:])
    blamed = _blamed(steps, output)
    found: dict[int, Outcome] = {}
    for chain in chains:
        found |= _of_chain(chain, result.succeeded if chain is chains[-1] else None, blamed)
    # The failure of the call, or its being cut short, may lie with any of these.
    doubtful = {at for each in chains[-1] for at in each.runs if not result.succeeded}
    wrote: bool | None = None
    for at, step in enumerate(steps):
        if isinstance(step, Change):
            is_idle = step.edits == REFORMATTING and not _REFORMATTED.search(output)
            found[at] = Outcome(None if wrote and is_idle else wrote)
            continue
        own = found[at]
        wrote = own.passed if own.happened is not False and at in doubtful else own.happened
        if blamed.get(at):
            own = replace(own, passed=False)
        elif own.happened and own.passed is None and not (at in doubtful or at in blamed):
            own = replace(own, passed=bool(_WENT_WELL.search(output)) or None)
        is_failed_make = own.happened and own.passed is False and step.words[0] == "make"
        found[at] = replace(own, passed_part=_made(step, output)) if is_failed_make else own
    return [found[at] for at in range(len(steps))]


def foreseen(steps: Sequence[Change | Run], at: int) -> list[Outcome]:
    """What must have come of the steps before this one, for it to be run."""
    found: dict[int, Outcome] = {}
    for chain in _chains(steps):
        own = next((n for n, each in enumerate(chain) if at in (*each.runs, *each.inner)), 0)
        for n, pipeline in enumerate(chain):
            later = {each.joiner for each in chain[n + 1 : own + 1]}
            is_sure = all(each.joiner != "||" for each in chain[: n + 1])
            found |= dict.fromkeys((*pipeline.runs, *pipeline.inner), Outcome(is_sure or None))
            if is_sure and later == {"&&"}:
                found[max(pipeline.runs)] = Outcome(True, True)
            elif later == {"||"} and n + 1 == own:
                found[max(pipeline.runs)] = Outcome(is_sure or None, False)
    listed = [Outcome(True)]
    for n, step in enumerate(steps[:at]):
        is_idle = isinstance(step, Change) and step.edits == REFORMATTING
        listed.append(found.get(n) or Outcome(None if is_idle else listed[-1].happened))
    return listed[1:]


def does_work(run: Run) -> bool:
    """As opposed to looking about, moving files or passing text on."""
    name = run.words[0]
    return run.joiner != "|" and not (name in _INFALLIBLE or name in _SHOWING or name in _CHORES)


def end_of_pipeline(steps: Sequence[Change | Run], at: int) -> int:
    """The last step that comes of this command, as its files and a `| tee` do."""
    starts = (n for n, step in enumerate(steps) if isinstance(step, Run) and step.joiner != "|")
    return next((n for n in starts if n > at), len(steps)) - 1


def _is_infallible(run: Run) -> bool:
    return run.words[0] in _INFALLIBLE or (run.joiner == "|" and run.words[0] in _FILTERS)


def _chains(steps: Sequence[Change | Run]) -> list[list[_Pipeline]]:
    """The pipelines that `&&` and `||` join."""
    chains: list[list[_Pipeline]] = []
    last: Run | None = None
    for at, run in enumerate(steps):
        if not isinstance(run, Run):
            continue
        deeper = run.subshells[len(last.subshells) :] if last else ()
        if last and deeper and deeper[0] >= 0 and any("$(" in word for word in last.words):
            chains[-1][-1].inner.append(at)
            continue
        # A script that is handed to a shell stands in that shell's place.
        joiner = "&&" if deeper and deeper[0] < 0 else run.joiner if last else ";"
        if joiner == ";":
            chains.append([])
        if joiner != "|":
            chains[-1].append(_Pipeline(joiner))
        chains[-1][-1].runs[at] = last = run
    return chains


def _of_chain(
    chain: list[_Pipeline], succeeded: bool | None, blamed: dict[int, bool | None]
) -> dict[int, Outcome]:
    is_plain = all(each.joiner != "||" for each in chain)
    shown_to_run = max(
        (n for n, each in enumerate(chain) if any(map(blamed.get, each.runs))), default=0
    )
    suspects = [each for each in chain if each.fallible] or chain
    culprit = suspects[-1] if is_plain and succeeded is False else None
    found: dict[int, Outcome] = {}
    status: bool | None = True  # of all that stands before
    for n, pipeline in enumerate(chain):
        last = max(pipeline.runs)
        has_run = status if pipeline.joiner != "||" or status is None else not status
        has_run = True if n == shown_to_run else has_run
        own: bool | None
        if pipeline is culprit:
            own, last = False, max(pipeline.fallible, default=last)
        elif last not in pipeline.fallible or (is_plain and (succeeded or n < shown_to_run)):
            own = True
        else:
            own = False if blamed.get(last) else None
        found |= dict.fromkeys((*pipeline.runs, *pipeline.inner), Outcome(has_run))
        found[last] = Outcome(has_run, own if has_run or (has_run is None and not own) else has_run)
        status = own if has_run else status if has_run is False else None
    return found


def _blamed(steps: Sequence[Change | Run], output: str) -> dict[int, bool | None]:
    """The commands whose failure the output shows. None if it may be another's."""
    runs = {at: step for at, step in enumerate(steps) if isinstance(step, Run)}
    names = {at: " ".join(run.words[:3]) for at, run in runs.items() if does_work(run)}
    if not names:
        return {}
    is_mixed = any(_shown_from_elsewhere(steps))
    mended = max((found.start() for found in _ALL_PASSED.finditer(output)), default=0)
    general = [
        at for at in names if not any(k.search(names[at]) for k in (_TESTS, _LINTERS, _TYPES))
    ]
    blamed: dict[int, bool | None] = {}
    for kind, sign in _SIGNS.items():
        if sign.search(output):
            suspects = [at for at in names if not kind or kind.search(names[at])] or general
            # A script named for its tests may well lint, too.
            suspects = suspects or list(names)
            is_sure = len(suspects) == 1 and not is_mixed and sign.search(output, mended)
            blamed |= {at: True if is_sure else blamed.get(at) for at in suspects}
    return blamed


def _shown_from_elsewhere(steps: Sequence[Change | Run]) -> Iterator[bool]:
    """An old log may tell of old failures. One that the call has written does not."""
    written = {step.path.rpartition("/")[2] for step in steps if isinstance(step, Change)}
    for run in steps:
        if isinstance(run, Run) and run.joiner != "|" and run.words[0] in _SHOWING:
            named = {word.rpartition("/")[2] for word in run.words[1:]}
            yield bool(named) and written.isdisjoint(named)


def _made(run: Run, output: str) -> str:
    """Where the output does not name the target that failed, it may be the last."""
    targets = [word for word in run.words[1:] if not word.startswith("-") and "=" not in word]
    failed = _FAILED_TARGET.search(output)
    done = targets[: targets.index(failed[1]) if failed and failed[1] in targets else -1]
    return " ".join(["make", *done]) if done else ""
