"""Internal: what `hookclient replay --against` and `--transcript` run."""

from contextlib import closing
from pathlib import Path

from waysd.base import delegation
from waysd.history.whatif.rerun import rerun
from waysd.workspace.library import Library


def _respond(
    session: str | None, transcript: str | None, against: str | None, project: str | None
) -> object:
    files = (Path(path) if path else None for path in (transcript, against))
    with closing(Library()) as library:
        return rerun(library, session, next(files), next(files), project)


delegation.answer(_respond)
