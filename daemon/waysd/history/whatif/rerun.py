"""A recorded session, or a transcript, decided with the ways of today or with edited ones."""

import filecmp
import os
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from hookclient.paths import settings_among
from waysd.base.errors import UserError
from waysd.base.wording import some
from waysd.corpus.roots import scan_root
from waysd.corpus.scan import Scan
from waysd.engine.frame import Frame
from waysd.engine.way import Root
from waysd.history.replay import sessions
from waysd.history.replay.session import Session, numbered
from waysd.history.transcripts import history_of, link
from waysd.history.whatif.rules import is_as_recorded, with_findings
from waysd.history.whatif.simulate import simulate
from waysd.history.whatif.steps import Step, recorded_step, transcript_steps, with_text
from waysd.hosts.archives import read_history
from waysd.hosts.past import History
from waysd.record import stored
from waysd.workspace.frames import project_of
from waysd.workspace.library import Library
from waysd.workspace.variant import IN_FORCE, Variant
from waysd.workspace.workspace import Workspace, wait_until_indexed

_SETTINGS = ("config.yaml", "ways.yaml", ".claude/ways.yaml")


def variant_for(against: Path, in_force: Workspace) -> tuple[Variant, list[str]]:
    """With notes that say how it was read."""
    if against.is_file():
        return Variant(settings_files=(str(against),)), []
    settings = tuple(str(file) for file in _settings_in(against) if file.is_file())
    # A project, or a copy of `.claude` or of the user's agent-ways folder, holds its ways deeper.
    deeper = (against / name for name in (".claude/ways", "ways"))
    folder = next((at for at in deeper if at.is_dir() and not any(at.glob("ways*.md"))), against)
    edited = scan_root(Root("extra", str(folder)))
    ids = _files_by_id(edited)
    if not (ids or settings or edited.problems):
        return Variant(), [f"{against} holds no way, and none of {', '.join(_SETTINGS)}"]
    if folder == against and (against / ".claude").is_dir():  # its other Markdown is no way
        return Variant(settings_files=settings), []
    for scan in in_force.scans:
        if Path(scan.root.path).resolve() == folder.resolve():
            return Variant(settings_files=settings), []
        if _is_copy(ids, _files_by_id(scan)):
            note = f"{folder} is read in place of {scan.root.path}, of which it is a copy"
            replaced = ((scan.root.path, str(folder)),)
            return Variant(replaced=replaced, settings_files=settings), [note]
    return Variant(roots=(str(folder),), settings_files=settings), []


def _settings_in(folder: Path) -> Iterator[Path]:
    for usual in (folder / name for name in _SETTINGS):
        names = [file.name for file in usual.parent.glob("*")]
        yield from map(usual.with_name, settings_among(names, usual.stem))


def _files_by_id(scan: Scan) -> dict[tuple[str, str], str]:
    return {(way.id, way.kind): way.path for way in scan.ways}


def _is_copy(edited: dict[tuple[str, str], str], original: dict[tuple[str, str], str]) -> bool:
    """A way that a copy lacks was deleted. A folder of edits alone has no unchanged file."""
    shared = edited.keys() & original.keys()
    has_unchanged = any(filecmp.cmp(edited[key], original[key], shallow=False) for key in shared)
    return 2 * len(shared) >= len(original) and has_unchanged


@dataclass(frozen=True)
class Past:
    session: Session  # of a transcript, without turns
    steps: list[Step]
    is_recorded: bool
    history: History | None  # if it has been read

    def workspace(self, library: Library, variant: Variant = IN_FORCE) -> Workspace:
        last = next((step for step in reversed(self.steps) if step.frame), self.steps[-1])
        return last.workspace(library, self.session.project, variant)


def rerun(
    library: Library,
    session: str | None,
    transcript: Path | None,
    against: Path | None,
    project: str | None,
) -> tuple[Session | None, Session]:
    """The session before the edits, if there are any, and after them."""
    history = read_history(transcript) if transcript else None
    known = session or (history.session if history else "")
    if history and not session and not (against and stored.frames(known)[0]):
        past = _from_transcript(history, project)
    else:
        past = _from_record(known, history)
    if against is None:
        return None, _decided(library, past, IN_FORCE, [])
    before = past.session if past.is_recorded else _decided(library, past, IN_FORCE, [])
    variant, notes = variant_for(against, past.workspace(library))
    for problem in past.workspace(library, variant).problems():
        if Path(problem.file).is_relative_to(against):
            notes.append(f"{problem.file}:{problem.line}: {problem.message}")
    return before, _decided(library, past, variant, notes)


def _from_transcript(history: History, project: str | None) -> Past:
    project, notes = project or history.project, []
    if project and not os.path.isdir(project):
        notes.append(f"{project} is not here, so it has no ways of its own; see --project")
    session = Session(history.session, project, [], history.skipped, notes)
    return Past(session, transcript_steps(history, project), is_recorded=False, history=history)


def _from_record(session: str, history: History | None) -> Past:
    recorded = sessions.load(session)
    frames, project = stored.frames(session)
    if not frames:
        raise UserError(f"the store has no frames of session {session}; give --transcript instead")
    shown = {turn.frame: turn for turn in recorded.turns}
    steps = [recorded_step(shown.get(turn.frame, turn), project) for turn in frames]
    notes = []
    if any(step.lacks_text for step in steps):
        if not (history := history or history_of(frames, session)):
            raise UserError(
                "this session was stored without its text (store_text: false); give --transcript"
            )
        link((step.turn for step in steps), history)
        steps = with_text(steps, transcript_steps(history, project))
        if lacking := sum(step.lacks_text for step in steps):
            notes.append(f"{some(lacking, 'turn')} could not be found in the transcript")
    if any("inputs" not in turn.detail for turn in frames):
        notes.append("an older release recorded this, without script results or file conditions")
    elif not min(steps, key=lambda step: step.inputs.order).inputs.news.is_first:
        notes.append("the start of this session is no longer stored, so early cooldowns may differ")
    if early := sum(step.inputs.scores is not None for step in steps):
        notes.append(
            f"{some(early, 'turn')} came before the index was ready, and kept their scores"
        )
    return Past(
        replace(recorded, project=project, notes=notes), steps, is_recorded=True, history=history
    )


def _with_new_rules(library: Library, past: Past, variant: Variant, notes: list[str]) -> list[Step]:
    """The record has no edit's text and no output, so only the transcript can decide these."""
    in_force = past.workspace(library).corpus.ways
    rules = [way for way in past.workspace(library, variant).corpus.ways.values() if way.rule]
    new = [rule for rule in rules if not is_as_recorded(rule, past.steps, in_force.get(rule.id))]
    if not new:
        return past.steps
    names = ", ".join(rule.id for rule in new)
    turns = (step.turn for step in past.steps)
    if not (history := past.history or history_of(turns, past.session.id)):
        notes.append(
            f"a new or edited rule cannot be decided without --transcript, "
            f"so what was recorded of it stands: {names}"
        )
        return past.steps
    if past.is_recorded:
        notes.append(f"decided by the transcript, which may know less than the hook did: {names}")
    return with_findings(past.steps, new, history, past.session.project)


def _decided(library: Library, past: Past, variant: Variant, notes: list[str]) -> Session:
    opened: dict[object, Workspace] = {}

    def under(step: Step, fit: int | None) -> Workspace:
        try:
            return step.workspace(library, past.session.project, replace(variant, fit=fit))
        except UserError as error:
            notes.append(f"{error}, so its turns are decided with what is learnt now")
            return step.workspace(library, past.session.project, variant)

    def workspace_for(step: Step, frame: Frame) -> Workspace:
        """A recorded prompt keeps its fit, so that only the edits make a difference."""
        fit = step.turn.detail.get("fit", 0) if past.is_recorded and frame.lane.is_prose else None
        project = project_of(frame.project, frame.cwd, frame)
        key = fit, project, frame.project, step.inputs.claude_dir, step.inputs.ways_roots
        workspace = opened[key] = opened.get(key) or under(step, fit)
        if workspace.uses_index(frame) and not (step.inputs.scores or workspace.is_indexed):
            wait_until_indexed(workspace)
        return workspace

    turns = simulate(past.session.id, _with_new_rules(library, past, variant, notes), workspace_for)
    turns = [turn for turn in turns if not turn.detail["quiet"]]
    turns = turns if past.is_recorded else numbered(turns)
    return replace(past.session, turns=turns, notes=[*past.session.notes, *notes])
