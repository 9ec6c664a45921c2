"""Internal: what `hookclient replay --against` and `--transcript` run."""

from contextlib import closing
from pathlib import Path

from hookclient import delegation
from waysd.library.library import Library
from waysd.whatif.rerun import rerun


def _respond(
    session: str | None, transcript: str | None, against: str | None, project: str | None
) -> object:
    files = (Path(path) if path else None for path in (transcript, against))
    with closing(Library()) as library:
        return rerun(library, session, next(files), next(files), project)


delegation.answer(_respond)
