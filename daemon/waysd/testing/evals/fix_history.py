"""ledger.yaml: the fix rules seen so far, and a line of history for each iteration.

It comes in two shapes, one written by tools and one by hand, and real files mix them.
"""

import contextlib
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from waysd.base.errors import FormatError, MisuseError
from waysd.base.files import write_atomically
from waysd.base.rows import read_text
from waysd.base.text import decode, edited
from waysd.base.yaml_edit import NULLS, YamlText, line_of
from waysd.testing.evals.self_report import UnclearPoint


@dataclass(frozen=True, slots=True)
class PastIteration:
    """An iteration, as far as the stopping rules care."""

    number: int
    new_rules: int
    counts: bool  # it has a rate, and no runner error


def rule_key(rule: object) -> str:
    """A ledger folds long lines, so runs of white space are all one."""
    return " ".join(rule.lower().split()) if isinstance(rule, str) else ""


class Ledger(YamlText):
    def __init__(self, text: str) -> None:
        super().__init__(text)
        for key in ("patterns", "iterations"):
            value = self.values.get(key, "")
            if not isinstance(value, list) and value not in NULLS:
                raise FormatError(line_of(text, [key]), f"`{key}` should be a list")

    @property
    def history(self) -> list[PastIteration]:
        past: list[PastIteration] = []
        known: set[str] = set()
        for entry in self._entries:
            rules = _hand_written_rules(entry)
            new = _integer(entry.get("new_unclear_count"))
            if new is None:
                named = _list(entry.get("new_rules")) or rules - known
                new = len(named) if named or rules or "new_rules" in entry else _unnamed(entry)
            known |= rules | set(map(rule_key, _list(entry.get("new_rules"))))
            numbers = (_integer(entry.get("iter")), _integer(entry.get("id")))
            following = past[-1].number + 1 if past else 1
            has_rate = _integer(entry.get("overall_pass_rate")) is not None
            counts = has_rate and not _integer(entry.get("runner_errors"))
            past.append(
                PastIteration(next((n for n in numbers if n is not None), following), new, counts)
            )
        return past

    @property
    def next_number(self) -> int:
        return max((past.number for past in self.history), default=0) + 1

    @property
    def status(self) -> object:
        convergence = self.values.get("convergence")
        return convergence.get("status") if isinstance(convergence, dict) else convergence

    @property
    def _entries(self) -> list[dict[str, Any]]:
        listed = _list(self.values.get("iterations"))
        return [entry for entry in listed if isinstance(entry, dict)]

    def start(self, suite: str, skill: str) -> None:
        if not self.values:
            for key, value in {"eval": suite, "skill": skill, "patterns": []}.items():
                self.put([key], value)

    def add_points(
        self, points: Sequence[UnclearPoint], number: int
    ) -> tuple[list[str], list[str]]:
        """Returns the new rules, and each sighting of a known one."""
        patterns = _list(self.values.get("patterns"))
        keys = [rule_key(p.get("rule") if isinstance(p, dict) else p) for p in patterns]
        known = set(keys).union(*map(_hand_written_rules, self._entries))
        new, reseen = [], []
        for point in points:
            if rule_key(point.rule) in known:
                reseen.append(point.rule)
            else:
                known.add(rule_key(point.rule))
                new.append(point)
        for key in dict.fromkeys(map(rule_key, reseen)):
            if key in keys:
                self._mark_seen(keys.index(key), number)
        if new:
            rows = [
                {"rule": point.rule, "seen_in": [number], "representative_issue": point.issue}
                for point in new
            ]
            self.append(["patterns"], rows)
        return [point.rule for point in new], reseen

    def _mark_seen(self, index: int, number: int) -> None:
        """Passed over where `seen_in` is not a plain list: the iteration names the rule too."""
        pattern = self.values["patterns"][index]
        if isinstance(pattern, dict):
            seen = pattern.get("seen_in", "")
            if seen in NULLS or (isinstance(seen, list) and str(number) not in seen):
                with contextlib.suppress(FormatError):
                    self.append(["patterns", index, "seen_in"], [number])

    def set_convergence(self, status: str, rationale: str) -> None:
        """Only where it is absent, or still the copy of an iteration's: a person's words stay."""
        current = self.values.get("convergence", "")
        verdict = {"status": status, "rationale": rationale}
        with contextlib.suppress(FormatError):
            if current in NULLS:
                self.put(["convergence"], verdict)
            elif isinstance(current, dict) and any(
                all(key in entry and entry[key] == current.get(key) for key in verdict)
                for entry in self._entries
            ):
                for key, value in verdict.items():
                    self.put(["convergence", key], value)


@contextlib.contextmanager
def _reading(path: Path) -> Iterator[Ledger]:
    try:
        yield Ledger(read_text(path) if os.path.lexists(path) else "")
    except FormatError as error:
        raise MisuseError(f"{path}:{error.line}: {error}. The ledger is left as it is") from error
    except MisuseError as error:
        raise MisuseError(f"{error}. The ledger is left as it is") from error


def load(path: Path) -> Ledger:
    with _reading(path) as ledger:
        return ledger


def rehearse(path: Path) -> None:
    """Make sure that an iteration could be added, before one is paid for."""
    with _reading(path) as ledger:
        ledger.add_points([UnclearPoint("", "", os.urandom(8).hex())], 0)
        ledger.append(["iterations"], [{"iter": 0}])
    _encoded(ledger, path)
    if not all(os.access(p, os.W_OK) for p in (path, path.resolve().parent) if p.exists()):
        raise MisuseError(f"{path} cannot be written")


@contextlib.contextmanager
def editing(path: Path) -> Iterator[Ledger]:
    with _reading(path) as ledger:
        yield ledger
    write_atomically(path, _encoded(ledger, path), private=False)


def _encoded(ledger: Ledger, path: Path) -> bytes:
    old = path.read_bytes() if path.exists() else b""
    with contextlib.suppress(ValueError):
        return edited(old, ledger.text)
    # Its encoding lacks a character. Whatever we add beyond ASCII is in quotes, and can be escaped.
    new = {c for c in set(ledger.text) - set(decode(old)) if not c.isascii()}
    try:
        return edited(old, ledger.text.translate({ord(c): f"\\U{ord(c):08x}" for c in new}))
    except ValueError as error:
        raise MisuseError(f"{path}: {error}. The ledger is left as it is") from None


def _list(value: object) -> list[Any]:
    return value if isinstance(value, list) else []


def _integer(value: object) -> int | None:
    """The first in a text such as `3`, `iter-3` or `97.2%`."""
    found = re.search(r"[0-9]{1,9}", value) if isinstance(value, str) else None
    return int(found[0]) if found else None


def _per_task(entry: dict[str, Any]) -> list[dict[str, Any]]:
    return [task for task in _list(entry.get("per_task")) if isinstance(task, dict)]


def _unnamed(entry: dict[str, Any]) -> int:
    """Unclear points that were counted by hand with no rule given. They may have been new."""
    by_task = sum(_integer(task.get("unclear")) or 0 for task in _per_task(entry))
    return _integer(entry.get("unclear_total")) or by_task


def _hand_written_rules(entry: dict[str, Any]) -> set[str]:
    holders = [entry, *_per_task(entry)]
    points = (point for holder in holders for point in _list(holder.get("unclear_points")))
    return {rule_key(p.get("general_fix_rule")) for p in points if isinstance(p, dict)} - {""}
