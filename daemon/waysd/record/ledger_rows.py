"""A ledger's entries as the store holds them: redacted, and without the text of any file."""

from contextlib import suppress
from dataclasses import replace

from pydantic import TypeAdapter, ValidationError

from waysd.base.redaction import redact
from waysd.engine.rules.ledger import Entry, Step
from waysd.engine.rules.outcomes import REFORMATTING
from waysd.engine.rules.values import Change

_ENTRY = TypeAdapter(Entry)


def row_of(entry: Entry, *, with_text: bool) -> str:
    """Without text it still shows that a call was made, so that its absence proves nothing."""
    if with_text or entry.is_stop:
        entry = replace(entry, steps=tuple(map(_redacted, entry.steps)))
    else:
        entry = replace(entry, steps=(), is_whole=False)
    return _ENTRY.dump_json(entry, exclude_defaults=True).decode()


def entry_in(row: str) -> Entry | None:
    with suppress(ValidationError):
        return _ENTRY.validate_json(row)
    return None


def _redacted(step: Step) -> Step:
    what = step.what
    if isinstance(what, Change):
        edits = what.edits if what.edits == REFORMATTING else ()
        return replace(step, what=replace(what, path=redact(what.path), edits=edits))

    def spelt(texts: tuple[bytes, ...]) -> tuple[bytes, ...]:
        return tuple(redact(text.decode("utf-8", "ignore")).encode() for text in texts)

    # The rest may be a message or a script. A secret is known by the words around it.
    words = [word for word in what.words if word.split() == [word]]
    run = replace(
        what,
        words=tuple(redact(" ".join(words)).split(" ")),
        folder=redact(what.folder),
        spellings=spelt(what.spellings),
        openings=spelt(what.openings),
    )
    return replace(step, what=run)
