"""What someone has said about a way on a prompt, and where that is kept."""

import hashlib
import json
import sqlite3
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cache

from waysd.base.errors import UserError
from waysd.base.project import in_main_checkout
from waysd.base.redaction import clean
from waysd.engine.settings import Settings
from waysd.engine.way import Root, Way
from waysd.record.events import Origin
from waysd.record.formats import timestamp
from waysd.record.store import Store
from waysd.record.store_file import DROP_STALE_HEADS

_ROSTER = "*/"
# A repeat is dropped only if it has the same owner, who alone may remove it, and nothing has
# contradicted it since. The user's word on a prompt may be contradicted on its twin.
_INSERT_IF_NEW = """
    INSERT INTO labels
        (pair, verdict, ts, source, project, session, frame, file, batch, prompt, way, root, p_yes)
    SELECT ?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13
    WHERE NOT EXISTS (
        SELECT 1 FROM labels AS said
        WHERE (pair, verdict, project, session, file, aside) = (?1, ?2, ?5, ?6, ?8, 0)
        AND NOT EXISTS (SELECT 1 FROM labels WHERE pair = ?1 AND id > said.id AND verdict != ?2)
        AND NOT (?4 = 'user' AND EXISTS (
            SELECT 1 FROM labels WHERE source = ?4 AND id > said.id AND way = ?11 AND verdict != ?2
        ))
    )
"""
_ROWS_AT_ONCE = 500  # in one transaction, so that a long file never keeps a hook waiting


class Labeller(StrEnum):
    """Weakest first."""

    JUDGE = "judge"
    FILE = "file"
    USER = "user"

    @property
    def rank(self) -> int:
        return _RANKS[self]


_RANKS = {source: rank for rank, source in enumerate(Labeller, 1)}


class Need(StrEnum):
    MUST = "must"
    OK = "ok"  # it does no harm, and need not fire
    NO = "no"


class NoTextError(UserError):
    def __init__(self) -> None:
        super().__init__(
            "labels cannot be kept: each holds its prompt's text, and `store_text: false` forbids"
            " writing that"
        )


@dataclass(frozen=True, slots=True)
class Label:
    prompt: str
    way: str
    root: str  # see `root_key`
    need: Need
    source: Labeller
    p_yes: float | None = None  # the judge's
    project: str = ""
    session: str = ""
    frame: str = ""
    file: str = ""
    batch: str = ""  # a file's `source`: such rows are alike, as a session's are
    ts: str = field(default_factory=timestamp)
    id: int = 0  # given by the store, in order
    aside: bool = False  # its fit was undone or refused, so no later one takes it

    @property
    def is_roster(self) -> bool:
        return self.way.startswith(_ROSTER)


def root_key(root: Root) -> str:
    """Tells one root's way from another's of the same id. The bundled ways move with upgrades."""
    return root.name if root.name == "bundled" else in_main_checkout(root.path)


def require_text(settings: Settings) -> None:
    if not settings.store_text:
        raise NoTextError


class Labels:
    """Labels are only ever added or forgotten, so a fit can name its own. Raises StoreError."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def record_verdicts(
        self,
        origin: Origin,
        prompt: str,
        verdicts: Iterable[tuple[Way, float]],
        threshold: float,
        settings: Settings,
    ) -> int:
        """Keep a judge's `p_yes` for each way. Returns how many were new; raises NoTextError."""
        where, labels = (origin.project, origin.session, origin.frame), []
        for way, p_yes in verdicts:
            said = Need.MUST if p_yes >= threshold else Need.NO, Labeller.JUDGE, p_yes
            labels.append(Label(prompt, way.id, root_key(way.root), *said, *where))
        return self.add(labels, settings)

    def add(self, labels: Iterable[Label], settings: Settings, *, are_clean: bool = False) -> int:
        """Redact and keep those that say something new. Returns how many."""
        require_text(settings)
        labels = [label for label in labels if label.prompt.strip()]
        redacted = {
            text: text if are_clean else clean(text) for text in {label.prompt for label in labels}
        }
        added = 0
        for start in range(0, len(labels), _ROWS_AT_ONCE):
            rows = [_row(it, redacted[it.prompt]) for it in labels[start : start + _ROWS_AT_ONCE]]
            with self._store.transaction() as db:
                added += db.executemany(_INSERT_IF_NEW, rows).rowcount
        return added

    def read(self, source: Labeller | None = None) -> list[Label]:
        """Oldest first."""
        with self._store.transaction() as db:
            return read_labels(db, source)

    def pairs(self, source: Labeller) -> list[tuple[str, str, str]]:
        """Of each label, only its prompt, way and root."""
        rows = self._store.execute("SELECT prompt, way, root FROM labels WHERE source = ?", source)
        home = cache(_home_of)
        return [(prompt, way, home(root)) for prompt, way, root in rows]

    def name_roster(self, ways: Iterable[str]) -> str:
        """A `way` that stands for all of these, less those that the prompt's other labels name.

        A file's row says "no" to every way that it leaves out, but not to one written later.
        """
        listed = json.dumps(sorted(ways))
        name = _ROSTER + _digest(listed)
        self._store.execute("INSERT OR IGNORE INTO rosters VALUES (?, ?)", name, listed)
        return name

    def rosters(self) -> dict[str, list[str]]:
        rows = self._store.execute("SELECT * FROM rosters")
        return {name: json.loads(ways) for name, ways in rows}

    def extent(self) -> tuple[int | None, int]:
        """The newest id, and how many there are. Any addition or removal changes it."""
        query = "SELECT (SELECT max(id) FROM labels), (SELECT count(*) FROM labels)"
        return tuple(self._store.execute(query)[0])

    def count_after(self, label: int) -> tuple[int, int]:
        """All that are newer, and the user's among them."""
        query = "SELECT count(*), count(*) FILTER (WHERE source = ?) FROM labels WHERE id > ?"
        return tuple(self._store.execute(query, Labeller.USER, label)[0])

    def vectors(self, model: str) -> tuple[list[tuple[str, bytes, str]], dict[str, int]]:
        """The prompts that have one, each with it and its stems; and a label of every prompt."""
        query = "SELECT prompt, vector, stems FROM label_vectors JOIN labels ON id = label"
        with self._store.transaction() as db:
            rows = db.execute(query + " WHERE model = ?", [model]).fetchall()
            return rows, dict(db.execute("SELECT prompt, id FROM labels").fetchall())

    def keep_vectors(self, rows: Iterable[tuple[str, bytes, str, int | None]]) -> None:
        """Each is a model, a vector, stems and the label with which it will go."""
        keep = "INSERT OR REPLACE INTO label_vectors SELECT id, ?, ?, ? FROM labels WHERE id = ?"
        with self._store.transaction() as db:
            db.executemany(keep, rows)

    def set_aside(self, ids: Collection[int]) -> None:
        with self._store.transaction() as db:
            db.executemany("UPDATE labels SET aside = 1 WHERE id = ?", [[at] for at in ids])

    def forget(self, ids: Collection[int]) -> None:
        """And the heads that were fitted on any of them."""
        with self._store.transaction() as db:
            db.executemany("DELETE FROM labels WHERE id = ?", [[at] for at in ids])
            db.execute(DROP_STALE_HEADS)
        self._store.scrub()


def read_labels(db: sqlite3.Connection, source: Labeller | None = None) -> list[Label]:
    rows = db.execute(
        "SELECT verdict, source, prompt, way, root, p_yes, project, session, frame, file, batch,"
        f" ts, id, aside FROM labels {'WHERE source = ?' if source else ''} ORDER BY id",
        [source] if source else [],
    )
    home, needs, sources = cache(_home_of), cache(Need), cache(Labeller)
    return [
        Label(prompt, way, home(root), needs(need), sources(said_by), *rest)
        for need, said_by, prompt, way, root, *rest in rows
    ]


def _home_of(root: str) -> str:
    """A label that was stored under a worktree's root is its main checkout's."""
    return in_main_checkout(root) if root.startswith("/") else root


def by_authority(labels: Iterable[Label]) -> list[Label]:
    """Where two disagree, the later in this order stands."""
    return sorted(labels, key=lambda it: (it.source.rank, not it.is_roster, it.id))


def standing(labels: Iterable[Label]) -> list[Label]:
    """Less those that another overrules."""
    return list({(it.prompt, it.root, it.way): it for it in by_authority(labels)}.values())


def _digest(text: str) -> str:
    return hashlib.blake2b(text.encode("utf-8", "replace"), digest_size=12).hexdigest()


def _row(label: Label, prompt: str) -> tuple[object, ...]:
    pair = _digest("\0".join((label.source, label.root, label.way, prompt)))
    return (
        *(pair, label.need, label.ts, label.source, label.project, label.session, label.frame),
        *(label.file, label.batch, prompt, label.way, label.root, label.p_yes),
    )
