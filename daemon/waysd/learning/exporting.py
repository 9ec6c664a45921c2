"""Labels as the ways' own examples, for a team to review and commit."""

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from waysd.base import text
from waysd.base.errors import UserError
from waysd.base.files import write_atomically
from waysd.base.redaction import redact
from waysd.base.rows import read_text
from waysd.corpus.sidecars import parse_examples
from waysd.engine.way import Kind, Way
from waysd.record.labels import Label, Need, root_key


@dataclass(frozen=True, slots=True)
class Exported:
    way: str
    file: str
    added: int
    skipped: str = ""  # why some or all were not


def export(
    labels: Iterable[Label], ways: Mapping[str, Way], out: Path | None, *, dry_run: bool
) -> list[Exported]:
    """Add to the file beside each way, or to its like under `out`. No row there is changed."""
    by_way: defaultdict[str, dict[str, Need]] = defaultdict(dict)
    for label in labels:
        if (way := ways.get(label.way)) and root_key(way.root) == label.root:
            by_way[way.id][redact(label.prompt).replace("\xa0", " ").strip()] = label.need
    done = []
    for name, needs in sorted(by_way.items()):
        wanted = {prompt: need is Need.MUST for prompt, need in needs.items() if need != Need.OK}
        if wanted:
            done.append(_export(ways[name], wanted, out, dry_run=dry_run))
    return done


def _export(way: Way, wanted: dict[str, bool], out: Path | None, *, dry_run: bool) -> Exported:
    if way.kind is not Kind.WAY:
        return Exported(way.id, "", 0, "another tool's file has no examples")
    if way.root.name == "bundled" and not out:
        return Exported(way.id, "", 0, "an upgrade replaces the bundled ways; give --out")
    source = Path(way.path)
    path = (out / way.id if out else source.parent) / f"{source.stem}.examples.jsonl"
    folders = source.resolve().parent, Path(way.root.path).resolve()
    if not (out or any(map(path.resolve().is_relative_to, folders))):
        return Exported(way.id, "", 0, f"{path} is a link to a file elsewhere; give --out")
    old = read_text(path) if path.exists() else ""
    known = {it.prompt: it.relevant for it in parse_examples(old, str(path))[0]}
    new = {prompt: relevant for prompt, relevant in wanted.items() if prompt not in known}
    if new:
        try:
            content = _extended(path.read_bytes() if path.exists() else b"", old, new)
        except ValueError as error:
            raise UserError(f"{path} was not changed: {error}") from None
        if not dry_run:
            write_atomically(path, content, private=False)
    disputed = sum(known.get(prompt, relevant) != relevant for prompt, relevant in wanted.items())
    why = f"the file says otherwise of {disputed}, and stands" if disputed else ""
    return Exported(way.id, str(path), len(new), why)


def _extended(content: bytes, old: str, rows: Mapping[str, bool]) -> bytes:
    old += "\n" if old and not old.endswith("\n") else ""
    try:
        return text.edited(content, old + _lines(rows))
    except ValueError:  # JSON can spell what the file's encoding cannot
        return text.edited(content, old + _lines(rows, in_ascii=True))


def _lines(rows: Mapping[str, bool], *, in_ascii: bool = False) -> str:
    objects = ({"prompt": prompt, "relevant": relevant} for prompt, relevant in rows.items())
    return "".join(json.dumps(row, ensure_ascii=in_ascii) + "\n" for row in objects)
