"""A report whose body is a table, as text, JSON or CSV."""

from collections.abc import Sequence
from dataclasses import dataclass

import typer

from waysd.base.tables import Column, Row, print_table, write_csv
from waysd.base.terminal import say
from waysd.record.log import Skipped


@dataclass(frozen=True)
class Output:
    as_json: bool
    as_csv: bool

    def __post_init__(self) -> None:
        if self.as_json and self.as_csv:
            raise typer.BadParameter("give --json or --csv, not both")

    def table(
        self, columns: Sequence[Column], rows: Sequence[Row], *, if_empty: str, advice: str = ""
    ) -> None:
        """CSV has every field of the rows; text has `columns`."""
        if self.as_csv:
            keys = [column.key for column in columns] + [key for row in rows for key in row]
            write_csv(list(dict.fromkeys(keys)), rows)
        elif not rows:
            say(if_empty)
        else:
            print_table(columns, rows)
            if advice:
                say(("\n" + advice, "dim"))


def note_skipped(skipped: Skipped) -> None:
    """On stderr, so that it spoils no JSON or CSV."""
    if words := str(skipped):
        say((f"Skipped in the log: {words}.", "yellow"), stderr=True)
