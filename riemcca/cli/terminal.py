"""Printing."""

from collections.abc import Iterable, Sequence

import click

LONGEST_NOTE = 400  # Characters. The report has each note in full.


def printable(text: object) -> str:
    """One line, in which a control character from a file can't move the cursor."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in str(text))


def say(line: object = "") -> None:
    click.echo(printable(line))


def say_notes(notes: Iterable[str]) -> None:
    for note in notes:
        say(note if len(note) <= LONGEST_NOTE else f"{note[:LONGEST_NOTE]}...")


def say_warnings(warnings: Iterable[str]) -> None:
    for warning in warnings:
        click.echo(f"Warning: {printable(warning)}", err=True)


def say_table(rows: Sequence[Sequence[object]], align: str = ">") -> None:
    """The first row holds the headings. ``align`` is for the columns after the first."""
    cells = [list(map(printable, row)) for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    say()
    for row in cells:
        say("  ".join(f"{cell:{align if k else '<'}{widths[k]}}" for k, cell in enumerate(row)).rstrip())
    say()
