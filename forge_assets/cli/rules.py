"""`rules`."""

from collections import Counter
from collections.abc import Iterator
from itertools import groupby
from operator import itemgetter
from typing import Any

import click

from forge_assets.cli.options import day_of, reading, since_option
from forge_assets.cli.output import emit, styled, wrapped
from forge_assets.model.results import Rules
from forge_assets.model.text import one_line, plural
from forge_assets.project import Project

_COLOURS = {"harmful": "red", "ignored": "yellow", "stale": "yellow", "works": "green"}


@click.command()
@since_option()
@reading
def rules(project: Project, form: str, **asked: Any) -> None:
    """Tell which instructions work, which are ignored, and which do harm."""
    emit(project.rules(**asked), form, rules_text)


def rules_text(result: Rules) -> Iterator[str]:
    indent, counts = " " * 9, Counter(row["verdict"] for row in result.rows)
    if result.rows:
        size = f"{plural(len(result.rows), 'rule')}, about {plural(result.tokens, 'token')}"
        yield styled(f"{size}: {', '.join(f'{n} {v}' for v, n in counts.items())}", bold=True)
    judged = (row for row in result.rows if row["verdict"] != "unknown")
    # A file that no session had use for is told once.
    for _, alike in groupby(judged, itemgetter("verdict", "path", "reason", "findingId")):
        row, *more = alike
        since = f", since {day_of(row['since'])}" if row["since"] else ""
        place = f"{row['path']}:{row['line']}" + (f" and {len(more)} more" if more else "")
        size = plural(sum(each["tokens"] for each in (row, *more)), "token")
        label = styled(f"{row['verdict'].upper():9}", _COLOURS.get(row["verdict"]), bold=True)
        yield from ["", label + styled(f"{place}{since}, {size}", bold=True)]
        yield from wrapped(one_line(row["text"], 240), indent)
        yield from wrapped(row["reason"], indent[:-2] + "→ ")
        yield from [styled(indent + row["findingId"], dim=True)] if row["findingId"] else ()
    notes = [result.note] if result.note else []
    if unknown := [row["tokens"] for row in result.rows if row["verdict"] == "unknown"]:
        notes.append(
            f"There is no verdict yet on {plural(len(unknown), 'rule')} "
            f"({plural(sum(unknown), 'token')}). `--format json` lists all."
        )
    if result.other_tokens:
        notes.append(f"The files' other text adds about {plural(result.other_tokens, 'token')}.")
    yield from ["", *wrapped(" ".join(notes))] if result.rows else wrapped(" ".join(notes))
