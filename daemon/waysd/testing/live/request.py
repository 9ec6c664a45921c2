"""From what the user typed to what will run. Every fault is found before anything is spent."""

import os
import stat
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from waysd.base.errors import MisuseError, Problem
from waysd.base.rows import SuiteError
from waysd.testing.live.subject import Subject
from waysd.testing.matrix import NONE, MatrixRow, find_matrices, read_matrices
from waysd.testing.runner import warn

DEFAULT_OUT_DIR = Path("/tmp/skill-testing")


def read_rows(subject: Subject, named: Sequence[Path]) -> list[MatrixRow]:
    if overriding := os.environ.get("PROMPTS"):
        named = [Path(overriding)]
    matrices = []
    for place in named or [subject.folder]:
        if not (found := find_matrices(place) if place.is_dir() else [place]):
            raise MisuseError(f"{place} has no prompts.tsv, nor test/prompts.tsv; name the matrix")
        matrices += found
    if not (rows := read_matrices(dict.fromkeys(matrices))):
        raise MisuseError(f"{', '.join(map(str, matrices))}: there are no rows")
    resolved, problems = [], []
    for row in rows:
        try:
            resolved.append(resolve_row(subject, row))
        except MisuseError as error:
            problems.append(Problem(row.file, row.line, str(error)))
    if problems:
        raise SuiteError(problems)
    if unknown := sorted({row.expected for row in resolved} - {NONE, *subject.files}):
        warn(f"not among the {subject.noun}s that a prompt can bring: {', '.join(unknown)}")
    return resolved


def resolve_row(subject: Subject, row: MatrixRow) -> MatrixRow:
    is_none = row.expected.upper() == NONE
    return replace(row, expected=NONE if is_none else subject.resolve(row.expected))


def lone_row(subject: Subject, row_id: str, expected: str, prompt: str) -> MatrixRow:
    if not prompt.strip() or any(len(word.split()) != 1 for word in (row_id, expected)):
        raise MisuseError("--row needs an id and a name, each one word, and a prompt")
    return resolve_row(subject, MatrixRow(row_id.strip(), expected.strip(), prompt, "", 0))


def rows_by_id(rows: Sequence[MatrixRow], listed: Sequence[str]) -> list[MatrixRow]:
    known = {row.id for row in rows}
    wanted = {
        name for given in listed for name in ([given] if given in known else given.split(","))
    }
    if unknown := sorted(wanted - known):
        raise MisuseError(f"no row has the id {', '.join(unknown)}")
    return [row for row in rows if row.id in wanted]


def prepare_out_dir(folder: Path) -> None:
    """It will hold prompts and answers, and is often in /tmp, where anyone can make it first."""
    try:
        folder.mkdir(0o700, parents=True, exist_ok=True)
        for place in (folder.absolute(), *folder.absolute().parents):
            is_shared = place.parent.stat().st_mode & stat.S_IWOTH
            if is_shared and place.lstat().st_uid not in (0, os.getuid()):
                raise MisuseError(f"{place} belongs to another user; give another --out-dir")
        if folder == DEFAULT_OUT_DIR:  # the skill-testing scripts leave it open to all
            folder.chmod(0o700)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise MisuseError(
            f"{folder} cannot hold the results: {error.strerror}; give another --out-dir"
        ) from None
