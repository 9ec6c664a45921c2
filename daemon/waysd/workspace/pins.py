"""What trust in a project rests on: all that its scripts may run, and its links that lead out."""

import hashlib
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path

from hookclient.paths import settings_among
from waysd.base import limits, text
from waysd.base.errors import UserError
from waysd.base.project import Folder
from waysd.base.reading import FileWatch
from waysd.corpus import tool_folders
from waysd.corpus.way_folders import project_root
from waysd.workspace.settings.reading import read_layer

Pins = dict[str, str]  # a path from the project's ways, to its checksum or to where it leads
LINK = " ->"  # ends the key of a link

# Any macro, the user's own too, may be told of these and run them.
TOOLS = {
    name: [f"{folder}/{name}" for folder in ("docs/scripts", "scripts", "tools")]
    for name in ("adr", "doc")
}
_ENTRIES = ("macro.sh", "postcheck.sh")
_MAX_PINS = 2_000
_MAX_HASHED_BYTES = 16 * 1024 * 1024
_MAX_SCRIPT_BYTES = 256 * 1024

# No interpreter picks these up by itself, so they count only where a script names them.
_DATA = re.compile(
    r"""(?!package\.json$).*\.(mdc?|jsonl?|ya?ml|[tc]sv|txt|log|xml|html|png|jpe?g|gif|svg|pdf)
      | .*\.(sw[a-p]|swx|kate-swp|bak|orig|rej|te?mp|save) | .*~ | \#.*\# | \.[\#_].* | 4913
      | .*___jb_\w+___ | \..+\.[0-9a-f]{8} | \.DS_Store | Thumbs\.db | \.git\w+""",
    re.VERBOSE | re.IGNORECASE | re.DOTALL,
)
_DATA_FOLDER = re.compile(r".*?/(evals|iteration-\d+|\.(?:idea|vscode|obsidian|\w+_cache))/")
# These pile up, and no way is loaded from them.
_UNWALKED = re.compile(r"/\.git$|/results/.+/iteration-[0-9]+$")

_RUNNER = (
    r"(?:(?<![\w.$-])(?:source|exec|(?:ba|z|da|k)?sh|python[\d.]*|node|ruby|perl|php|uv run)"
    r"|(?:(?m:^)|[;&|({)]|\b(?:then|else|do)\b)[ \t]{0,80}\.)"
    r"(?:[ \t]+-\S+){0,8}[ \t]+(?:<[ \t]*)?"
)
_WORD = r"[^\s;&|<>()=,:`\[\]]+"
_RUNS_A_COMPUTED_NAME = re.compile(
    rf"\beval\b|\bexec\(|(?:{_RUNNER}|^[ \t]*|\bdo[ \t]+)"
    r"(?:[^\s=]{0,200}/)?[^\s/=]{0,200}[$*][^\s/=)]*(?:\s|$)",
    re.MULTILINE,
)
_ONLY_READS = re.compile(r"\s*(?:cat|head|tail|grep|wc|ls|echo|printf)\s(?:[^|;&>`(]|\|\||2>)*")
_EXPANSION = re.compile(r"\$\([^()\n]*\)|\$\{[^{}\n]*\}|\$\w+")
_IGNORES_ENVIRONMENT = re.compile(r"python[\d.]*(?: +-\w+)* +-\w*[IE]|\benv +-|PYTHONPYCACHEPREFIX")


def current_pins(folder: Folder, claude_dir: str, watch: FileWatch) -> Pins:
    """With those of a worktree's files that its main checkout's scripts would run there."""
    project = folder.path
    top = project_root(project).path
    paths = list(_held(project, watch))
    running = _running(project, top, list(filter(os.path.isfile, paths)), watch)
    if folder.in_main != project:
        files = list(filter(os.path.isfile, _held(folder.in_main, watch)))
        borrowed = _running(project, project_root(folder.in_main).path, files, watch)
        running |= {path for path in borrowed if path.startswith(project + "/")}
    untrusted = FileWatch(within=project)
    pins = {os.path.relpath(path, top): _checksum(path) for path in running}

    imported = (place for _, place in tool_folders.folders(project, claude_dir))
    own = [place for place in imported if place.startswith(project + "/")]
    for place in own:
        paths += _walk(place, watch)
    for path in filter(os.path.islink, tool_folders.hookify_files(project)):
        watch.add(path)
        paths.append(path)
    own += _shared(project, watch)
    for name in (*_settings(project, watch), ".github/copilot-instructions.md"):
        own.append(f"{project}/{name}")
        watch.add(own[-1])
    for path in {*paths, *running, *own}:
        if os.path.islink(path) or path in (top, *own):  # a folder above these may be the link
            real = os.path.realpath(path)
            if path in running or (os.path.exists(real) and not untrusted.may_read(real)):
                pins[os.path.relpath(path, top) + LINK] = real
    return dict(sorted(pins.items()))


def _settings(project: str, watch: FileWatch) -> list[str]:
    watch.add(f"{project}/.claude")
    names = ["ways.yaml"]
    with suppress(OSError):
        names = settings_among(os.listdir(f"{project}/.claude"), "ways")
    return [f".claude/{name}" for name in names]


def _shared(project: str, watch: FileWatch) -> Iterator[str]:
    """The folders that its `roots` setting names."""
    for name in _settings(project, watch):
        watch.add(path := f"{project}/{name}")
        yield from read_layer(path, trusted=True, project=project).folders


def _held(project: str, watch: FileWatch) -> Iterator[str]:
    for root in (project_root(project).path, *_shared(project, watch)):
        yield from _walk(root, watch)


def _walk(top: str, watch: FileWatch) -> Iterator[str]:
    """Every file and folder, through links."""
    watch.add_folder(top)
    yield top
    visited = set()
    for folder, children, names in os.walk(top, followlinks=True):
        if (real := os.path.realpath(folder)) in visited:
            children.clear()
            continue
        visited.add(real)
        if len(visited) > limits.FOLDERS:
            raise UserError(f"{top} has too many folders to pin")
        here = folder[len(top) :]
        children[:] = sorted(name for name in children if not _UNWALKED.search(f"{here}/{name}"))
        for name in children:
            watch.add_folder(f"{folder}/{name}")
        for path in (f"{folder}/{name}" for name in (*children, *names)):
            if os.path.islink(path):
                watch.add(path)
            yield path


def _running(project: str, top: str, files: list[str], watch: FileWatch) -> set[str]:
    """The scripts, whatever beside them could be code, and all that these name."""
    entries = [path for path in files if os.path.basename(path) in _ENTRIES]
    due = [f"{project}/{tool}" for places in TOOLS.values() for tool in places]
    data: dict[str, str] = {}  # each with the name of the folder that makes it so, if one does
    for path in files if entries else ():
        folder = _DATA_FOLDER.match(path, len(os.path.commonpath([top, path])))
        if _DATA.fullmatch(os.path.basename(path)) or _is_pythons_cache(path, watch):
            data[path] = ""
        elif folder and not any(entry.startswith(path[: folder.end()]) for entry in entries):
            data[path] = folder[1]
        else:
            due.append(path)
    running: set[str] = set()
    while due:
        watch.add(path := due.pop())
        if path in running or not os.path.isfile(path):
            continue
        running.add(path)
        if len(running) > _MAX_PINS:
            raise UserError(f"{top} has over {_MAX_PINS:,} files that may run, too many to pin")
        if code := _code(path):
            due += _named_data(code, os.path.dirname(path), data)
            due += _run_elsewhere(code, os.path.dirname(path), project, watch)
    return running


def _is_pythons_cache(path: str, watch: FileWatch) -> bool:
    """As Python writes it unasked. A project's scripts are given a cache elsewhere."""
    if not path.endswith(".pyc") or not os.path.dirname(path).endswith("/__pycache__"):
        return False
    watch.add(path)
    with open(path, "rb") as file:
        return file.read(8)[4:] in (b"\0\0\0\0", b"\3\0\0\0")  # checked by time, or by hash


def _code(path: str) -> str:
    """Without quotes, comments and lines that only print, and with each expansion as a `$`."""
    with open(path, "rb") as file:
        content = file.read(_MAX_SCRIPT_BYTES)
    if b"\0" in content[:1024]:
        return ""
    whole = text.decode(content)
    lines = []
    for line in whole.split("\n"):
        if line.lstrip().startswith("#") and not line.startswith("#!"):
            continue
        plain = _EXPANSION.sub("$", _EXPANSION.sub("$", line)).replace('"', "").replace("'", "")
        if "eval" in whole or not _ONLY_READS.fullmatch(plain):
            lines.append(plain)
        lines += (re.sub("[\"']", "", inner) for inner in re.findall(r"\$\(([^\n]*)\)", line))
    return "\n".join(lines)


def _named_data(code: str, folder: str, data: dict[str, str]) -> Iterator[str]:
    words = {word.replace("$", "*") for word in re.findall(_WORD, code)}
    names = set(re.findall(r"[\w-]+", code))
    globs = []
    if _RUNS_A_COMPUTED_NAME.search(code):
        for word in words:
            if "*" in os.path.basename(word) and word.strip("*"):
                tail = re.sub(r"^(?:[*.]*/)+", "", word)
                globs.append(f"*/{tail}" if "/" in tail else f"{folder}/{tail}")
    reads_caches = _IGNORES_ENVIRONMENT.search(code)
    for path, by_folder in data.items():
        name = os.path.basename(path)
        if (
            (name in code and re.search(rf"(?<![\w.-]){re.escape(name)}(?![\w.~-])", code))
            or by_folder in names
            or any(fnmatchcase(path, glob) for glob in globs)
            or (reads_caches and name.endswith(".pyc"))
        ):
            yield path


def _run_elsewhere(code: str, folder: str, project: str, watch: FileWatch) -> Iterator[str]:
    """The project's files that it hands to an interpreter, or names and could run."""
    handed = set(re.findall(rf"{_RUNNER}({_WORD})", code))
    for word in handed | {word for word in re.findall(_WORD, code) if "/" in word}:
        for base in (folder, project):
            path = os.path.normpath(os.path.join(base, word.removeprefix("$/")))
            if path.startswith(project + "/") and not os.path.isdir(path):
                if word in handed or word.endswith(".sh") or os.access(path, os.X_OK):
                    yield path
                else:
                    watch.add(path)


def _checksum(path: str) -> str:
    status = os.stat(path)
    if status.st_size > _MAX_HASHED_BYTES:  # it would hold up a hook
        return f"{status.st_size} bytes at {status.st_ctime_ns}"
    return hashlib.sha256(Path(path).read_bytes()).hexdigest()
