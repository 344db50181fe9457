"""`graph …`: build the graph and ask it questions."""

from collections.abc import Iterator
from enum import StrEnum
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
    SinceOption,
    group,
    open_project,
)
from forge_assets.cli.output import (
    answer_text,
    cell,
    emit,
    read_input,
    rows_text,
    table,
    warn,
)
from forge_assets.model.progress import working
from forge_assets.model.results import Stats
from forge_assets.model.text import plural
from forge_assets.queries.canned import QUERIES, usage
from forge_assets.store.workspace import Workspace

app = group()
graph = group("Build the graph and ask it questions.")
app.add_typer(graph, name="graph")
TEXT_ROWS = 25


class ExportFormat(StrEnum):
    graphml = "graphml"
    parquet = "parquet"
    json = "json"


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


def _query_help() -> str:
    lines = [
        f"{usage(query):36}{query.doc}" + (f" ({query.days} days)" if query.days else "")
        for query in QUERIES
    ]
    return "\n".join(["Answer a canned question.", "", "\b", *lines])


@graph.command(help=_query_help())
def query(
    name: Annotated[str, typer.Argument(metavar="NAME", help="One of the queries above.")],
    bug: Annotated[str | None, typer.Argument(metavar="BUG", help="For blast-radius.")] = None,
    since: SinceOption = None,
    domain: Annotated[str | None, typer.Option(metavar="NAME", help="Only this domain.")] = None,
    slice_: Annotated[
        str | None, typer.Option("--slice", metavar="N", help="A slice: 4, or Phase-31:4.")
    ] = None,
    phase: Annotated[str | None, typer.Option(metavar="NAME", help="A phase: Phase-31.")] = None,
    limit: LimitOption = None,
    project: ProjectOption = None,
    form: FormatOption = Format.text,
    as_of: AsOfOption = None,
    no_refresh: NoRefreshOption = False,
) -> None:
    limit = limit or (TEXT_ROWS if form == "text" else 1000)
    result = open_project(project, no_refresh).query(
        name,
        since=since,
        domain=domain,
        slice=slice_,
        phase=phase,
        bug=bug,
        limit=limit,
        as_of=as_of,
    )
    emit(result, form, answer_text)


@graph.command()
def traverse(
    request: Annotated[str, typer.Argument(metavar="JSON", help="The request, or - for stdin.")],
    project: ProjectOption = None,
    form: FormatOption = Format.text,
    as_of: AsOfOption = None,
    no_refresh: NoRefreshOption = False,
) -> None:
    """Walk a path of edges from some nodes.

    \b
    {"start": {"type": "File", "path": "src/app.ts"},
     "follow": ["touched<-Commit", "produced<-Slice", "found->Bug"],
     "filter": {"Bug.status": "open"}, "return": ["Bug.title", "Phase.name"], "limit": 25}
    """
    text = read_input(Path("-")) if request == "-" else request
    emit(open_project(project, no_refresh).traverse(text, as_of=as_of), form, rows_text)


@graph.command()
def export(
    path: Annotated[Path, typer.Argument(metavar="PATH", help="A file; for parquet, a folder.")],
    to: Annotated[ExportFormat, typer.Option(case_sensitive=False, help="The format to write.")],
    project: ProjectOption = None,
    form: FormatOption = Format.text,
    as_of: AsOfOption = None,
    no_refresh: NoRefreshOption = False,
) -> None:
    """Write the graph for other tools."""
    done = open_project(project, no_refresh).export(path, to=to, as_of=as_of)
    emit(done, form, lambda e: [f"Wrote {e.nodes:,} nodes and {e.edges:,} edges to {e.path}."])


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
