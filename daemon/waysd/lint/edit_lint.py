"""After Claude has edited a way's file: what lint finds in it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from waysd.base.redaction import redact
from waysd.corpus.scan import plain_name
from waysd.corpus.sources import IMPORTED
from waysd.engine import rendering
from waysd.engine.way import printable
from waysd.lint.places import within_a_root
from waysd.lint.run import lint
from waysd.lint.way_rules import Level, LintMessage
from waysd.record.events import Event, Origin
from waysd.workspace.workspace import Workspace

_WAY_FILES = (".md", ".jsonl", "/macro.sh", "/postcheck.sh", "/provenance.yaml")
_HEADING = "Lint findings for the way files just edited. Mend the errors first:"
# The hook has a second, and Claude needs only enough to start on.
_MAX_FILES = 10
_MAX_FINDINGS = 20
_MAX_MESSAGE_CHARACTERS = 400


@dataclass(frozen=True, slots=True)
class Faulty:
    way: str
    findings: list[LintMessage]


def lint_edits(written: Sequence[str], workspace: Workspace) -> list[Faulty]:
    """Only the files that have an error or a warning."""
    if not (candidates := [path for path in written if plain_name(path).endswith(_WAY_FILES)]):
        return []
    roots = [scan.root for scan in workspace.scans if scan.root.name not in IMPORTED]
    parts = [part for path in candidates if (part := within_a_root(path, roots)) and part.name]
    faulty, project = [], workspace.place.project
    for part in parts[:_MAX_FILES]:
        if part.root not in roots and part.root.path.startswith(project + "/"):
            part = replace(part, root=replace(part.root, project=project))  # it came with the clone
        found = lint(part, roots, workspace.settings.refire_presets, workspace.bundled).findings
        if findings := [finding for finding in found if finding.level is not Level.NOTE]:
            faulty.append(Faulty(printable(part.below), findings))
    return faulty


def report(faulty: Sequence[Faulty], beside: str) -> str:
    """Errors first, in the room that the guidance `beside` it has left. Empty if there is none."""
    findings = sorted({f for file in faulty for f in file.findings}, key=lambda f: (f.level, f))
    lines = [
        f"{printable(f.file)}:{f.line}: {f.level}: {_shortened(f.message)}"
        for f in findings[:_MAX_FINDINGS]
    ]
    while lines:
        left_out = len(findings) - len(lines)
        more = [f"And {left_out} more, which `waysd author lint` lists."] if left_out else []
        text = "\n".join([_HEADING, *lines, *more])
        if rendering.units(beside + rendering.SEPARATOR + text) <= rendering.BUDGET:
            return text
        lines.pop()
    return ""


def _shortened(message: str) -> str:
    return printable(redact(message))[:_MAX_MESSAGE_CHARACTERS]


def linted_events(origin: Origin, faulty: Sequence[Faulty]) -> Iterator[Event]:
    for file in faulty:
        errors = sum(finding.level is Level.ERROR for finding in file.findings)
        counts = {"findings": len(file.findings), "errors": errors}
        about = {"way": file.way, "scope": origin.scope}
        yield origin.event("way_linted", about | counts)
