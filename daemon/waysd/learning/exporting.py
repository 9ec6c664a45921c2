"""Labels as the ways' own examples, for a team to review and commit."""

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from hookclient.files import write_atomically
from waysd.corpus.sidecars import parse_examples
from waysd.corpus.way import Kind, Way
from waysd.learning.labels import Label, Need, root_key
from waysd.suites.files import read_text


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
            by_way[way.id][label.prompt.replace("\xa0", " ").strip()] = label.need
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
    text = read_text(path) if path.exists() else ""
    if not (text or out):  # a file of its own would end what the way inherits from a bundled one
        text = "".join(_line(it.prompt, it.relevant) for it in way.examples)
    known = {it.prompt: it.relevant for it in parse_examples(text, str(path))[0]}
    lines = [_line(prompt, relevant) for prompt, relevant in wanted.items() if prompt not in known]
    if lines and not dry_run:
        ending = "\n" if text and not text.endswith("\n") else ""
        write_atomically(path, (text + ending + "".join(lines)).encode())
    disputed = sum(known.get(prompt, relevant) != relevant for prompt, relevant in wanted.items())
    why = f"the file says otherwise of {disputed}, and stands" if disputed else ""
    return Exported(way.id, str(path), len(lines), why)


def _line(prompt: str, relevant: bool) -> str:
    return json.dumps({"prompt": prompt, "relevant": relevant}, ensure_ascii=False) + "\n"
