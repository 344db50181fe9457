"""`recall`."""

from collections.abc import Iterator
from pathlib import Path

import click

from forge_assets.cli.options import day_of, limit_option, reading
from forge_assets.cli.output import emit, read_input, styled, wrapped
from forge_assets.model.results import Rows
from forge_assets.model.text import plural
from forge_assets.project import Project

_PARTS = {
    "command": "From",
    "remedy": "Then",
    "advice": "Advice",
    "plan": "Plan",
    "reply": "Agent",
}


@click.command()
@click.argument("text", help="An error as it was printed, or a question. `-` reads stdin.")
@limit_option(5)
@reading
def recall(text: str, limit: int, project: Project, form: str, as_of: str | None) -> None:
    """Tell what got past an error, or where a question was discussed."""
    text = read_input(Path(text)) if text == "-" else text
    emit(project.recall(text, limit=limit, as_of=as_of), form, _recall_text)


def _recall_text(found: Rows) -> Iterator[str]:
    for row in found.rows:
        day = day_of(row["lastSeen"]) or "undated"
        when = f"Met in {plural(row['sessions'], 'session')}, last {day}" if row["callId"] else day
        theirs = f"  [{row['origin']}]" if row["origin"] else ""
        yield styled(when + theirs, "cyan", bold=True) + styled(f"  {row['sessionId']}", dim=True)
        yield from wrapped(("Error: " if row["callId"] else "Person: ") + row["text"], "  ", "    ")
        for key, label in _PARTS.items():
            yield from wrapped(f"{label}: {row[key]}", "  ", "    ") if row[key] else ()
        if row["callId"] and not row["remedy"]:
            yield "  No way past it is known."
        yield ""
    yield from ["More fit. Raise --limit to see them."] if found.truncated else ()
    yield from wrapped(found.note or "")
