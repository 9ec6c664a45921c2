"""Reading a root of ways: each folder's way, check, sidecars and postcheck."""

import contextlib
import os
import re
from bisect import bisect_left
from dataclasses import replace

from waysd.corpus.scan import Loaded, Postcheck, Scan
from waysd.corpus.sidecars import parse_examples, parse_locales
from waysd.corpus.way import CORE, StateTrigger, Way
from waysd.corpus.way_file import Parsed, parse_way
from waysd.problems import Problem

_EXAMPLES, _LOCALES = "examples.jsonl", "locales.jsonl"
_TRANSLATION = re.compile(r"([a-z]{2}(?:-[a-z]{2,4})?)\.md", re.IGNORECASE)


def scan_ways(scan: Scan, earlier: Scan | None) -> Scan:
    for way_id, folder, names in scan.folders():
        read_folder(scan, way_id, folder, names, earlier)
    return scan


def read_folder(
    scan: Scan, way_id: str, folder: str, names: list[str], earlier: Scan | None = None
) -> None:
    """Add one of `scan.folders()` to the scan."""
    if way_id:
        _read_way_folder(scan, earlier, way_id, folder, names)
    elif scan.root.name in ("shipped", "extra") and "core.md" in names:
        _read_core(scan, f"{folder}/core.md")


def _read_way_folder(
    scan: Scan, earlier: Scan | None, way_id: str, folder: str, names: list[str]
) -> None:
    if "postcheck.sh" in names:
        scan.watch.add(script := f"{folder}/postcheck.sh")
        if os.access(script, os.X_OK):
            _report_bad_script(scan, script, needs_shebang=True)
            scan.postchecks[way_id] = Postcheck(scan.root, script)
        else:
            scan.problems.append(Problem(script, 1, "does not run: it is not executable", True))

    conventional = os.path.basename(folder) + ".md"
    markdown = [name for name in names if name.endswith(".md")]
    claimed: set[str] = set()
    for name in sorted(markdown, key=lambda name: (name != conventional, len(name))):
        path, stem = f"{folder}/{name}", name.removesuffix("md")
        if name in claimed or (".check." in name and not name.endswith(".check.md")):
            continue
        # The names are sorted, and `/` follows the stem's last dot.
        alike = names[bisect_left(names, stem) : bisect_left(names, stem[:-1] + "/")]
        endings = (other.removeprefix(stem) for other in alike)
        sidecars = [e for e in endings if e in (_EXAMPLES, _LOCALES) or _TRANSLATION.fullmatch(e)]
        claimed.update(stem + ending for ending in sidecars)
        texts = {
            ending: scan.watch.read_or_report(f"{folder}/{stem}{ending}", scan.problems)
            for ending in ("md", *sidecars)
        }
        sources = texts, way_id in scan.postchecks
        loaded = earlier.files.get(path) if earlier else None
        if loaded is None or loaded.texts != sources:
            loaded = Loaded(sources, os.path.realpath(path), *_parse(scan, way_id, path, texts))
        scan.keep(path, loaded)
        if loaded.way and loaded.way.macro:
            _report_bad_script(scan, loaded.way.macro_script, needs_shebang=False)

    for name in names:
        if name.endswith((_EXAMPLES, _LOCALES)) and name not in claimed:
            message = "not read: a sidecar takes the name of the way's file beside it"
            scan.problems.append(Problem(f"{folder}/{name}", 1, message))


def _report_bad_script(scan: Scan, path: str, *, needs_shebang: bool) -> None:
    if not scan.watch.may_read(path):
        return  # nor will it run
    start = b""
    with contextlib.suppress(OSError):
        if os.path.isfile(path):  # if not, its folder's watch will see it come
            scan.watch.add(path)
            with open(path, "rb") as file:
                start = file.readline(1024)
    if not start:
        cause = "it is missing or empty"
    elif start.endswith(b"\r\n"):
        cause = "it has Windows line ends"
    elif needs_shebang and not start.startswith(b"#!") and b"\0" not in start:
        cause = "its first line must be a `#!`"
    else:
        return
    scan.problems.append(Problem(path, 1, f"will not run as meant: {cause}", is_warning=True))


def _parse(scan: Scan, way_id: str, path: str, texts: dict[str, str | None]) -> Parsed:
    has_postcheck = way_id in scan.postchecks
    way, problems = parse_way(
        texts["md"] or "", way_id, scan.root, path, has_postcheck=has_postcheck
    )
    if way is None:
        if (
            not problems
            and texts["md"] is not None
            and path.endswith(f"/{way_id.rpartition('/')[2]}.md")
        ):
            problems = [Problem(path, 1, "not a way: it does not open with `---`", is_warning=True)]
        return None, problems
    stem = path.removesuffix("md")
    examples, bad_examples = parse_examples(texts.get(_EXAMPLES) or "", stem + _EXAMPLES)
    aliases, bad_locales = parse_locales(texts.get(_LOCALES) or "", stem + _LOCALES)
    problems += bad_examples + bad_locales
    bodies = {}
    for ending, text in texts.items():
        if text and (found := _TRANSLATION.fullmatch(ending)):
            other, faults = parse_way(text, way_id, scan.root, stem + ending, has_postcheck=True)
            problems += faults
            if other and other.description:
                aliases[found[1].lower()] = other.alias or other.description
            if other and other.body:
                bodies[found[1].lower()] = other.body
    localized = replace(way, locales=tuple(aliases.items()), translations=tuple(bodies.items()))
    return replace(localized, examples=examples), problems


def _read_core(scan: Scan, path: str) -> None:
    text = scan.watch.read_or_report(path, scan.problems) or ""
    text = text if text.lstrip().startswith(("---", "<!--")) else f"---\n---\n{text}"
    way, problems = parse_way(text, CORE, scan.root, path, has_postcheck=True)
    if way:
        standing = Way(CORE, scan.root, path, way.digest, way.body, scope=frozenset({"agent"}))
        way = replace(standing, state_trigger=StateTrigger.SESSION_START, macro="prepend")
    scan.keep(path, Loaded(text, os.path.realpath(path), way, problems))
