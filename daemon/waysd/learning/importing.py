"""A file of labelled prompts, as labels of one project's ways."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from waysd.base.errors import MisuseError
from waysd.base.redaction import clean
from waysd.base.rows import SuiteError, read_text
from waysd.corpus.sidecars import parse_rows, required_text
from waysd.learning.weights.labelled import Labelled
from waysd.record.labels import Label, Labeller, Labels, Need, require_text, root_key
from waysd.workspace.workspace import Workspace

_MAX_FILE_BYTES = 256 * 1024 * 1024
_FAULTS_SHOWN = 10


@dataclass(frozen=True, slots=True)
class Imported:
    rows: int
    new_labels: int
    unknown_ways: list[str]


def read_rows(path: Path) -> list[Labelled]:
    """All or nothing: a row that lost a `must` would teach the opposite."""
    rows, problems = parse_rows(read_text(path, _MAX_FILE_BYTES), str(path), _row)
    if problems:
        raise SuiteError(problems[:_FAULTS_SHOWN])
    if not rows:
        raise MisuseError(f"{path} has no rows")
    return [row for _, row in rows]


def _row(row: dict[str, Any]) -> Labelled:
    prompt = required_text(row, "prompt")
    if not row.keys() & {"must", "ok"}:
        raise ValueError("`must` is missing; [] says that the prompt needs no way")
    source = str(row.get("source") or "").encode("utf-8", "replace").decode()
    return Labelled(prompt=prompt, source=source, must=_ids(row, "must"), ok=_ids(row, "ok"))


def _ids(row: dict[str, Any], key: str) -> frozenset[str]:
    value = row.get(key) or []
    listed = value.split(",") if isinstance(value, str) else value
    if not isinstance(listed, list) or not all(isinstance(way, str) for way in listed):
        raise ValueError(f"`{key}` must be a list of ways' ids")
    return frozenset(filter(None, (way.strip().strip("/") for way in listed)))


def keep(rows: Sequence[Labelled], file: str, workspace: Workspace, labels: Labels) -> Imported:
    require_text(workspace.settings)
    ways = [way for way in workspace.corpus.ways.values() if way.alias]
    keys = {root: root_key(root) for root in {way.root for way in ways}}
    roots = {way.id: keys[way.root] for way in ways}
    named = {way for row in rows for way in row.must | row.ok}
    if not roots or (named and named.isdisjoint(roots)):
        raise MisuseError(f"{file} names no way of this project; --project chooses another")
    rosters = {
        root: labels.name_roster(way for way in roots if roots[way] == root)
        for root in sorted(set(roots.values()))
    }
    earlier: defaultdict[str, set[str]] = defaultdict(set)
    for prompt, way, root in labels.pairs(Labeller.FILE):
        known = earlier[prompt]
        if roots.get(way) == root:
            known.add(way)
    alike = defaultdict(list)
    for row in rows:
        # A file is often read again with a few rows more. What is stored was redacted then.
        alike[row.prompt if row.prompt in earlier else clean(row.prompt)].append(row)

    def said(prompt: str) -> Iterator[tuple[str, str, Need]]:
        needs = dict.fromkeys(earlier[prompt], Need.NO) | _agreed(alike[prompt])
        yield from ((way, roots[way], needs[way]) for way in sorted(needs) if way in roots)
        yield from ((roster, root, Need.NO) for root, roster in rosters.items())

    project, file = workspace.place.project, os.fsencode(file).decode("utf-8", "replace")
    new = [
        Label(prompt, *about, Labeller.FILE, project=project, file=file, batch=same[0].source)
        for prompt, same in alike.items()
        for about in said(prompt)
    ]
    unknown = sorted(named - workspace.corpus.ways.keys())
    return Imported(len(rows), labels.add(new, workspace.settings, are_clean=True), unknown)


def _agreed(rows: Sequence[Labelled]) -> dict[str, Need]:
    """Of rows with one prompt, most must agree on a `must`. A way in dispute is `ok`."""
    votes = Counter(way for row in rows for way in row.must)
    named = {way for row in rows for way in row.must | row.ok}
    return {way: Need.MUST if 2 * votes[way] > len(rows) else Need.OK for way in named}
