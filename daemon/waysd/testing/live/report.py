"""Routing runs, pairs and the gate, for people and as JSON."""

from dataclasses import asdict

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from waysd.base.tables import Column, print_table
from waysd.base.terminal import plain, say
from waysd.testing.live.outcome import RowOutcome, RowRun
from waysd.testing.live.pairing import Pair, Usefulness
from waysd.testing.live.premerge import STEPS, Premerge
from waysd.testing.live.results import RESULTS
from waysd.testing.live.run import Routing, Setup

_COLOURS = {"passed": "green", "failed": "bold red"}
_VERDICTS = {
    Usefulness.USEFUL: "Useful. Only the answer with guidance has:",
    Usefulness.FRAMING_ONLY: "Framing only: the guidance added nothing distinctive. That is "
    "allowed, but consider shrinking the body and moving detail to references/.",
    Usefulness.INCONCLUSIVE: "Inconclusive: the judge's finding changed with the answers' order.",
}


def routing_json(routing: Routing, setup: Setup) -> dict[str, object]:
    return {
        "kind": setup.subject.noun,
        **_counts(routing),
        "rows": [
            asdict(o.result)
            | {"shape": o.shape or None, "retry": o.retry_verdict}
            | {"attempts": [_attempt_json(attempt) for attempt in (o.first, o.retry) if attempt]}
            for o in routing.outcomes
        ],
        "repeated_flakes": routing.repeated_flakes,
        "all_none": routing.is_all_none,
        "results": str(setup.out_dir / RESULTS),
    }


def _attempt_json(attempt: RowRun) -> dict[str, object]:
    answer, reply = attempt.answer, attempt.reply
    return {
        "answers": answer.names,
        "other_skills": answer.foreign,
        "error": answer.error or None,
        "cost_usd": reply.cost,
        "seconds": round(reply.seconds, 2),
    }


def _counts(routing: Routing) -> dict[str, int]:
    outcomes = routing.outcomes
    return {
        "total": len(outcomes),
        "passed": sum(o.passed for o in outcomes),
        "failed": sum(not o.passed for o in outcomes),
        "flakes": sum(o.is_flake for o in outcomes),
        "errors": sum(bool(o.final.answer.error) for o in outcomes),
    }


def print_routing(routing: Routing, setup: Setup) -> None:
    columns = [Column(key) for key in ("id", "expected", "got", "verdict", "note")]
    print_table(columns, (asdict(o.result) | {"note": _note(o)} for o in routing.outcomes))
    counts = _counts(routing)
    say(
        f"\n{counts['passed']} of {counts['total']} passed",
        f", {counts['flakes']} only on the retry" * bool(counts["flakes"]),
        f"; {counts['failed']} failed" * bool(counts["failed"]),
        f", {counts['errors']} with no answer" * bool(counts["errors"]),
        f". The results are in {setup.out_dir / RESULTS}",
    )
    if routing.is_all_none and setup.subject.noun == "skill":
        say("Every row is NONE, so the plugin probably did not load: try `claude plugin validate`.")
    elif routing.is_all_none:
        say("Every row is NONE, so the ways may be switched off in the settings.")
    if repeats := ", ".join(routing.repeated_flakes):
        say(f"{repeats} flaked in an earlier run too, which points to an ambiguous description.")


def _note(outcome: RowOutcome) -> str:
    answer = outcome.final.answer
    if outcome.is_flake:
        return f"flake: {outcome.shape}"
    if answer.error:
        return "" if outcome.final.reply.cut_short else answer.error
    if outcome.passed:
        others = [name for name in answer.names if name != outcome.row.expected]
        return f"also {', '.join(others)}" if others else ""
    shape = " ".join([outcome.shape, *answer.foreign])
    is_repeatable = outcome.retry and not outcome.first.answer.error
    return f"description gap: {shape}" if is_repeatable else shape


def print_pair(paired: Pair) -> None:
    if paired.guided.text or paired.baseline.text:
        table = Table(box=box.MINIMAL, expand=True)
        for title in (f"With {', '.join(paired.guidance) or 'guidance on offer'}", "Without"):
            table.add_column(Text(plain(title)), ratio=1, overflow="fold")
        table.add_row(*(Text(plain(r.text or r.error)) for r in (paired.guided, paired.baseline)))
        Console().print(table)
        say("Saved as ", " and ".join(str(path) for path in paired.paths if path.exists()))
    if others := ", ".join(paired.baseline.plugins):
        say(f"The baseline had these plugins, and any overlap shrinks the difference: {others}")
    if paired.verdict:
        say((_VERDICTS[paired.verdict.usefulness], "bold"))
        for item in paired.verdict.items:
            say(f"  {item.criterion}: ", f'"{item.quote}"')


def gate_json(gate: Premerge, setup: Setup) -> dict[str, object]:
    return {
        "passed": gate.passed,
        "base": gate.base,
        "changes": [{"name": change.name, "new": change.is_new} for change in gate.changes],
        "steps": [
            {"step": step, "status": gate.status(step), "faults": gate.faults.get(step, [])}
            for step in STEPS
        ],
        "routing": gate.routing and routing_json(gate.routing, setup),
        "pairs": {name: paired.as_json() for name, paired in gate.pairs.items()},
    }


def print_gate(gate: Premerge, setup: Setup) -> None:
    if not gate.changes:
        say(f"No {setup.subject.noun} is new or chosen differently since {gate.base}.")
        return
    if gate.routing:
        print_routing(gate.routing, setup)
    for paired in gate.pairs.values():
        print_pair(paired)
    changes = (f"{c.name} ({'new' if c.is_new else 'changed'})" for c in gate.changes)
    say("\n" * bool(gate.routing), f"Since {gate.base}: {', '.join(changes)}")
    for step, title in STEPS.items():
        status = gate.status(step)
        say((f"{status:<9}", _COLOURS.get(status, "dim")), title)
        for fault in gate.faults.get(step, ()):
            say(f"{'':<11}{fault}")
