"""`spend`."""

from collections.abc import Iterator
from typing import Any

import click

from forge_assets.agents.steps.sessions import short_id
from forge_assets.cli.options import reading, since_option
from forge_assets.cli.output import emit, styled, table, wrapped
from forge_assets.model.results import GROUPINGS, Spend, SpendRow, Unpriced, Values
from forge_assets.model.table import key_of
from forge_assets.model.text import one_line, plural, usd
from forge_assets.model.times import Window
from forge_assets.project import Project
from forge_assets.queries.charges import uncounted_note

TEXT_ROWS = 20


@click.command()
@click.option(
    "--by",
    type=click.Choice(GROUPINGS, case_sensitive=False),
    default="day",
    help="What to group it by.",
)
@since_option("30d")
@reading
def spend(project: Project, form: str, **asked: Any) -> None:
    """Show what agents cost, against the period before."""
    emit(project.spend(**asked), form, spend_text)


def spend_text(result: Spend) -> Iterator[str]:
    if not result.rows:
        yield from wrapped(result.note or "")
        return
    yield from [styled(_headline(result), bold=True), ""]
    rows = result.rows if result.by in ("day", "week") else result.rows[:TEXT_ROWS]
    shown = [_shown(row, result.by) for row in rows]
    columns = [c for c in shown[0] if c == "costUsd" or any(row[c] for row in shown)]
    yield from table(columns, [[row[c] for c in columns] for row in shown], labelled=True)
    if rest := result.rows[len(rows) :]:
        cost = usd(sum(row["costUsd"] or 0 for row in rest))
        yield f"and {len(rest):,} more, {cost} in all; --format json has them"
    if uncounted := uncounted_note(result.uncounted_sessions):
        yield from ["", uncounted]
    if result.unpriced:
        yield ""
        yield from wrapped(
            f"Unpriced, and not in the total: {'; '.join(map(_unpriced, result.unpriced))}."
        )


def _headline(result: Spend) -> str:
    span = Window(result.window_start, result.window_end)
    line = f"{usd(result.total_usd).capitalize()} in {span}"
    if result.change_usd is None:
        return f"{line}."
    way = "down" if result.change_usd < 0 else "up"
    before = f"{usd(result.previous_usd)} in the {span} before"
    return f"{line}, {way} {usd(abs(result.change_usd))} from {before}."


def _shown(row: SpendRow, by: str) -> Values:
    key, change, previous = row["key"], row["changeUsd"], row["previousUsd"]
    if by == "session":
        key, previous = short_id(key_of(key or "")), None
    return {
        by: key or f"(no {'pull request' if by == 'pr' else by})",
        "costUsd": row["costUsd"],
        "previousUsd": previous,
        "change": f"{change / previous:+.0%}" if previous and change is not None else None,
        "sessions": None if by == "session" else row["sessions"],
        "runs": None if by == "session" else row["runs"],
        "commits": row["commits"],
        "title": row["title"] and one_line(row["title"], 56),
    }


def _unpriced(used: Unpriced) -> str:
    counts = {"response": used["responses"], "token": used["tokens"], "slice": used["slices"]}
    amounts = ", ".join(plural(count, noun) for noun, count in counts.items() if count)
    return f"{used['model'] or 'an unknown model'} ({amounts})"
