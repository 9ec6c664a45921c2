"""What someone has said about a way on a prompt, and where that is kept."""

import hashlib
import os
import time
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from enum import StrEnum

from hookclient.errors import UserError
from waysd.claude.payload import clean
from waysd.corpus.way import Root, Way
from waysd.record.events import Origin
from waysd.record.store import Store
from waysd.settings.values import Settings

# As a label's way: each way of the root that no other label of the prompt names.
OTHER_WAYS = "*"
_COLUMNS = "ts, source, project, session, frame, file, prompt, way, root, verdict, p_yes"
_ROWS_AT_ONCE = 500  # in one transaction, so that a long file never keeps a hook waiting


class Source(StrEnum):
    """Weakest first."""

    JUDGE = "judge"
    FILE = "file"
    USER = "user"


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


def now() -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())


@dataclass(frozen=True, slots=True)
class Label:
    prompt: str
    way: str
    root: str  # see `root_key`
    need: Need
    source: Source
    p_yes: float | None = None  # the judge's
    project: str = ""
    session: str = ""
    frame: str = ""
    file: str = ""
    ts: str = field(default_factory=now)
    id: int = 0  # given by the store, in order
    aside: bool = False  # its fit was undone or refused, so no later one takes it


def root_key(root: Root) -> str:
    """Tells one root's way from another's of the same id. The bundled ways move with upgrades."""
    return root.name if root.name == "bundled" else os.path.realpath(root.path)


def require_text(settings: Settings) -> None:
    if not getattr(settings, "store_text", True):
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
        labels = [
            Label(
                prompt,
                way.id,
                root_key(way.root),
                Need.MUST if p_yes >= threshold else Need.NO,
                Source.JUDGE,
                p_yes,
                origin.project,
                origin.session,
                origin.frame,
            )
            for way, p_yes in verdicts
        ]
        return self.add(labels, settings)

    def add(self, labels: Iterable[Label], settings: Settings) -> int:
        """Redact and keep those that say something new. Returns how many."""
        require_text(settings)
        labels = [label for label in labels if label.prompt.strip()]
        redacted = {text: clean(text) for text in {label.prompt for label in labels}}
        added = 0
        for start in range(0, len(labels), _ROWS_AT_ONCE):
            rows = [_row(it, redacted[it.prompt]) for it in labels[start : start + _ROWS_AT_ONCE]]
            with self._store.transaction() as db:
                added += db.executemany(
                    f"INSERT INTO labels ({_COLUMNS}, pair)"
                    " SELECT ?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12 WHERE ?10 IS NOT"
                    " (SELECT verdict FROM labels WHERE pair = ?12 AND NOT aside"
                    " ORDER BY id DESC LIMIT 1)",
                    rows,
                ).rowcount
        return added

    def read(self, source: Source | None = None) -> list[Label]:
        """Oldest first."""
        where = "WHERE source = ?" if source else ""
        with self._store.transaction() as db:
            rows = db.execute(
                "SELECT prompt, way, root, verdict, source, p_yes, project, session, frame, file,"
                f" ts, id, aside FROM labels {where} ORDER BY id",
                [source] if source else [],
            ).fetchall()
        return [Label(*r[:3], Need(r[3]), Source(r[4]), *r[5:12], bool(r[12])) for r in rows]  # type: ignore[call-arg]

    def set_aside(self, ids: Collection[int]) -> None:
        with self._store.transaction() as db:
            db.executemany("UPDATE labels SET aside = 1 WHERE id = ?", [[at] for at in ids])

    def forget(self, ids: Collection[int]) -> None:
        with self._store.transaction() as db:
            db.execute("PRAGMA secure_delete = ON")
            db.executemany("DELETE FROM labels WHERE id = ?", [[at] for at in ids])


def _row(label: Label, prompt: str) -> tuple[object, ...]:
    said = "\0".join((label.source, label.root, label.way, prompt)).encode("utf-8", "replace")
    where = label.project, label.session, label.frame, label.file
    pair = hashlib.blake2b(said, digest_size=12).hexdigest()
    return (
        *(label.ts, label.source, *where),
        *(prompt, label.way, label.root, label.need, label.p_yes, pair),
    )
