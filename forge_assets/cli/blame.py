"""`blame`."""

import json
import textwrap
from collections.abc import Iterator
from functools import partial
from itertools import groupby

import click

from forge_assets.cli.options import day_of, reading
from forge_assets.cli.output import emit, say, styled, wrapped
from forge_assets.model.entries import BlameRun
from forge_assets.model.results import Blame
from forge_assets.model.table import key_of
from forge_assets.model.text import one_line, plural
from forge_assets.project import Project

_SURE_CONFIDENCE, _MARGIN = 0.8, 44


@click.command()
@click.argument("path", metavar="PATH[:A-B]", help="A file, or some of its lines.")
@partial(reading, formats=("agent-trace",))
def blame(path: str, project: Project, form: str, as_of: str | None) -> None:
    """Print a file with the commit and prompt behind each line."""
    result = project.blame(path, as_of=as_of)
    if form != "agent-trace":
        return emit(result, form, _blame_text)
    from forge_assets.queries.agent_trace import agent_traces

    for record in agent_traces(result):
        print(json.dumps(record))
    return say(result.note) if result.note else None


def _blame_text(result: Blame) -> Iterator[str]:
    width = len(str(result.rows[-1]["endLine"])) if result.rows else 0
    for _, group in groupby(result.rows, lambda run: (run["commitId"], run["promptId"])):
        runs = list(group)
        margin = iter(_margin(runs[0]))
        for run in runs:
            sure = run["confidence"]
            mark = " " if not sure else "●" if sure >= _SURE_CONFIDENCE else "○"
            for number, text in enumerate(run["text"], run["startLine"]):
                about = styled(f"{next(margin, ''):{_MARGIN}}", "cyan" if run["callId"] else None)
                place = styled(f" {mark} {number:>{width}} ", dim=True)
                yield about + place + styled(text.expandtabs(4))
    yield ""
    if result.agent_lines:
        share = f"{result.agent_lines:,} of {plural(result.lines, 'line')}"
        yield from wrapped(
            f"Agents wrote {share} ({result.agent_lines / result.lines:.0%}), blank ones aside. "
            "● is sure, ○ is likely, and no mark is unknown. `forge-assets why PATH:LINE` says "
            "more."
        )
    yield from wrapped(result.note or "")


def _margin(run: BlameRun) -> list[str]:
    """A run's first line has its commit and prompt. Any others have room for the rest."""
    at = run["committedAt"] or run["editedAt"]
    # With no commit there is no author either, and the margin reads "not yet committed".
    commit = key_of(run["commitId"])[:7] if run["commitId"] else "not yet"
    head = f"{commit} {day_of(at)}" if at else commit
    if not run["callId"]:
        return [one_line(f"{head} {run['author'] or 'committed'}", _MARGIN)]
    asked = f"{head} “{one_line(run['prompt'] or 'no prompt')}”"
    by = one_line(f"{run['model'] or run['agent']}, session {run['session']}", _MARGIN - 2)
    return [
        *textwrap.wrap(asked, _MARGIN, subsequent_indent="  ", max_lines=3, placeholder="…"),
        f"  {by}",
    ]
