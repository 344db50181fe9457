"""`graph …`: build the graph and ask it questions."""

from collections.abc import Iterator
from itertools import zip_longest
from pathlib import Path
from typing import Any

import click

from forge_assets.cli import options
from forge_assets.cli.output import answer_text, cell, emit, read_input, rows_text, table, warn
from forge_assets.cli.parsing import Group
from forge_assets.model.errors import UsageError
from forge_assets.model.progress import working
from forge_assets.model.results import Stats
from forge_assets.model.text import plural
from forge_assets.project import Project
from forge_assets.queries.canned import QUERIES, usage
from forge_assets.queries.sql import DEFAULT_LIMIT
from forge_assets.store.workspace import Workspace

graph = Group("graph", help="Query, export or rebuild the graph that joins the records.")
TEXT_ROWS = 25


@graph.command()
@options.flag("--full", "Read every file, changed or not.")
@options.with_folder
def rebuild(full: bool, folder: Path | None, form: str) -> None:
    """Run the Dagster job: ingest, link, check, publish and detect."""
    run_rebuild(folder, full=full)
    emit(options.open_project(folder, no_refresh=True).stats(), form, stats_text)


def run_rebuild(folder: Path | None, *, full: bool = False) -> None:
    from forge_assets.queries.health import source_warnings

    workspace = Workspace.find(folder)
    with working("Rebuilding the graph"):
        from forge_assets.pipeline.launch import rebuild_now

        rebuild_now(workspace, full=full)
    for warning in source_warnings(workspace):
        warn(warning)


@graph.command()
@options.reading
def stats(project: Project, form: str, as_of: str | None) -> None:
    """Count the nodes and edges, and say when the graph was built."""
    emit(project.stats(as_of=as_of), form, stats_text)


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
@click.argument("name", help="One of the queries above.")
@click.argument("bug", required=False, help="For blast-radius.")
@options.since_option()
@click.option("--domain", metavar="NAME", help="Only this domain.")
@click.option("--slice", metavar="N", help="A slice: 4, or Phase-31:4.")
@click.option("--phase", metavar="NAME", help="A phase: Phase-31.")
@options.limit_option()
@options.reading
def query(limit: int | None, project: Project, form: str, **arguments: Any) -> None:
    limit = limit or (TEXT_ROWS if form == "text" else DEFAULT_LIMIT)
    emit(project.query(limit=limit, **arguments), form, answer_text)


@graph.command()
@click.argument("request", metavar="JSON", help="The request, or - for stdin.")
@options.reading
def traverse(request: str, project: Project, form: str, as_of: str | None) -> None:
    """Walk a path of edges from some nodes.

    \b
    {"start": {"type": "File", "path": "src/app.ts"},
     "follow": ["touched<-Commit", "produced<-Slice", "found->Bug"],
     "filter": {"Bug.status": "open"}, "return": ["Bug.title", "Phase.name"], "limit": 25}
    """
    text = read_input(Path("-")) if request == "-" else request
    emit(project.traverse(text, as_of=as_of), form, rows_text)


@graph.command()
@click.argument("path", type=options.PATH, help="A file; for parquet, a folder.")
@click.option(
    "--to",
    type=click.Choice(("graphml", "parquet", "json"), case_sensitive=False),
    required=True,
    help="The format to write.",
)
@options.reading
def export(path: Path, to: str, project: Project, form: str, as_of: str | None) -> None:
    """Write the graph for other tools."""
    if str(path) == "-":
        raise UsageError("An export is written to a file or a folder. Give a path instead of -.")
    done = project.export(path, to=to, as_of=as_of)
    emit(done, form, lambda e: [f"Wrote {e.nodes:,} nodes and {e.edges:,} edges to {e.path}."])


@graph.command()
@click.argument("select", help="One DuckDB query.")
@options.limit_option(DEFAULT_LIMIT)
@options.with_project
@options.no_refresh_option
def sql(select: str, limit: int, project: Project, form: str) -> None:
    """Run read-only SQL on the snapshot. `SHOW TABLES` lists what there is."""
    emit(project.sql(select, limit=limit), form, rows_text)
