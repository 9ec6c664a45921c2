"""Folders of ways, as a source: each folder's way, check, sidecars and postcheck."""

import contextlib
import os
import re
from bisect import bisect_left
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TypeVar

from hookclient.paths import config_home, variable
from waysd.base import data
from waysd.base.errors import FormatError, Problem
from waysd.corpus import frontmatter
from waysd.corpus.scan import Postcheck, Scan, Search, Yielded, is_check, plain_name
from waysd.corpus.sidecars import parse_examples, parse_locales
from waysd.corpus.way_file import TRIGGER_KEYS, Parsed, parse_way
from waysd.engine.way import CORE, Root, StateTrigger, Way

IMPORTS = ()  # they are always read

_EXAMPLES, _LOCALES = "examples.jsonl", "locales.jsonl"
_TRANSLATION = re.compile(r"([a-z]{2}(?:-[a-z]{2,4})?)\.md", re.IGNORECASE)
_LIKE_A_SIDECAR = re.compile(r"(?:examples|locales)\.jsonl$|\.(?:example|locale)s?\.jsonl?$", re.I)
_NOT_MARKDOWN = ("", ".txt", ".mdx", ".mdc", ".rtf", ".docx")
_Rows = TypeVar("_Rows")


def project_root(project: str) -> Root:
    return Root("project", project + "/.claude/ways", project)


def roots(search: Search) -> list[Root]:
    found = [project_root(search.project)] if search.project else []
    if listed := variable("WAYS_ROOTS") if search.listed is None else search.listed:
        folders = (os.path.expanduser(folder) for folder in listed.split(":") if folder)
        return found + [Root("extra", os.path.abspath(folder)) for folder in folders]
    found.append(Root("user", config_home() + "/agent-ways/ways"))
    found.append(Root("shipped", search.host_dir + "/hooks/ways"))
    return [*found, Root("bundled", str(data.BUNDLED_WAYS))] if search.bundled else found


def read(scan: Scan) -> None:
    scan.read_folders(read_folder)


def read_folder(scan: Scan, way_id: str, folder: str, names: list[str]) -> None:
    """Add one of `scan.folders()` to the scan."""
    for path in filter(os.path.islink, (f"{folder}/{name}" for name in names if "." not in name)):
        scan.watch.add(path)  # it may lead to a folder that is yet to come
        if not os.path.exists(path):
            scan.problems.append(Problem(path, 1, "not read: it is a link to nothing"))
    if way_id := way_id or _lone_way(scan, folder, names):
        _read_way_folder(scan, way_id, folder, names)
        return
    for name in names:
        if name == "core.md" and scan.root.name in ("shipped", "extra"):
            _read_core(scan, f"{folder}/core.md")
        elif _is_stray_way(scan, path := f"{folder}/{name}"):
            stem = plain_name(name).removesuffix(".md")
            message = f"not loaded: a way needs a folder of its own, as in {stem}/{stem}.md"
            scan.problems.append(Problem(path, 1, message))


def _lone_way(scan: Scan, root: str, names: list[str]) -> str:
    """A folder that was named as a root may be that of one way. If so, its id."""
    own = os.path.basename(root)
    is_named = scan.root.name == "extra" and f"{own}.md" in names
    return own if is_named and _is_stray_way(scan, f"{root}/{own}.md") else ""


def _is_stray_way(scan: Scan, path: str) -> bool:
    name = plain_name(os.path.basename(path))
    if not name.endswith(".md") or name == "core.md" or name.startswith("_"):
        return False
    with contextlib.suppress(OSError, FormatError):
        if document := frontmatter.split(scan.watch.read(path)):
            is_about_all = name.lower() in ("readme.md", "index.md")
            keys = ("vocabulary", *TRIGGER_KEYS, *([] if is_about_all else ["description"]))
            return any(key in document.entries for key in keys)
    return False


def _read_way_folder(scan: Scan, way_id: str, folder: str, names: list[str]) -> None:
    if "postcheck.sh" in names:
        scan.watch.add(script := f"{folder}/postcheck.sh")
        if os.access(script, os.X_OK):
            _report_bad_script(scan, script, needs_shebang=True)
            scan.postchecks[way_id] = Postcheck(scan.root, script)
        else:
            scan.problems.append(Problem(script, 1, "does not run: it is not executable", True))

    # Of two names that mean the same, the one that is spelt plainly is read.
    on_disk = {plain_name(n): n for n in sorted(names, key=lambda n: n == plain_name(n))}
    plain, own = sorted(on_disk), os.path.basename(folder)
    markdown = [name for name in plain if name.endswith(".md")]
    claimed: set[str] = set()
    has_way = False
    for name in sorted(markdown, key=lambda name: (name != f"{own}.md", len(name))):
        path, stem = f"{folder}/{on_disk[name]}", name.removesuffix("md")
        if name in claimed:
            continue
        if ".check." in name and not is_check(name):
            message = "not loaded: only a check has `.check.` in its name, which ends in .check.md"
            scan.problems.append(Problem(path, 1, message, is_warning=has_way))
            continue
        # The names are sorted, and `/` follows the stem's last dot.
        alike = plain[bisect_left(plain, stem) : bisect_left(plain, stem[:-1] + "/")]
        endings = (other.removeprefix(stem) for other in alike)
        sidecars = [e for e in endings if e in (_EXAMPLES, _LOCALES) or _TRANSLATION.fullmatch(e)]
        claimed.update(stem + ending for ending in sidecars)
        paths = {ending: f"{folder}/{on_disk[stem + ending]}" for ending in ("md", *sidecars)}
        texts = {e: scan.watch.read_or_report(file, scan.problems) for e, file in paths.items()}
        sources = paths, texts, way_id in scan.postchecks
        loaded = scan.load(path, sources, partial(_parse, scan, way_id, paths, texts))
        has_way |= bool(loaded.ways) and not is_check(name)
        if not loaded.ways and (loaded.problems or texts["md"] is None):
            scan.failed.add((way_id, is_check(name)))
        for way in (way for way in loaded.ways if way.macro):
            _report_bad_script(scan, way.macro_script, needs_shebang=False)

    for name in names:
        stem, ending = os.path.splitext(name)
        if (chosen := on_disk[plain_name(name)]) != name:
            message = f"not read: {chosen} is read in its place"
            scan.problems.append(Problem(f"{folder}/{name}", 1, message))
        elif _LIKE_A_SIDECAR.search(plain_name(name)) and plain_name(name) not in claimed:
            message = (
                "not read: a sidecar takes the name of the way's file beside it, "
                f"as in {own}.{_LOCALES if 'locale' in name else _EXAMPLES}"
            )
            scan.problems.append(Problem(f"{folder}/{name}", 1, message))
        elif not has_way and stem == own and ending.lower() in _NOT_MARKDOWN:
            message = f"not loaded: save it as plain text, named {own}.md"
            scan.problems.append(Problem(f"{folder}/{name}", 1, message))
            scan.failed.add((way_id, False))


def _report_bad_script(scan: Scan, path: str, *, needs_shebang: bool) -> None:
    scan.watch.add(path)
    if not scan.watch.may_read(path):
        return  # nor will it run
    start = b""
    with contextlib.suppress(OSError):
        if os.path.isfile(path):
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


def _parse(scan: Scan, way_id: str, paths: dict[str, str], texts: dict[str, str | None]) -> Yielded:
    path, text = paths["md"], texts["md"]
    if text is None:
        return [], []

    def way_in(text: str, path: str, has_postcheck: bool) -> Parsed:
        parse = partial(parse_way, text, way_id, scan.root, path, has_postcheck=has_postcheck)
        return scan.once(path, (text, is_check(path), has_postcheck), parse)

    def rows_in(
        ending: str, parse: Callable[[str, str], tuple[_Rows, list[Problem]]]
    ) -> tuple[_Rows, list[Problem]]:
        rows, file = texts.get(ending) or "", paths.get(ending, "")
        return scan.once(file, (rows, ending), partial(parse, rows, file))

    way, problems = way_in(text, path, way_id in scan.postchecks)
    if way is None:
        # Any other Markdown file with no frontmatter is its author's notes.
        is_meant = is_check(path) or plain_name(path).endswith(f"/{os.path.basename(way_id)}.md")
        if is_meant and not problems:
            problems = [Problem(path, 1, "not a way: it does not open with `---`")]
        return [], problems
    examples, bad_examples = rows_in(_EXAMPLES, parse_examples)
    locales, bad_locales = rows_in(_LOCALES, parse_locales)
    problems += bad_examples + bad_locales
    aliases, bodies = dict(locales), {}
    for ending, text in texts.items():
        if text and (found := _TRANSLATION.fullmatch(ending)):
            other, faults = way_in(text, paths[ending], True)
            problems += faults
            if other and other.description:
                aliases[found[1].lower()] = other.alias or other.description
            if other and other.body:
                bodies[found[1].lower()] = other.body
    localized = replace(way, locales=tuple(aliases.items()), translations=tuple(bodies.items()))
    return [replace(localized, id=way_id, path=path, examples=examples)], problems


def _read_core(scan: Scan, path: str) -> None:
    text = scan.watch.read_or_report(path, scan.problems) or ""
    text = text if text.lstrip().startswith(("---", "<!--")) else f"---\n---\n{text}"

    def parse() -> Yielded:
        way, problems = parse_way(text, CORE, scan.root, path, has_postcheck=True)
        if way is None:
            return [], problems
        way = Way(CORE, scan.root, path, way.digest, way.body, scope=frozenset({"agent"}))
        return [replace(way, state_trigger=StateTrigger.SESSION_START, macro="prepend")], problems

    if not scan.load(path, text, parse).ways:
        scan.failed.add((CORE, False))
