"""Golden prompts as probes: which are taken, how far each one's way got, and how many passed."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from waysd.authoring.match import in_order, late_stage, score
from waysd.authoring.tree import parent_folder
from waysd.base.rows import SuiteError
from waysd.base.tables import Column, print_table
from waysd.base.terminal import say, say_lines
from waysd.corpus.golden import KINDS, GoldenRow, read_golden
from waysd.engine.way import Root, ancestors
from waysd.lint.places import is_trusted
from waysd.matching.text import collapse
from waysd.workspace.grading.grader import Result
from waysd.workspace.ranking.values import Catalog, Row, Scored

TSV_COLUMNS = (
    *("prompt", "expected_way", "kind", "role", "path", "rank", "share", "margin", "stage"),
    *("fires", "pass", "sibling_over", "peak", "confirm", "also_fired"),
)
# The way could not have fired on that lane, however good its text.
_LEFT_OUT = ("masked", "state-trigger", "not-embeddable")
_STAGES = {"keyword_gated": "keyword-gated", "held_parent": "withheld-parent"}
_RATES = {"pass": "pass", "top1": "top-1", "fires": "fires"}

Json = dict[str, Any]


def golden_probes(roots: Sequence[Root]) -> list[GoldenRow]:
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
    return sorted(rows, key=lambda row: (not row.way, row.way))


def sample(probes: Sequence[GoldenRow], ids: Collection[str], *, joined: bool) -> list[GoldenRow]:
    """Every root, every parent, and the first leaf under each. Siblings must not outrank them."""
    by_way: defaultdict[str, list[GoldenRow]] = defaultdict(list)
    for probe in probes:
        by_way[probe.way].append(probe)
    parent_of = {way: next((a for a in ancestors(way) if a in ids), "") for way in ids}
    parents, have_a_leaf = set(parent_of.values()), set()
    found: list[GoldenRow] = []
    for way in sorted(by_way.keys() & set(ids)):
        role = "root" if not parent_of[way] else "parent" if way in parents else "leaf"
        if role == "leaf":
            if parent_of[way] in have_a_leaf:
                continue
            have_a_leaf.add(parent_of[way])
        own = list(_joined(by_way[way])) if joined else by_way[way]
        if role == "parent" and not joined:
            own = [probe for probe in own if probe.kind == "situational"]
        beside = sorted(w for w in ids if w != way and parent_folder(w) == parent_folder(way))
        found += [replace(probe, role=role, must_not=tuple(beside)) for probe in own]
    return found


def _joined(probes: Sequence[GoldenRow]) -> Iterator[GoldenRow]:
    direct, situational = ([p for p in probes if p.kind == k and not p.on_tool] for k in KINDS)
    for first, second in zip(situational, direct, strict=False):
        stop = "" if first.prompt.endswith((".", "?", "!")) else "."
        yield GoldenRow(first.way, "joined", f"{first.prompt}{stop} {second.prompt}")


def judge(probe: GoldenRow, result: Result, catalog: Catalog) -> Json:
    """Unlike in `ways test`, other ways may fire too: only its rivals must not outrank it."""
    scored, on_bash = result.scored, probe.on_tool
    measure = "share" if scored.chunks else "probability"
    ranked = in_order(scored.rows, measure)
    order = [row.way for row in ranked]
    way, row = probe.way, scored.row(probe.way)
    rank = order.index(way) + 1 if way in order else None
    over = [other for other in order[: rank or None] if other in probe.must_not]
    own = score(row, measure) if row and row.signals else None
    best_other = max((score(r, measure) for r in ranked if r.way != way), default=0.0)
    return {
        **{key: probe.cells[key] for key in TSV_COLUMNS[:4]},
        "path": "bash" if on_bash else "late" if scored.chunks else "single",
        "rank": rank,
        "share": own,  # or the probability, where there are no shares
        "margin": None if own is None else own - best_other,
        "stage": _stage(way, row, catalog, on_bash=on_bash),
        "fires": result.passed,
        "pass": result.passed and not over,
        "top1": rank == 1,
        "sibling_over": over,
        "peak": row.signals.get("peak") if row else None,
        "confirm": row.signals.get("confirm") if row else None,
        "also_fired": result.extra,
    }


def _stage(way: str, row: Row | None, catalog: Catalog, *, on_bash: bool) -> str:
    if way not in catalog.ways:
        return "not-in-tree"
    if row is None:
        return "masked"
    if row.fired or row.outcome in _STAGES:
        return _STAGES.get(row.outcome, "fired")
    if row.outcome == "held_context_cap":
        return "capped"
    if row.signals:
        return late_stage(row) if "share" in row.signals else "below-threshold"
    info = catalog.ways[way]
    if not on_bash and (info.alias or "pattern" in info.triggers):
        return "below-threshold" if info.alias else "regex-miss"
    return "state-trigger" if "trigger" in info.triggers else "not-embeddable"


def summarise(rows: Sequence[Json]) -> Json:
    counted = [row for row in rows if row["stage"] not in _LEFT_OUT]

    def rates(group: Sequence[Json]) -> Json:
        shares = {k: sum(row[k] for row in group) / len(group) if group else None for k in _RATES}
        return {"rows": len(group), **{f"{key}_rate": share for key, share in shares.items()}}

    def by(key: str) -> Json:
        values = sorted({row[key] for row in counted if row[key]})
        return {value: rates([row for row in counted if row[key] == value]) for value in values}

    return {
        "overall": rates(counted),
        "by_role": by("role"),
        "by_kind": by("kind"),
        "left_out": len(rows) - len(counted),
    }


def judge_unrelated(probe: GoldenRow, scored: Scored) -> Json:
    measure = "share" if scored.chunks else "probability"
    top = next(iter(in_order(scored.rows, measure)), None)
    best = {"top_way": top.way, "score": score(top, measure)} if top else {}
    return {"prompt": probe.prompt, "top_way": None, "score": None, **best, "fired": scored.fired}


def _cell(value: object) -> str:
    if isinstance(value, list | tuple):
        return ",".join(value)
    if isinstance(value, bool):
        return str(value).lower()
    return f"{value:.4f}" if isinstance(value, float) else "" if value is None else str(value)


def show_tsv(keys: Sequence[str], rows: Iterable[Json]) -> None:
    """Quoted only where `read_probes` would take a cell for a quoted one."""

    def field(value: object) -> str:
        text = collapse(_cell(value))
        return '"' + text.replace('"', '""') + '"' if text.startswith('"') else text

    lines = keys, *([field(row[key]) for key in keys] for row in rows)
    say_lines(["\t".join(line)] for line in lines)


def show(rows: Sequence[Json], summary: Json) -> None:
    words = ("fires", "pass", "sibling_over")
    columns = [Column("expected_way"), Column("kind"), Column("path"), Column("rank", format="d")]
    columns += [Column("share", "score", ".3f"), Column("margin", format="+.3f"), Column("stage")]
    columns += [Column(key) for key in (*words, "prompt")]
    # A way may have dozens of siblings, and the best of them is the one to look at.
    brief = (row | {"sibling_over": row["sibling_over"][:1]} for row in rows)
    print_table(columns, [row | {key: _cell(row[key]) for key in words} for row in brief])
    say()
    groups = [("overall", summary["overall"])]
    groups += [*summary["by_role"].items(), *summary["by_kind"].items()]
    rates = [Column(f"{key}_rate", title, ".1%") for key, title in _RATES.items()]
    print_table(
        [Column("group"), Column("rows", format="d"), *rates],
        [{"group": name, **figures} for name, figures in groups],
    )
    if summary["left_out"]:
        say(f"Left out of the rates, as their ways cannot fire there: {summary['left_out']}.")


def show_unrelated(rows: Sequence[Json]) -> None:
    columns = [Column("top_way"), Column("score", format=".3f"), Column("fired"), Column("prompt")]
    print_table(columns, [row | {"fired": _cell(row["fired"])} for row in rows])
    say()
    say(f"{sum(bool(row['fired']) for row in rows)} of {len(rows)} prompts fired something.")
