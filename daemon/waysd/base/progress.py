"""The bar that is shown while ways are embedded."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def indexing_bar(title: str = "Indexing ways") -> Iterator[Callable[[int, int], None]]:
    """Gives a function of the texts embedded and their total. Shows only on a terminal."""
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn

    console = Console(stderr=True)
    columns = TextColumn(title), BarColumn(), MofNCompleteColumn()
    hidden = not console.is_terminal
    with Progress(*columns, console=console, transient=True, disable=hidden) as bar:
        task = bar.add_task("", total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total or None)
