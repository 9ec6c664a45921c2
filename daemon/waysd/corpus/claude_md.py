"""CLAUDE.md, its like and their `@imports`, read in place. Each section is a way."""

import os
import re
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from hookclient import paths
from waysd.base.errors import Problem
from waysd.base.project import upwards
from waysd.corpus import host_switches, outline
from waysd.corpus.outline import Piece
from waysd.corpus.scan import Scan, Search, Yielded
from waysd.corpus.tool_folders import CLAUDES_OWN, INSTRUCTIONS
from waysd.engine.way import Copy, Kind, Loading, Root, Section, Way, digest_of, printable

IMPORTS = (Kind.SECTION.value,)

_HOPS = 5  # as in Claude Code
_FILE_BYTES = 512 * 1024
_FILE_LINES = 10_000
_MOST_FILES = 500
_MOST_SECTIONS = 1_000  # of one file
_WALKED_FOLDERS = 2_000  # a file beyond them is found once there is work beside it
_OTHERS_CODE = frozenset({"node_modules", "site-packages", "vendor", "venv", ".venv", ".git"})
_MARKDOWN = re.compile(r".*\.(?:md|mdc|mdx|markdown)", re.IGNORECASE)
_PROSE = re.compile(r".*\.(?i:txt|rst)|README|CONTRIBUTING|\.\w+rules")
_ANYONE = frozenset({"agent", "subagent", "teammate"})


@dataclass(frozen=True, slots=True)
class _File:
    path: str
    folder: str
    loading: Loading
    names: tuple[str, ...]  # as in `Section`
    hops: int = 0


def roots(search: Search) -> list[Root]:
    """The user's has no sections, only a say in which files are excluded."""
    own = Root(Kind.SECTION, f"{search.project}/{INSTRUCTIONS[0]}", search.project)
    return [own, Root(Kind.SECTION, f"{search.host_dir}/settings.json")] if search.project else []


def read(scan: Scan) -> None:
    host_switches.note(scan)
    for file, text in filter(None, _reached(scan).values() if scan.root.project else ()):
        _load(scan, file, text)


def _reached(scan: Scan) -> dict[str, tuple[_File, str] | None]:
    """By real path, each with its text and with all the names that lead to it."""
    found: dict[str, tuple[_File, str] | None] = {}
    for first in _files(scan):
        waiting = deque([first])
        while waiting:
            file = waiting.popleft()
            if (real := os.path.realpath(file.path)) in found:
                if (known := found[real]) and known[0].folder == file.folder:
                    names = tuple(sorted({*known[0].names, *file.names}))
                    found[real] = replace(known[0], names=names), known[1]
                continue
            if len(found) == _MOST_FILES:
                message = f"not read, nor any after it: {_MOST_FILES} instruction files at most"
                scan.problems.append(Problem(file.path, 1, message))
                return found
            found[real] = None
            if not _is_prose(real, scan.root.project):
                scan.problems.append(Problem(file.path, 1, "not read: it links to no Markdown"))
            elif text := scan.watch.read_or_report(file.path, scan.problems, _FILE_BYTES):
                found[real] = file, text
                waiting += _imported(scan, file, text)
    return found


def notice(scan: Scan, places: Iterable[str]) -> bool:
    """Whether work in these folders is under a file that is new to the scan, which is then stale.

    Watching every folder for one would cost each hook more than looking only where the work is.
    """
    top = scan.root.project + "/"
    folders = {above for place in places for above in upwards(place) if above.startswith(top)}
    candidates = (
        f"{folder}/{name}"
        for folder in folders
        if _OTHERS_CODE.isdisjoint(folder.removeprefix(top).split("/"))
        and not folder.endswith("/.claude")
        for name in INSTRUCTIONS
    )
    return scan.watch.expect(filter(os.path.isfile, candidates))


def settled(ways: dict[str, Way]) -> dict[str, Way]:
    """Less the sections that a way replaces, and those that repeat another file."""
    sections = [(way, way.section) for way in ways.values() if way.section]
    if not sections:
        return ways
    kept = dict(ways)
    holders: dict[str, list[tuple[Way, Section, set[str]]]] = {}
    order = list(Loading)
    sections.sort(
        key=lambda it: (len(it[1].folder), order.index(it[1].loading), it[0].domain != Kind.SECTION)
    )
    for way, section in sections:
        texts = {" ".join(re.findall(r"\w+", part.text)) for part in section.parts}
        for first, original, held in holders.get(min(texts), ()):
            covers = not original.folder or f"{section.folder}/".startswith(original.folder + "/")
            if covers and first.path != way.path and texts <= held:
                if texts == held and (known := kept[first.id].section):
                    copy = Copy(way.loaded_as, section.loading, section.folder, section.names)
                    copies = (*known.copies, copy)
                    kept[first.id] = replace(first, section=replace(known, copies=copies))
                del kept[way.id]
                break
        else:
            for text in texts:
                holders.setdefault(text, []).append((way, section, texts))
    replaced = {way.replaces for way in ways.values()}
    return {at: way for at, way in kept.items() if not (way.section and at in replaced)}


def _files(scan: Scan) -> Iterator[_File]:
    """Those of the top first, and in each folder those that the host loads."""
    top = scan.root.project
    known = (path for path in scan.watch.expected if os.path.isfile(path))
    nested = {os.path.dirname(path).removesuffix("/.claude") for path in known} | set(_walk(top))
    has_own = any(os.path.isfile(f"{top}/{name}") for name in CLAUDES_OWN)
    for folder in [top, *sorted(nested - {top})]:
        for name in INSTRUCTIONS:
            scan.watch.add(path := f"{folder}/{name}")
            loading = Loading.AT_START if folder == top else Loading.ON_TOUCH
            if name not in CLAUDES_OWN and (has_own or name != "AGENTS.md"):
                loading = Loading.NEVER
            if os.path.isfile(path):
                yield _File(path, printable(folder[len(top) + 1 :]), loading, (name,))


def _walk(top: str) -> Iterator[str]:
    """The folders of a repository that may have instructions, the shallow ones first."""
    waiting = deque([top] if os.path.lexists(top + "/.git") else [])
    for _ in range(_WALKED_FOLDERS):
        if not waiting:
            return
        with suppress(OSError), os.scandir(folder := waiting.popleft()) as listing:
            entries = {entry.name: entry.is_dir(follow_symlinks=False) for entry in listing}
            if folder != top and entries.get(".git"):
                continue
            if not entries.keys().isdisjoint((*INSTRUCTIONS, ".claude")):
                yield folder
            waiting += (
                f"{folder}/{name}"
                for name, is_folder in sorted(entries.items())
                if is_folder and name[0] != "." and name not in _OTHERS_CODE
            )


def _imported(scan: Scan, file: _File, text: str) -> Iterator[_File]:
    named = {name: line for line, name in outline.imports_in(text)}
    for name, line in [*named.items()][:_MOST_FILES]:
        spelt = paths.home() + name[1:] if name.startswith("~/") else name
        path = os.path.normpath(os.path.join(os.path.dirname(file.path), spelt))
        if not _is_prose(path, scan.root.project):  # a mention, a package, code or data
            continue
        if file.hops == _HOPS:
            cause = f"imports go {_HOPS} deep at most"
        elif not scan.watch.may_read(path):
            cause = "it is not among the project's own files; `ways trust` allows it"
        else:
            scan.watch.add(path)
            if os.path.isfile(path):
                names = tuple(f"@{it.lstrip('@')}" for it in file.names)
                yield replace(file, path=path, names=names, hops=file.hops + 1)
                continue
            cause = "there is no such file"
        message = f"`@{name}` is not read: {cause}"
        scan.problems.append(Problem(file.path, line, message, is_warning=True))


def _is_prose(path: str, top: str) -> bool:
    """Not even a trusted project may have a key or a `.env` quoted."""
    name = os.path.basename(path)
    is_inside = path.startswith(top + "/")
    return bool(_MARKDOWN.fullmatch(name) or (is_inside and _PROSE.fullmatch(name)))


def _load(scan: Scan, file: _File, text: str) -> None:
    stem = _slug(os.path.basename(file.path))
    place = _slug(os.path.dirname(_shown(file.path, scan.root)).removesuffix(".claude"))
    if "/".join(file.path.rsplit("/.claude/", 1)) in scan.files.keys() - {file.path}:
        place = f"{place}-claude".lstrip("-")  # it has a namesake above .claude/
    form = f"{stem}/{{}}@{place}" if place else f"{stem}/{{}}"
    scan.load(file.path, (text, file, form), lambda: _parse(text, file, form, scan.root))


def _parse(text: str, file: _File, form: str, root: Root) -> Yielded:
    if text.count("\n") > _FILE_LINES:
        return [], [Problem(file.path, 1, f"over {_FILE_LINES:,} lines; the file is ignored")]
    is_main = not file.folder and os.path.basename(file.path) in INSTRUCTIONS
    pieces, problems = outline.pieces_of(text, is_main=is_main), []
    if excess := pieces[_MOST_SECTIONS:]:
        message = f"not read from here on: a file may hold {_MOST_SECTIONS:,} sections"
        problems.append(Problem(file.path, excess[0].first_line, message))
        del pieces[_MOST_SECTIONS:]
    shown, real = _shown(file.path, root), printable(os.path.realpath(file.path))
    ways = [
        Way(
            *(form.format(name), root, file.path, digest_of(piece.text), piece.text),
            description=" > ".join(piece.headings) or piece.name,
            kind=Kind.SECTION,
            scope=_ANYONE,
            loaded_as=real,
            section=Section(
                *(shown, piece.first_line, piece.last_line, piece.headings, piece.is_overview),
                *(file.folder, file.loading, tuple(piece.parts)),
                names=file.names,
            ),
        )
        for piece, name in zip(pieces, _names(pieces), strict=True)
    ]
    return ways, problems


def _names(pieces: Sequence[Piece]) -> Iterator[str]:
    """From the heading alone, so that no other edit changes it. Namesakes add the one above."""
    plain = [_slug(re.sub(r"^\W*\d+(?:\.\d+)*[.):]? ", "", it.name)) or "section" for it in pieces]
    uses, given = Counter(plain), set[str]()
    for piece, name in zip(pieces, plain, strict=True):
        if uses[name] > 1 and len(piece.headings) > 1:
            name = f"{_slug(piece.headings[-2])}-{name}".lstrip("-")
        unique, count = name, 1
        while unique in given:
            unique = f"{name}-{(count := count + 1)}"
        given.add(unique)
        yield unique


def _slug(text: str) -> str:
    words = re.findall(r"[^\W_]+", re.sub(r"\]\([^)]*\)|['\u2019]", "", printable(text).lower()))
    return "-".join(words[:8])[:80]


def _shown(path: str, root: Root) -> str:
    inside = path.removeprefix(root.project + "/")
    is_at_home = inside == path and path.startswith(paths.home() + "/")
    return printable("~" + path.removeprefix(paths.home()) if is_at_home else inside)
