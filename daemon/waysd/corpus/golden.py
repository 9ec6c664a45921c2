"""Golden prompts, which should fire one way or none: in the sidecars of agent-ways, or a TSV."""

import os
from dataclasses import dataclass
from typing import Any

from waysd.base.errors import Problem
from waysd.base.rows import SuiteError, read_text, tsv_rows
from waysd.corpus import slips
from waysd.corpus.root_watch import RootWatch
from waysd.corpus.scan import Scan
from waysd.corpus.sidecars import parse_rows, required_text
from waysd.engine.frame import Frame, Lane
from waysd.engine.way import Root

SIDECAR = ".golden.jsonl"
UNRELATED_FILE = "golden-none.jsonl"
KINDS = ("direct", "situational")
UNRELATED = "unrelated"
TSV_COLUMNS = ("prompt", "expected_way", "kind", "role", "must_not")
_NO_WAY = ("", "none", "null", "-")
_TOOL = "-tool"
_KEYS = ("kind", "prompt", "surface")


@dataclass(frozen=True, slots=True)
class GoldenRow:
    way: str  # empty: nothing should fire
    kind: str  # in a sidecar, one of KINDS or UNRELATED
    prompt: str
    on_tool: bool = False  # `"surface": "tool"`: it is the description of a Bash call
    file: str = ""
    line: int = 0
    role: str = ""  # of its way in the tree: root, parent or leaf
    must_not: tuple[str, ...] = ()  # ways that must not outrank its own

    @property
    def frame(self) -> Frame:
        return Frame(Lane.COMMAND if self.on_tool else Lane.PROMPT, self.prompt)

    @property
    def cells(self) -> dict[str, Any]:
        """By TSV_COLUMNS, where `kind` also names the lane."""
        values = self.prompt, self.way, self.kind + _TOOL * self.on_tool, self.role, self.must_not
        return dict(zip(TSV_COLUMNS, values, strict=True))


def read_golden(folder: str, within: str = "") -> tuple[list[GoldenRow], list[Problem]]:
    """Every sidecar in a root of ways, and its `golden-none.jsonl`. A bad row costs only itself.

    `within` is a project that is not trusted, whose links are not followed out of it.
    """
    rows: list[GoldenRow] = []
    problems: list[Problem] = []
    scan = Scan(Root("extra", os.path.abspath(folder)), RootWatch(within))
    for way, place, names in scan.folders():
        for name in names:
            path = f"{place}/{name}"
            if name.endswith(SIDECAR):
                if not way or (own := name.removesuffix(SIDECAR) + ".md") not in names:
                    wanted = f"`{own}` beside it" if way else "a way's folder"
                    problems.append(Problem(path, 1, f"a golden sidecar needs {wanted}"))
                    continue
            elif name != UNRELATED_FILE:
                continue
            if (text := scan.watch.read_or_report(path, problems)) is not None:
                found, faults = parse_golden(text, path, way * (name != UNRELATED_FILE))
                rows += found
                problems += faults
    return rows, problems + scan.problems


def parse_golden(text: str, path: str, way: str) -> tuple[list[GoldenRow], list[Problem]]:
    """With no `way`, the text is that of a `golden-none.jsonl`."""

    def read(row: dict[str, Any]) -> tuple[str, str, bool, dict[str, Any]]:
        prompt = required_text(row, "prompt")
        if "\t" in prompt or "\n" in prompt:
            raise ValueError("`prompt` must hold no tab or line break")
        surface = str(row.get("surface") or "prompt").strip().lower()
        if surface not in ("prompt", "tool"):
            raise ValueError("`surface` can only be `tool`")
        kind = str(row.get("kind")).strip().lower() if way else UNRELATED
        if way and kind not in KINDS:
            raise ValueError("`kind` must be `direct` or `situational`")
        return kind, prompt, surface == "tool", row

    found, problems = parse_rows(text, path, read)
    rows = []
    for line, (kind, prompt, on_tool, row) in found:
        rows.append(GoldenRow(way, kind, prompt, on_tool, path, line))
        for key in sorted(row.keys() - _KEYS):
            if slips.may_assert(key, _KEYS, holds_several=isinstance(row[key], list | dict)):
                problems.append(Problem(path, line, slips.unread(key, _KEYS)))
            else:
                problems.append(Problem(path, line, f"unknown key `{key}`", True))
    return rows, problems


def read_probes(path: str) -> list[GoldenRow]:
    """Columns are found by the header. Raises SuiteError."""
    rows = list(tsv_rows(read_text(path), starts_with_prose=True))
    line, titles = rows[0] if rows else (1, [])
    header = [title.lower().replace(" ", "_").replace("-", "_") for title in titles]
    if "prompt" not in header:
        message = f"expected a header of {', '.join(TSV_COLUMNS)}, separated by tabs"
        raise SuiteError([Problem(path, line, message)])
    probes, problems = [], []
    for line, cells in rows[1:]:
        row = dict(zip(header, cells, strict=False))
        prompt, way, kind, role, must_not = (row.get(column, "") for column in TSV_COLUMNS)
        if not prompt or len(cells) > len(header):
            message = "has more cells than the header" if prompt else "has no prompt"
            problems.append(Problem(path, line, f"the row {message}"))
        rivals = tuple(filter(None, map(str.strip, must_not.split(","))))
        way = "" if way.lower() in _NO_WAY else way
        kind, on_tool = kind.lower().removesuffix(_TOOL), kind.lower().endswith(_TOOL)
        probes.append(GoldenRow(way, kind, prompt, on_tool, path, line, role.lower(), rivals))
    if problems:
        raise SuiteError(problems)
    return probes
