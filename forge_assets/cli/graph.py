"""`graph …`: build the graph and ask it questions."""

from collections.abc import Iterator
from itertools import zip_longest
from pathlib import Path
from typing import Annotated

import typer

from forge_assets.cli.options import (
    AsOfOption,
    Format,
    FormatOption,
    LimitOption,
    NoRefreshOption,
    ProjectOption,
    group,
    open_project,
)
from forge_assets.cli.output import cell, emit, rows_text, table, warn, working
from forge_assets.model.results import Stats
from forge_assets.model.text import plural
from forge_assets.store.workspace import Workspace

app = group()
graph = group("Build the graph and ask it questions.")
app.add_typer(graph, name="graph")


@graph.command()
def rebuild(
    full: Annotated[bool, typer.Option("--full", help="Read every file, changed or not.")] = False,
    project: ProjectOption = None,
    form: FormatOption = Format.text,
) -> None:
    """Run the Dagster job: ingest, link, check, publish and detect."""
    run_rebuild(project, full=full)
    emit(open_project(project, no_refresh=True).stats(), form, stats_text)


def run_rebuild(folder: Path | None, *, full: bool = False) -> None:
    from forge_assets.queries.health import source_warnings

    workspace = Workspace.find(folder)
    with working("Rebuilding the graph"):
        from forge_assets.pipeline.launch import rebuild_now

        rebuild_now(workspace, full=full)
    for warning in source_warnings(workspace):
        warn(warning)


@graph.command()
def stats(
    project: ProjectOption = None,
    form: FormatOption = Format.text,
    as_of: AsOfOption = None,
    no_refresh: NoRefreshOption = False,
) -> None:
    """Count the nodes and edges, and say when the graph was built."""
    emit(open_project(project, no_refresh).stats(as_of=as_of), form, stats_text)


def stats_text(result: Stats) -> Iterator[str]:
    nodes, edges = (sum(counts.values()) for counts in (result.nodes, result.edges))
    yield (
        f"{plural(nodes, 'node')}, {plural(edges, 'edge')} and {plural(result.rejects, 'reject')}, "
        f"built {cell(result.built_at)}"
    )
    pairs = zip_longest(result.nodes.items(), result.edges.items(), fillvalue=("", ""))
    if nodes:
        yield ""
        yield from table(["nodes", "count", "edges", "count"], [[*a, *b] for a, b in pairs])


@graph.command()
def sql(
    select: Annotated[str, typer.Argument(metavar="SELECT", help="One DuckDB query.")],
    limit: LimitOption = 1000,
    project: ProjectOption = None,
    form: FormatOption = Format.text,
    no_refresh: NoRefreshOption = False,
) -> None:
    """Run read-only SQL on the snapshot. `SHOW TABLES` lists what there is."""
    emit(open_project(project, no_refresh).sql(select, limit=limit or 1000), form, rows_text)
