"""What a way's files say: that it is broken, shadowed, or not loaded at all."""

import difflib
import os
from collections.abc import Iterator

from waysd.base import data
from waysd.base.errors import Problem, UserError
from waysd.base.reading import LINK_REFUSED
from waysd.base.wording import full_id
from waysd.corpus.roots import UNTIL_TRUSTED, scan_root
from waysd.engine.way import Kind, Root, Way
from waysd.history.why.recorded import Reason
from waysd.workspace.workspace import Workspace


def identify(asked: str, workspace: Workspace, recorded: set[str]) -> str:
    """`recorded` are the ways that the session knew, some of which may have gone."""
    in_files = {way_id for way_id, _ in _problems(workspace)} - {""}
    known = {*workspace.corpus.ways, *workspace.corpus.checks, *in_files, *recorded}
    if asked not in known and os.path.exists(asked):
        folder = asked if os.path.isdir(asked) else os.path.dirname(os.path.abspath(asked))
        asked = _id_of(os.path.realpath(folder), workspace, real=True) or asked
    if (way := full_id(asked, known)) in known:
        return way
    if (way := full_id(asked, _bundled_ids())) in _bundled_ids():
        return way
    endings = {other.rpartition("/")[2]: other for other in sorted(known)}
    close = difflib.get_close_matches(way, [*known, *endings], n=1)
    hint = f" Did you mean {endings.get(close[0], close[0])}?" if close else ""
    folders = ", ".join(scan.root.path for scan in workspace.scans)
    raise UserError(
        f"no way has the id {way}.{hint} Ways are read from <root>/<id>/<name>.md in: {folders}"
    )


def from_files(way_id: str, workspace: Workspace) -> Iterator[Reason]:
    way = workspace.corpus.ways.get(way_id)
    problems = [problem for about, problem in _problems(workspace) if about == way_id]
    for problem in (p for p in problems if not p.is_warning or way is None):
        if problem.message.startswith((UNTIL_TRUSTED, LINK_REFUSED)):
            yield Reason(
                "shadowed" if way else "not_loaded",
                f"{problem.file}: {problem.message}.",
                "if you trust this project, run `ways trust`",
                {"file": problem.file},
            )
            continue
        yield Reason(
            "parse_error",
            f"Its file has an error: {problem.file}:{problem.line}: {problem.message}.",
            "mend that line; `ways author lint` checks it, and the next call reads it again",
            {"file": problem.file, "line": problem.line},
        )
    for other in _shadowed(way, workspace) if way else ():
        if any(p.file == other.path and p.message == UNTIL_TRUSTED for p in problems):
            continue
        yield Reason(
            "shadowed",
            f"{other.path} is shadowed: a way of the same id in a higher root is used instead, "
            f"{way and way.path}.",
            "edit the one in use, or give one of the two another id",
            {"file": other.path},
        )
    if way is None and not problems:
        if way_id in workspace.corpus.checks:
            yield Reason("not_loaded", "There is a check of this id, but no way.", "write the way")
        elif way_id in _bundled_ids():
            explanation = "It is a bundled way, and the bundled ways are switched off."
            yield Reason(
                "switched_off", explanation, "remove `bundled: false`, or unset WAYS_ROOTS"
            )
        else:
            yield Reason("not_loaded", "No root has a way of this id any more.")


def overriding(asked: str, way: Way, workspace: Workspace, findings: list[Reason]) -> Reason | None:
    """Why the file that the user must mean is not the one in use, if it is not."""
    named = os.path.realpath(asked) if os.path.exists(asked) else None
    folders = [scan.root.path + "/" for scan in workspace.scans]
    higher = tuple(folders[: folders.index(way.root.path + "/")])
    for finding in findings:
        file = str(finding.figures.get("file", ""))
        if named and named != os.path.realpath(way.path) and named == os.path.realpath(file):
            return finding
        if finding.cause == "parse_error" and file.startswith(higher) and not named:
            return finding
    return None


def _shadowed(way: Way, workspace: Workspace) -> Iterator[Way]:
    for other in (other for scan in workspace.scans for other in scan.ways):
        is_rival = other.id == way.id and other.kind is not Kind.CHECK and other.root != way.root
        if is_rival and os.path.realpath(other.path) != os.path.realpath(way.path):
            yield other


def _problems(workspace: Workspace) -> list[tuple[str, Problem]]:
    """Each with the id of its folder."""
    return [(_id_of(os.path.dirname(p.file), workspace), p) for p in workspace.corpus.problems]


def _id_of(folder: str, workspace: Workspace, *, real: bool = False) -> str:
    tops = (os.path.realpath(s.root.path) if real else s.root.path for s in workspace.scans)
    return next((folder[len(top) + 1 :] for top in tops if folder.startswith(top + "/")), "")


def _bundled_ids() -> set[str]:
    return {way.id for way in scan_root(Root("bundled", str(data.BUNDLED_WAYS))).ways}
