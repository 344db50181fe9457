"""`stories …`: the optional written layers."""

from collections.abc import Iterator
from typing import Annotated

import typer

from forge_assets.cli.options import Format, FormatOption, ProjectOption, group, open_project
from forge_assets.cli.output import emit, styled
from forge_assets.model.progress import working
from forge_assets.model.results import StoryRun
from forge_assets.model.text import plural, usd

app = group()
stories = group("Have a model write extracts and a wiki that cite their evidence.")
app.add_typer(stories, name="stories")

DryRun = Annotated[bool, typer.Option("--dry-run", help="Only estimate the tokens and cost.")]
Calls = Annotated[int | None, typer.Option("--limit", min=0, help="The most calls in this run.")]
Budget = Annotated[float | None, typer.Option(min=0, help="The most to spend in this run.")]


@stories.command()
def extract(
    dry_run: DryRun = False,
    limit: Calls = None,
    max_budget_usd: Budget = None,
    project: ProjectOption = None,
    form: FormatOption = Format.text,
) -> None:
    """Write an extract of each agent session, newest first."""
    with working("Writing extracts"):
        run = open_project(project).extract_stories(
            dry_run=dry_run, limit=limit, max_budget_usd=max_budget_usd
        )
    _report(run, form)


@stories.command()
def wiki(
    no_ai: Annotated[bool, typer.Option("--no-ai", help="Write the factual pages alone.")] = False,
    dry_run: DryRun = False,
    limit: Calls = None,
    max_budget_usd: Budget = None,
    project: ProjectOption = None,
    form: FormatOption = Format.text,
) -> None:
    """Cluster the sessions into themes, and write a page for each."""
    with working("Writing the wiki"):
        run = open_project(project).write_wiki(
            no_ai=no_ai, dry_run=dry_run, limit=limit, max_budget_usd=max_budget_usd
        )
    _report(run, form)


def _report(run: StoryRun, form: Format) -> None:
    emit(run, form, _run_text)
    if run.failures:
        raise typer.Exit(1)


def _run_text(run: StoryRun) -> Iterator[str]:
    spent = f"{run.input_tokens:,} tokens in, {run.output_tokens:,} out, {usd(run.cost_usd)}"
    if run.dry_run:
        yield f"It would make {plural(run.calls, 'call')}, for at most about {spent}."
    else:
        where = f" under {run.pages[0].rpartition('/')[0]}/" if run.pages else ""
        yield (
            f"Wrote {plural(len(run.pages), 'page')}{where}, with "
            f"{plural(run.calls, 'call')}: {spent}."
        )
    counts = {
        "already paid for": run.cached,
        "left by the limit or budget": run.deferred,
        "claims kept": run.kept_claims,
        "claims dropped": run.dropped_claims,
    }
    yield from (f"{count:,} {what}." for what, count in counts.items() if count)
    yield from (styled(f"Failed: {failure}.", "red") for failure in run.failures)
    yield from filter(None, [run.note])
