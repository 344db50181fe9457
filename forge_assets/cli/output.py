"""Printing. Results go to stdout and all else to stderr, and log text never steers the terminal."""

import json
import re
import shutil
import sys
import textwrap
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import nullcontext
from datetime import datetime
from itertools import zip_longest
from pathlib import Path
from typing import TypeVar

import click

from forge_assets.model.errors import UsageError
from forge_assets.model.results import Result, Rows
from forge_assets.model.text import decode, one_line, printable, usd

R = TypeVar("R", bound=Result)
COLOURS = {"alert": "red", "high": "red", "warn": "yellow", "medium": "yellow", "stopped": "green"}
_MAX_INPUT_BYTES = 16_000_000
_PIPED_WIDTH = 100
_NARROWEST_COLUMN = 16


def emit(result: R, form: str, as_text: Callable[[R], Iterable[str]]) -> None:
    if form == "json":
        print(json.dumps(result.to_dict(), indent=2))
    else:
        click.echo("\n".join(as_text(result)))


def emit_values(values: Mapping[str, object], form: str, text: str) -> None:
    print(json.dumps(values, indent=2) if form == "json" else printable(text))


def read_input(path: Path) -> str:
    """The text of a file that the user named, or of stdin for `-`."""
    try:
        with nullcontext(sys.stdin.buffer) if str(path) == "-" else path.open("rb") as stream:
            data = stream.read(_MAX_INPUT_BYTES + 1)
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}.") from None
    if len(data) > _MAX_INPUT_BYTES:
        raise UsageError(f"{path} is over the limit of {_MAX_INPUT_BYTES // 10**6} MB.")
    return decode(data)


def facts(values: Mapping[str, object]) -> Iterator[str]:
    width = max(map(len, values)) + 2
    return (styled(name.ljust(width), bold=True) + styled(str(v)) for name, v in values.items())


def say(message: str, colour: str | None = None) -> None:
    click.secho(printable(message), err=True, fg=colour)


def warn(message: str) -> None:
    say(f"warning: {message}", "yellow")


def styled(text: str, colour: str | None = None, *, bold: bool = False, dim: bool = False) -> str:
    return click.style(printable(text), fg=colour, bold=bold or None, dim=dim or None)


def wrapped(text: str, indent: str = "", hanging: str | None = None) -> list[str]:
    width = min(shutil.get_terminal_size().columns, 110) if sys.stdout.isatty() else _PIPED_WIDTH
    return textwrap.wrap(
        printable(text),
        width,
        initial_indent=indent,
        subsequent_indent=hanging or " " * len(indent),
        break_long_words=False,
        break_on_hyphens=False,
    )


def dimmed(lines: Iterable[str]) -> list[str]:
    return [styled(line, dim=True) for line in lines]


def ending(reply: str | None, limit: int) -> str:
    """The end of an agent's reply, where its result or its question is."""
    said = " ".join((reply or "").split())
    return said if len(said) <= limit else "…" + said[-limit:].split(" ", 1)[-1]


def cell(value: object, column: str = "") -> str:
    """A value for people. The column's suffix gives its unit."""
    if value is None:
        return "-"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, datetime):
        return f"{value:%Y-%m-%d %H:%M}Z"
    if isinstance(value, list):
        return ", ".join(cell(item) for item in value) or "-"
    if isinstance(value, dict):
        return " ".join(f"{key}={cell(item, key)}" for key, item in value.items())
    if isinstance(value, int | float):
        if column.endswith("Usd"):
            return usd(value)
        if column.endswith("Rate"):
            return f"{value:.0%}"
        if column.endswith("Ms"):
            return _duration(value)
    return str(round(value, 6) if isinstance(value, float) else value)


def _duration(milliseconds: float) -> str:
    units = (("d", 86_400_000), ("h", 3_600_000), ("min", 60_000))
    unit, size = next((pair for pair in units if milliseconds >= 2 * pair[1]), ("s", 1000))
    return f"{milliseconds / size:.1f} {unit}".replace(".0 ", " ")


def table(
    columns: Sequence[str], rows: Sequence[Sequence[object]], *, labelled: bool = False
) -> Iterator[str]:
    """Aligned columns. `labelled` turns a name such as `costUsd` into a heading and a unit.

    Rich's tables would add half again to a quick command's time.
    """
    units = columns if labelled else [""] * len(columns)
    body = [[one_line(printable(text), 2000) for text in map(cell, row, units)] for row in rows]
    head = [_heading(column) if labelled else one_line(printable(column)) for column in columns]
    widths = [max(map(_width, cells)) for cells in zip(head, *body, strict=True)]
    if sys.stdout.isatty():
        words = [" ".join(cells).split() for cells in zip(head, *body, strict=True)]
        _narrow(widths, [max(map(_width, column), default=0) for column in words])
        _narrow(widths, [_NARROWEST_COLUMN] * len(widths))  # only now split paths and ids
    numeric = [
        any(type(v) in (int, float) for v in values) for values in zip(head, *rows, strict=True)
    ]
    for cells in (head, *body):
        folded = [
            textwrap.wrap(c, w) if len(c) > w else [c] for c, w in zip(cells, widths, strict=True)
        ]
        for parts in zip_longest(*folded, fillvalue=""):
            line = "  ".join(map(_pad, parts, widths, numeric)).rstrip()
            yield styled(line, bold=True) if cells is head else line


def _narrow(widths: list[int], floors: list[int]) -> None:
    """Take from the column with most to spare, until the table fits the terminal."""
    for _ in range(sum(widths) + 2 * (len(widths) - 1) - shutil.get_terminal_size().columns):
        spare = [width - floor for width, floor in zip(widths, floors, strict=True)]
        if max(spare) > 0:
            widths[spare.index(max(spare))] -= 1


def _width(text: str) -> int:
    wide = 0 if text.isascii() else sum(unicodedata.east_asian_width(c) in "WF" for c in text)
    return len(text) + wide


def _pad(text: str, width: int, right: bool) -> str:
    gap = " " * (width - _width(text))
    return gap + text if right else text + gap


def rows_text(result: Rows, *, labelled: bool = False) -> Iterator[str]:
    columns = [c for c in result.columns if not (labelled and c == "id")]
    if result.rows:
        rows = [[row[column] for column in columns] for row in result.rows]
        yield from table(columns, rows, labelled=labelled)
    yield from closing_lines(result)


def closing_lines(result: Rows) -> Iterator[str]:
    if result.note or not result.rows:
        yield from wrapped(result.note or "No rows.")
    if result.truncated:
        yield f"Cut at {len(result.rows):,} rows. Raise the limit to see more."


def answer_text(result: Rows) -> Iterator[str]:
    """Rows with columns of our own naming, so they can be given headings and units."""
    return rows_text(result, labelled=True)


def _heading(column: str) -> str:
    return re.sub(r"(?=[A-Z])", " ", re.sub(r"(Usd|Ms|At)$", "", column)).lower()
