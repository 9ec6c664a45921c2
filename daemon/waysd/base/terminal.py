"""Output of the commands that people type."""

import dataclasses
import json
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

from rich.color import ColorSystem
from rich.console import Console
from rich.style import Style

Parts = list[str | tuple[str, str]]  # of one line: strings and (string, style) pairs
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


@contextmanager
def indexing_bar(title: str = "Indexing ways") -> Iterator[Callable[[int, int], None]]:
    """Gives a function of the texts embedded and their total. Shows only on a terminal."""
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn

    console = Console(stderr=True)
    columns = TextColumn(title), BarColumn(), MofNCompleteColumn()
    hidden = not console.is_terminal
    with Progress(*columns, console=console, transient=True, disable=hidden) as bar:
        task = bar.add_task("", total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total or None)


def plain(text: str) -> str:
    """Keep other people's text from steering the terminal."""
    return _CONTROL.sub("\ufffd", text)


def say(*parts: str | tuple[str, str], stderr: bool = False) -> None:
    """Print one line of strings and (string, style) pairs, with no markup interpreted."""
    say_lines([list(parts)], stderr=stderr)


def say_lines(lines: Iterable[Parts], *, stderr: bool = False) -> None:
    """Styled here, part by part: rich's layout would take seconds over a long session."""
    console = Console(stderr=stderr)
    colours = ColorSystem.STANDARD if console.color_system else None

    def styled(part: str | tuple[str, str]) -> str:
        if isinstance(part, str):
            return plain(part)
        style = Style.parse(part[1])
        style = style.without_color if console.no_color else style
        return style.render(plain(part[0]), color_system=colours)

    text = "".join("".join(map(styled, line)) + "\n" for line in lines)
    console.file.write(text.encode(console.encoding, "replace").decode(console.encoding))
    console.file.flush()


def print_json(value: object) -> None:
    print(json.dumps(value, indent=2, default=dataclasses.asdict))
