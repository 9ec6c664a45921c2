"""Golden prompts as probes: all of them, or a sample of the tree."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace

from waysd.authoring.tree import parent_folder
from waysd.base.problems import Problem
from waysd.base.rows import SuiteError, read_text, tsv_rows
from waysd.corpus.golden import GoldenRow, read_golden
from waysd.engine.frame import Frame, Lane
from waysd.engine.way import Root, ancestors
from waysd.lint.places import is_trusted
from waysd.matching.text import collapse

COLUMNS = ("prompt", "expected_way", "kind", "role", "must_not")
_NO_WAY = ("", "none", "null", "-")


@dataclass(frozen=True, slots=True)
class Probe:
    prompt: str
    expected_way: str  # empty: nothing should fire
    kind: str
    role: str = ""
    must_not: tuple[str, ...] = ()

    @property
    def frame(self) -> Frame:
        return Frame(Lane.COMMAND if self.kind.endswith("-tool") else Lane.PROMPT, self.prompt)

    @property
    def cells(self) -> list[str]:
        way = self.expected_way or "none"
        return [self.prompt, way, self.kind, self.role, ",".join(self.must_not)]


def golden_probes(roots: Sequence[Root]) -> list[Probe]:
    """A way's are those of the highest root that has any. Raises SuiteError.

    The bundled ways' would bury an author's own, so they are taken only if there are no others.
    """
    rows: list[GoldenRow] = []
    for root in roots:
        found, problems = read_golden(root.path, "" if is_trusted([root]) else root.project)
        if faults := [problem for problem in problems if not problem.is_warning]:
            raise SuiteError(faults)
        shadowed = {row.way for row in rows if row.way}
        if root.name == "bundled" and shadowed:
            continue
        rows += [row for row in found if row.way not in shadowed]
    rows.sort(key=lambda row: (not row.way, row.way))
    return [Probe(row.prompt, row.way, row.kind + "-tool" * row.on_tool) for row in rows]


def sample(probes: Sequence[Probe], ids: Collection[str], *, joined: bool) -> list[Probe]:
    """Every root, every parent, and the first leaf under each. Siblings must not outrank them."""
    by_way: defaultdict[str, list[Probe]] = defaultdict(list)
    for probe in probes:
        by_way[probe.expected_way].append(probe)
    parent_of = {way: next((a for a in ancestors(way) if a in ids), "") for way in ids}
    parents, have_a_leaf = set(parent_of.values()), set()
    found: list[Probe] = []
    for way in sorted(by_way.keys() & set(ids)):
        role = "root" if not parent_of[way] else "parent" if way in parents else "leaf"
        if role == "leaf":
            if parent_of[way] in have_a_leaf:
                continue
            have_a_leaf.add(parent_of[way])
        own = list(_joined(by_way[way])) if joined else by_way[way]
        if role == "parent" and not joined:
            own = [probe for probe in own if probe.kind.startswith("situational")]
        beside = sorted(w for w in ids if w != way and parent_folder(w) == parent_folder(way))
        found += [replace(probe, role=role, must_not=tuple(beside)) for probe in own]
    return found


def _joined(probes: Sequence[Probe]) -> Iterator[Probe]:
    situational, direct = ([p for p in probes if p.kind == k] for k in ("situational", "direct"))
    for first, second in zip(situational, direct, strict=False):
        stop = "" if first.prompt.endswith((".", "?", "!")) else "."
        yield Probe(f"{first.prompt}{stop} {second.prompt}", first.expected_way, "joined")


def read_probes(path: str) -> list[Probe]:
    """Columns are found by the header. Raises SuiteError."""
    rows = list(tsv_rows(read_text(path), starts_with_prose=True))
    line, titles = rows[0] if rows else (1, [])
    header = [title.lower().replace(" ", "_").replace("-", "_") for title in titles]
    if "prompt" not in header:
        message = f"expected a header of {', '.join(COLUMNS)}, separated by tabs"
        raise SuiteError([Problem(path, line, message)])
    probes, problems = [], []
    for line, cells in rows[1:]:
        row = dict(zip(header, cells, strict=False))
        prompt, way, kind, role, must_not = (row.get(column, "") for column in COLUMNS)
        if not prompt or len(cells) > len(header):
            message = "has more cells than the header" if prompt else "has no prompt"
            problems.append(Problem(path, line, f"the row {message}"))
        rivals = tuple(filter(None, map(str.strip, must_not.split(","))))
        way = "" if way.lower() in _NO_WAY else way
        probes.append(Probe(prompt, way, kind.lower(), role.lower(), rivals))
    if problems:
        raise SuiteError(problems)
    return probes


def tsv_line(cells: Sequence[str]) -> str:
    """Quoted only where `read_probes` would take a cell for a quoted one."""
    texts = map(collapse, cells)
    return "\t".join(
        '"' + text.replace('"', '""') + '"' if text.startswith('"') else text for text in texts
    )
