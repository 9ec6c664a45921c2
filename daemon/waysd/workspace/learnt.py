"""What has been learnt, as matching uses it. Any process may change it, so it is read afresh."""

import contextlib
import hashlib
import re
import sqlite3
import threading
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from hookclient import paths
from waysd.base import data
from waysd.base.errors import UserError
from waysd.engine.way import Way
from waysd.matching.embedding import inspection, model_files
from waysd.matching.embedding.embedder import Embedder
from waysd.matching.fused import trained
from waysd.matching.fused.heads import Heads
from waysd.matching.fused.matcher import FusedIndex
from waysd.matching.interface import Index
from waysd.record.fits import State, read_fits, read_heads, read_stamp
from waysd.record.labels import Label, Labeller, read_labels, root_key
from waysd.record.store_file import open_store
from waysd.workspace.corrections import Corrections
from waysd.workspace.recent import Recent
from waysd.workspace.settings.layers import read_settings
from waysd.workspace.variant import Variant

_FITS_WARM = 4
_MATCHER_FILES = ("fused.json", "ordinary.jsonl")
_TRAINED_FILES = (model_files.ADAPTER, trained.FILE)


@cache
def current_basis() -> str:
    """Names the matcher that fits are made on top of. An upgrade or another model changes it.

    A fit with another basis has no say, and the next refit starts afresh.
    """
    model, folder = model_files.chosen("en", read_settings())
    shipped = b"".join(data.fitted(name).read_bytes() for name in _MATCHER_FILES)
    # The lines that name the weights' model change no score, and must not outdate a fit.
    shipped = re.sub(rb'(?m)^  "(?:model|revision)": .*\n', b"", shipped)
    named = f"{model.name} {model.revision}".encode("utf-8", "replace")
    basis = hashlib.blake2b(named + shipped, digest_size=8)
    if model.is_named:  # its files may change under the same name
        basis.update(inspection.stamp(model, folder).encode())
    for name in _TRAINED_FILES if model.adapter else ():
        with contextlib.suppress(OSError):  # health reports it
            basis.update(data.fitted(name).read_bytes())
    return basis.hexdigest()


@dataclass(frozen=True, eq=False)
class Learnt:
    fit: int | None = None
    heads: Mapping[str, Heads] = field(default_factory=dict)  # by root
    corrections: Corrections = field(default_factory=lambda: Corrections(()))


NOTHING = Learnt()


class Teacher:
    """Applies it to one project's ways. Each gets only what was learnt of its own root."""

    def __init__(self, learnt: Learnt, ways: Sequence[Way]) -> None:
        self._learnt = learnt
        keys = {root: root_key(root) for root in {way.root for way in ways}}
        self._roots = {way.id: keys[way.root] for way in ways}
        by_root = defaultdict(set)
        for way, root in self._roots.items():
            by_root[root].add(way)
        self._fits = [(it, by_root[root]) for root, it in learnt.heads.items() if root in by_root]
        self._last: tuple[Index, Index] | None = None

    @property
    def fit(self) -> int | None:
        return self._learnt.fit if self._fits else None

    def taught(self, index: Index | None) -> Index | None:
        if not (self._fits and isinstance(index, FusedIndex)):
            return index
        last = self._last
        if last is None or last[0] is not index:
            last = self._last = index, index.taught(self._fits)
        return last[1]

    def corrections(self, prompt: str, embedder: Embedder | None) -> dict[str, bool]:
        def applies(label: Label) -> bool:
            return self._roots.get(label.way) == label.root

        return self._learnt.corrections.on(prompt, applies, embedder)


class LearntReader:
    """Never writes. A store that is absent or unreadable has taught nothing."""

    def __init__(self) -> None:
        self._path = Path(paths.store())
        self._lock = threading.Lock()
        self._db: sqlite3.Connection | None = None
        self._inode = 0
        self._known: Recent[int | None, tuple[object, Learnt]] = Recent(_FITS_WARM)

    def read(self, variant: Variant) -> Learnt:
        """Raises UserError if the variant pins a fit that is not kept."""
        if variant.alone and variant.fit is None:
            return NOTHING
        with self._lock:
            try:
                return self._current(self._connection(), variant.fit)
            except (OSError, ValueError, sqlite3.Error):
                self._disconnect()
        if variant.fit:
            raise UserError(f"fit {variant.fit} cannot be read from {self._path}")
        return NOTHING

    def close(self) -> None:
        with self._lock:
            self._disconnect()

    def _connection(self) -> sqlite3.Connection:
        inode = self._path.stat().st_ino
        if self._db is None or inode != self._inode:
            self._disconnect()
            self._db, self._inode = open_store("read", 0.2, self._path), inode
        return self._db

    def _disconnect(self) -> None:
        if self._db:
            self._db.close()
        self._db = None

    def _current(self, db: sqlite3.Connection, pinned: int | None) -> Learnt:
        in_force, kept, *said = read_stamp(db)
        number = in_force if pinned is None else pinned
        stamp = (self._inode, number, kept), said

        def renew(known: tuple[object, Learnt] | None) -> tuple[object, Learnt]:
            if known and known[0] == stamp:
                return known
            heads = _heads_of(db, number, whole=pinned is not None) if number else {}
            return stamp, Learnt(number or None, heads, Corrections(read_labels(db, Labeller.USER)))

        return self._known.refresh(pinned, renew)[1]


def _heads_of(db: sqlite3.Connection, number: int, *, whole: bool) -> dict[str, Heads]:
    fits = read_fits(db, "WHERE id = ? AND state != ?", number, State.REFUSED)
    fits = [fit for fit in fits if fit.basis == current_basis()]
    rows = fits[0].heads if fits else {}
    loaded = {root: Heads.from_bytes(read_heads(db, row)) for root, row in rows.items()}
    if whole and not (fits and all(loaded.values())):
        raise UserError(f"fit {number} is no longer kept, or was not made for this matcher")
    return {root: heads for root, heads in loaded.items() if heads}
