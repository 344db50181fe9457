"""`stories …`: the optional written layers."""

import sys
from collections.abc import Iterator
from typing import Any

import click

from forge_assets.cli.options import Command, flag, number_option, with_project
from forge_assets.cli.output import emit, styled
from forge_assets.cli.parsing import Group, Whole
from forge_assets.model.progress import working
from forge_assets.model.results import StoryRun
from forge_assets.model.text import plural, usd
from forge_assets.project import Project

stories = Group("stories", help="Have a model write cited session extracts and a wiki.")


def _caps(command: Command) -> Command:
    summary, dollars = "The most to spend in this run.", click.FloatRange(0)
    budget = click.option("--max-budget-usd", type=dollars, metavar="N", help=summary)
    limit = number_option("--limit", Whole(0), None, "The most calls in this run.")
    return flag("--dry-run", "Only estimate the tokens and cost.")(limit(budget(command)))


@stories.command()
@_caps
@with_project
def extract(project: Project, form: str, **caps: Any) -> None:
    """Write an extract of each agent session, newest first."""
    with working("Writing extracts"):
        run = project.extract_stories(**caps)
    _report(run, form)


@stories.command()
@flag("--no-ai", "Write the factual pages alone.")
@_caps
@with_project
def wiki(no_ai: bool, project: Project, form: str, **caps: Any) -> None:
    """Cluster the sessions into themes, and write a page for each."""
    with working("Writing the wiki"):
        run = project.write_wiki(no_ai=no_ai, **caps)
    _report(run, form)


def _report(run: StoryRun, form: str) -> None:
    emit(run, form, _run_text)
    if run.failures:
        sys.exit(1)


def _run_text(run: StoryRun) -> Iterator[str]:
    spent = f"{run.input_tokens:,} tokens in, {run.output_tokens:,} out, {usd(run.cost_usd)}"
    calls = plural(run.calls, "call")
    if run.dry_run:
        yield f"It would make {calls}, for at most about {spent}."
    else:
        where = f" under {run.pages[0].rpartition('/')[0]}/" if run.pages else ""
        yield f"Wrote {plural(len(run.pages), 'page')}{where}, with {calls}: {spent}."
    counts = {
        "already paid for": run.cached,
        "left by the limit or budget": run.deferred,
        "claims kept": run.kept_claims,
        "claims dropped": run.dropped_claims,
    }
    yield from (f"{count:,} {what}." for what, count in counts.items() if count)
    yield from (styled(f"Failed: {failure}.", "red") for failure in run.failures)
    yield from filter(None, [run.note])
