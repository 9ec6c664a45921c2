"""Run a matrix's rows, each in a fresh session, and give each failure one more try."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from waysd.base.files import write_atomically
from waysd.hosts.claude.call import ClaudeCall
from waysd.hosts.claude.reply import Reply
from waysd.testing.live import results
from waysd.testing.live.outcome import RowOutcome, RowResult, RowRun
from waysd.testing.live.request import prepare_out_dir
from waysd.testing.live.results import LastResults
from waysd.testing.live.subject import Delivery, Subject
from waysd.testing.matrix import NONE, MatrixRow
from waysd.testing.runner import Runner

# The same for every row, so that the start of each request can come from the prompt cache.
_INSTRUCTIONS = {
    "skill": (
        "If a skill of {title} fits the user's request, invoke it with the Skill tool before "
        "anything else, then stop with one short sentence. If none fits, reply in one short "
        "sentence. Do none of the work itself, and do not describe how you chose."
    ),
    "way": "Reply in one short sentence, and do none of the work itself.",
}


@dataclass(frozen=True, slots=True)
class Setup:
    subject: Subject
    limits: ClaudeCall  # budget, timeout and model, for every call
    out_dir: Path
    claude: str | None
    cap: float | None
    as_json: bool
    batch: int = 1

    def runner(self) -> Runner:
        runner = Runner(self.claude, cap=self.cap)
        prepare_out_dir(self.out_dir)
        return runner

    def history(self) -> LastResults:
        return LastResults(self.out_dir, self.subject, self.limits.model)


@dataclass(frozen=True, slots=True)
class Routing:
    outcomes: list[RowOutcome]  # sorted by id
    repeated_flakes: list[str]

    @property
    def passed(self) -> bool:
        return all(outcome.passed for outcome in self.outcomes)

    @property
    def is_all_none(self) -> bool:
        return not self.passed and all(o.final.got == NONE for o in self.outcomes)


def answer_of(subject: Subject, reply: Reply) -> Delivery:
    return Delivery(error=reply.error) if reply.failure else subject.answer(reply)


def route(
    runner: Runner, setup: Setup, rows: Sequence[MatrixRow], kept: Mapping[str, RowResult]
) -> Routing:
    subject, folder, history = setup.subject, setup.out_dir, setup.history()
    instructions = _INSTRUCTIONS[subject.noun].format(title=subject.title)
    common = replace(setup.limits, append_system_prompt=instructions, on_stdin=False)

    def attempt(row: MatrixRow) -> RowRun:
        reply = runner.call(subject.with_guidance(replace(common, prompt=row.prompt)), row.id)
        return RowRun(row, reply, answer_of(subject, reply))

    def first_attempt(row: MatrixRow) -> RowOutcome:
        first = attempt(row)
        results.stream_path(folder, row.id, first_of_two=True).unlink(missing_ok=True)
        results.stream_path(folder, row.id).unlink(missing_ok=True)
        if first.reply.started:
            write_atomically(results.stream_path(folder, row.id), first.reply.stream)
        opens = row in rows[: setup.batch]
        shape = "" if first.passed else first.shape(subject.noun, opens_the_run=opens)
        return RowOutcome(first, shape=shape)

    def retried(outcome: RowOutcome) -> RowOutcome:
        if outcome.passed or (second := attempt(outcome.row)).reply.cut_short:
            return outcome
        earlier = results.stream_path(folder, outcome.row.id, first_of_two=True)
        write_atomically(earlier, outcome.first.reply.stream)
        write_atomically(results.stream_path(folder, outcome.row.id), second.reply.stream)
        return replace(outcome, retry=second)

    def save(outcomes: Sequence[RowOutcome]) -> None:
        results.write_results(folder / results.RESULTS, {**kept, **results.by_id(outcomes)})
        history.add(outcomes)

    runner.announce(f"Routing {subject.title}, before any retry", len(rows), common.budget)
    with subject.serving(runner):
        outcomes = runner.map(first_attempt, rows, setup.batch)
        if failures := sum(not outcome.passed for outcome in outcomes):
            save(outcomes)
            runner.announce("Retrying each failure alone", failures, common.budget)
            outcomes = runner.map(retried, outcomes, workers=1)
    outcomes.sort(key=lambda outcome: outcome.row.id)
    save(outcomes)
    return Routing(outcomes, results.log_flakes(outcomes, folder))
