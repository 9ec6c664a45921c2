"""What a routing run leaves behind: `results.tsv`, the raw streams and `flake-log.md`."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import astuple, dataclass
from datetime import date
from pathlib import Path
from urllib.parse import quote

from hookclient.files import write_atomically
from hookclient.terminal import say
from waysd.corpus.way import digest_of
from waysd.problems import Problem
from waysd.routing.outcome import Outcome
from waysd.suites.files import SuiteError, read_text, tsv_rows
from waysd.suites.matrix import MatrixRow

RESULTS, FLAKE_LOG = "results.tsv", "flake-log.md"
_LONGEST_NAME = 200
_LOG_HEADING = "# Flakes\n\nDate, id, shape, the retry's result, and any action taken.\n\n"


@dataclass(frozen=True, slots=True)
class Result:
    id: str
    expected: str
    got: str
    verdict: str

    def passes(self, row: MatrixRow) -> bool:
        return (self.expected, self.verdict) == (row.expected, "PASS")


def result_of(outcome: Outcome) -> Result:
    got = " ".join(
        outcome.final.got.split()
    )  # the model chose this text, and could put a tab in it
    return Result(outcome.row.id, outcome.row.expected, got, outcome.verdict)


def read_results(path: Path) -> dict[str, Result]:
    """By id. A missing file has none."""
    results = {}
    for line, cells in tsv_rows(read_text(path)) if path.exists() else ():
        if len(cells) != 4 or cells[3] not in ("PASS", "FAIL"):
            message = "a result needs id, expected, got and PASS or FAIL, separated by tabs"
            raise SuiteError([Problem(str(path), line, message)])
        results[cells[0]] = Result(*cells)
    return results


def write_results(path: Path, results: Mapping[str, Result]) -> None:
    lines = ("\t".join(astuple(results[name])) + "\n" for name in sorted(results))
    write_atomically(path, "".join(lines).encode("utf-8", "replace"))


def recorded_beside(row: MatrixRow) -> Path:
    return Path(row.file).with_name(RESULTS)


def record(rows: Sequence[MatrixRow], results: Mapping[str, Result]) -> list[Path]:
    """Write each matrix's results beside it, to be committed."""
    by_file: dict[Path, dict[str, Result]] = {}
    for row in rows:
        if row.id in results:
            by_file.setdefault(recorded_beside(row), {})[row.id] = results[row.id]
    for path, own in by_file.items():
        write_results(path, own)
    return list(by_file)


def stream_path(folder: Path, row_id: str, *, first_of_two: bool = False) -> Path:
    name = quote(row_id, safe="", errors="replace")
    name = name if len(name) <= _LONGEST_NAME else digest_of(name)
    return folder / ("first-attempts" if first_of_two else "") / f"{name}.jsonl"


def log_flakes(outcomes: Iterable[Outcome], otherwise: Path) -> list[str]:
    """Append to the log beside each matrix. Returns the rows that have flaked before as well."""
    by_log: dict[Path, list[Outcome]] = {}
    for outcome in outcomes:
        if outcome.retry:
            folder = Path(outcome.row.file).parent if outcome.row.file else otherwise
            by_log.setdefault(folder / FLAKE_LOG, []).append(outcome)
    repeats = []
    for path, retried in by_log.items():
        try:
            repeats += _append(path, retried)
        except OSError as error:
            say(f"{path}: {error.strerror}; flakes go to {otherwise / FLAKE_LOG}", stderr=True)
            repeats += _append(otherwise / FLAKE_LOG, retried)
    return repeats


def _append(path: Path, retried: Sequence[Outcome]) -> list[str]:
    with path.open("a+", encoding="utf-8", errors="replace") as log:
        log.seek(0)
        earlier = log.read()
        if not earlier.endswith("\n"):
            log.write("\n" if earlier else _LOG_HEADING)
        for outcome in retried:
            fields = date.today(), outcome.row.id, outcome.shape, outcome.retry_verdict
            log.write(f"- {' | '.join(map(str, fields))}\n")
    # People write these lines too, as lists or tables.
    flaked = {
        word.strip()
        for line in earlier.split("\n")
        if "retry-passed" in line
        for word in {*line.split("|"), *re.split(r"[\s,:`*]+", line)}
    }
    return [outcome.row.id for outcome in retried if outcome.is_flake and outcome.row.id in flaked]
