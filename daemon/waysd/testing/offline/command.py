"""`ways test` once its options are read: run, change what was asked for, and report."""

import json
from dataclasses import dataclass
from pathlib import Path

from waysd.base.errors import MisuseError
from waysd.base.rows import shortened
from waysd.base.terminal import print_json, say, say_lines
from waysd.testing.offline import changes
from waysd.testing.offline.json_report import as_json
from waysd.testing.offline.junit import as_junit
from waysd.testing.offline.loading import Sources, load
from waysd.testing.offline.run import Plan, Run, run
from waysd.testing.offline.text_report import as_lines
from waysd.workspace.ranking.client import Scorer


@dataclass(frozen=True, slots=True)
class SuiteOutput:
    as_json: bool = False
    verbose: bool = False
    export: Path | None = None
    junit: Path | None = None


def run_and_report(sources: Sources, plan: Plan, output: SuiteOutput, *, adopt: bool) -> bool:
    """Whether the run passed. `adopt`: put a better threshold or candidate in place."""
    with Scorer() as scorer:
        finished = run(scorer, load(scorer, sources), plan)
    changed, note = _adopted(finished, sources) if adopt else (None, _offer(finished))
    report = as_json(finished) | {"changed_file": changed and str(changed)}
    if output.as_json:
        print_json(report)
    else:
        say_lines(as_lines(finished, verbose=output.verbose))
        if note:
            say(note)
    if output.export:
        _write(output.export, json.dumps(report, indent=2).encode() + b"\n")
    if output.junit:
        _write(output.junit, as_junit(finished))
    return not finished.failures


def _write(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)


def _offer(finished: Run) -> str:
    if (found := finished.calibration) and found.best != found.current:
        setting = f"semantic_fire_probability: {found.best.threshold:g}"
        return f"Add --apply to set `{setting}` in this project's .claude/ways.yaml."
    if finished.comparison and finished.comparison.candidate_wins:
        return "Add --promote to put it in the incumbent's place."
    return ""


def _adopted(finished: Run, sources: Sources) -> tuple[Path | None, str]:
    """The file that was changed, if any, and what to say."""
    found, pair = finished.calibration, finished.comparison
    if finished.failures:
        return None, "Nothing was changed, as the run failed."
    if found and found.best != found.current:
        changes.apply_threshold(sources.project, found.best.threshold)
        path = changes.settings_file(sources.project)
        return path, f"Set it in {shortened(path)}. `ways test --rollback` takes that back."
    if pair and pair.candidate_wins:
        path = Path(pair.incumbent.path)
        if pair.incumbent.root == "bundled" and not finished.suite.target.variant.alone:
            own = f".claude/ways/{pair.incumbent.id}/{path.name}"
            raise MisuseError(
                f"the candidate wins, but a bundled way is not replaced; save it as {own}"
            )
        changes.promote(sources.project, path, pair.candidate)
        return path, f"Replaced {shortened(path)}. `ways test --undo` takes that back."
    return None, "Nothing was changed."


def take_back(project: Path, *, threshold: bool, as_json: bool) -> None:
    if threshold:
        path, value = changes.settings_file(project), changes.roll_back_threshold(project)
        note = f"The threshold in {shortened(path)} is {value or 'unset'} again."
    else:
        path = changes.undo_promotion(project)
        note = f"Restored {shortened(path)}."
    if as_json:
        print_json({"changed_file": str(path)})
    else:
        say(note)
