"""The numbered fits in the private store. A fit holds label ids and numbers, and no text."""

import json
import sqlite3
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum

from pydantic import TypeAdapter

from waysd.record.formats import timestamp
from waysd.record.labels import Labeller
from waysd.record.store import Store
from waysd.record.store_file import DROP_STALE_HEADS

_PAST_HEADS_BYTES = 32 * 1024 * 1024
_REFUSALS_KEPT = 20


class State(StrEnum):
    ADOPTED = "adopted"
    REFUSED = "refused"
    UNDONE = "undone"
    REMADE = "remade"  # it lost heads, and the next fit took its place


@dataclass(frozen=True, slots=True)
class Figures:
    """Counts of (prompt, way) pairs that have a label."""

    must: int = 0
    found: int = 0  # of those, fired
    harmless: int = 0  # fired, and labelled `ok`
    wrong: int = 0

    @property
    def precision(self) -> float | None:
        fires = self.found + self.harmless + self.wrong
        return (self.found + self.harmless) / fires if fires else None

    @property
    def recall(self) -> float | None:
        return self.found / self.must if self.must else None

    @property
    def f1(self) -> float:
        precision, recall = self.precision, self.recall
        return 2 * precision * recall / (precision + recall) if precision and recall else 0.0


@dataclass(frozen=True, slots=True)
class Passes:
    """Prompts on which the right way, or none, fires."""

    total: int = 0
    passed: int = 0
    strays: int = 0  # fires of ways that are no kin of the right one


@dataclass(frozen=True, slots=True)
class Standing:
    held_back: Figures = Figures()
    golden: Passes = Passes()
    descriptions: Passes = Passes()  # which stand in for the golden prompts that ways lack


@dataclass(frozen=True, slots=True)
class RootTrial:
    """One root's part in a refit."""

    root: str
    prompts: int = 0
    before: Standing = Standing()
    after: Standing = Standing()
    refusal: str = ""  # empty: adopted
    is_harmful: bool = False  # worse by more than chance, so more labels are unlikely to mend it
    weakened: dict[str, float] = field(default_factory=dict)  # way to its strength


@dataclass(frozen=True, slots=True)
class Fit:
    heads: dict[str, int] = field(default_factory=dict)  # root to a row of the `heads` table
    trials: list[RootTrial] = field(default_factory=list)
    # What the store held then: the newest label's id, and how many there were.
    newest_label: int = 0
    label_count: int = 0
    state: State = State.ADOPTED
    ts: str = field(default_factory=timestamp)
    id: int = 0
    basis: str = ""  # names the matcher that it was made on top of


_FIT = TypeAdapter(Fit)
# Asked on every call, so each part is answered from an index.
_STAMP = f"""
    SELECT (SELECT id FROM fits WHERE state = '{State.ADOPTED}' ORDER BY id DESC LIMIT 1),
        (SELECT count(*) FROM heads), count(*), max(id) FROM labels WHERE source = '{Labeller.USER}'
"""


def read_fits(db: sqlite3.Connection, where: str = "", *values: object) -> list[Fit]:
    """Newest first."""
    rows = db.execute(f"SELECT id, state, detail FROM fits {where}", values)
    found = [replace(_FIT.validate_json(text), id=at, state=State(s)) for at, s, text in rows]
    return sorted(found, key=lambda fit: -fit.id)


def read_stamp(db: sqlite3.Connection) -> tuple[int | None, int, int, int | None]:
    """The fit in force, how many heads are kept, and the user's labels' count and newest id."""
    return tuple(db.execute(_STAMP).fetchall()[0])


def read_heads(db: sqlite3.Connection, heads: int) -> bytes:
    """Empty if they have been dropped."""
    row = db.execute("SELECT content FROM heads WHERE id = ?", [heads]).fetchone()
    return bytes(row[0]) if row else b""


class Fits:
    def __init__(self, store: Store) -> None:
        self._store = store

    def history(self, limit: int) -> list[Fit]:
        with self._store.transaction() as db:
            return read_fits(db, "ORDER BY id DESC LIMIT ?", limit)

    def in_force(self) -> Fit | None:
        with self._store.transaction() as db:
            found = read_fits(db, "WHERE state = ? ORDER BY id DESC LIMIT 1", State.ADOPTED)
        return found[0] if found else None

    def newest_accepted(self) -> dict[str, int]:
        """By root, the id up to which its labels have been adopted. This outlasts the heads."""
        with self._store.transaction() as db:
            adopted = reversed(read_fits(db, "WHERE state = ?", State.ADOPTED))
        newest: dict[str, int] = {}
        for fit in adopted:
            # Heads that it kept may come from a fit that was remade.
            newest = dict.fromkeys(fit.heads, fit.newest_label) | newest
            newest |= {trial.root: fit.newest_label for trial in fit.trials if not trial.refusal}
        return newest

    def content(self, heads: int) -> bytes:
        with self._store.transaction() as db:
            return read_heads(db, heads)

    def labels_of(self, fit: Fit) -> dict[str, frozenset[int]]:
        """By root, for those whose heads are still kept."""
        return {
            root: frozenset(json.loads(labels))
            for root, heads in fit.heads.items()
            for (labels,) in self._store.execute("SELECT labels FROM heads WHERE id = ?", heads)
        }

    def is_whole(self, fit: Fit) -> bool:
        """Whether all its heads are still kept."""
        kept = self._store.execute("SELECT id FROM heads")
        return {*fit.heads.values()} <= {row for (row,) in kept}

    def add(self, fit: Fit, new_heads: Mapping[str, tuple[bytes, Collection[int]]]) -> Fit:
        """Number it. `new_heads` has, by root, their content and their labels."""
        with self._store.transaction() as db:
            heads = dict(fit.heads)
            for root, (content, labels) in new_heads.items():
                row = json.dumps(sorted(labels)), content
                heads[root] = (
                    db.execute("INSERT INTO heads VALUES (NULL, ?, ?)", row).lastrowid or 0
                )
            fit = replace(fit, heads=heads)
            described = fit.ts, fit.state, _FIT.dump_json(fit).decode()
            number = db.execute("INSERT INTO fits VALUES (NULL, ?, ?, ?)", described).lastrowid
            db.execute(DROP_STALE_HEADS)  # a purge does not wait for a refit
            _trim(db, spared=heads.values())
        return replace(fit, id=number or 0)

    def mark(self, fit: Fit, state: State) -> None:
        self._store.execute("UPDATE fits SET state = ? WHERE id = ?", state, fit.id)


def _trim(db: sqlite3.Connection, spared: Collection[int]) -> None:
    room = _PAST_HEADS_BYTES
    for at, size in db.execute("SELECT id, length(content) FROM heads ORDER BY id DESC").fetchall():
        if at not in spared and (room := room - size) < 0:
            db.execute("DELETE FROM heads WHERE id = ?", [at])
    db.execute(
        "DELETE FROM fits WHERE id IN"
        " (SELECT id FROM fits WHERE state = ? ORDER BY id DESC LIMIT -1 OFFSET ?)",
        (State.REFUSED, _REFUSALS_KEPT),
    )
