"""An asset for each table, made from the steps, and the assets that publish them."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import dagster as dg

from forge_assets.catalog import CATALOG, SOURCES, STEPS, TABLES
from forge_assets.engine.checks import Verdict
from forge_assets.engine.ingest import ingest
from forge_assets.engine.listing import list_files
from forge_assets.engine.publish import publish
from forge_assets.engine.runner import Build
from forge_assets.engine.service import GraphService
from forge_assets.engine.step import Input, Step
from forge_assets.model.bookkeeping import Reject
from forge_assets.model.edges import Edge
from forge_assets.model.table import Node, Table
from forge_assets.pipeline import suites
from forge_assets.pipeline.keys import Names, is_private
from forge_assets.pipeline.metadata import (
    Materialized,
    Results,
    column_schema,
    markdown_table,
    materialized,
    preview,
    rejects_table,
)
from forge_assets.pipeline.resources import project_asset, project_assets, project_of
from forge_assets.pipeline.staleness import if_stale, is_full
from forge_assets.queries.stats import graph_stats
from forge_assets.store.database import parquet, run
from forge_assets.store.snapshots import CURRENT, Snapshot


def table_assets(names: Names) -> list[dg.AssetsDefinition]:
    made = [_tables(names, step.name, names.of_step(step), step.reads, step) for step in STEPS]
    shared = {f"all_{table.table}": table for table in CATALOG.shared}
    return made + [_tables(names, n, {names.table(t): t}, [Input(t)]) for n, t in shared.items()]


def _tables(
    names: Names,
    name: str,
    tables: dict[dg.AssetKey, Table],
    reads: list[Input],
    step: Step | None = None,
) -> dg.AssetsDefinition:
    """The assets of one step or, with no step, of a table that several add to."""
    # By default a step's group is its subject: the package that it is in.
    group = (step.group or step.run.__module__.split(".")[1]) if step else "graph"
    specs = [
        dg.AssetSpec(
            key,
            description=step.run.__doc__ if step and table in step.adds else table.__doc__,
            deps={upstream for read in reads for upstream in names.upstream(read)},
            group_name=names(group),
            metadata=column_schema(table),
            code_version=step.version if step else None,
            kinds={"parquet"},
        )
        for key, table in tables.items()
    ]
    public = {key: table for key, table in tables.items() if key.path[-2] == "table"}
    checks = [
        dg.AssetCheckSpec(_check_name(t), asset=key, blocking=True) for key, t in public.items()
    ]

    @project_assets(names, name, specs, checks)
    def build_tables(context: dg.AssetExecutionContext) -> Results:
        project, checked = project_of(context, names), context.selected_asset_check_keys
        due = [t for key, t in public.items() if dg.AssetCheckKey(key, _check_name(t)) in checked]
        if due and not suites.batch_definition.cache_info().currsize:
            with project.build(shared=True) as build:
                needed = any(build.parts(t) and not suites.standing_verdict(build, t) for t in due)
                _note_stale(context, build, step)
            if needed:  # Great Expectations takes seconds to load, so do that without the lock
                suites.batch_definition()
        results: list[Materialized | dg.AssetCheckResult] = []
        with project.build(shared=True) as build:
            for key, table in tables.items():
                if key in context.selected_asset_keys:
                    results.append(if_stale(context, _described(key, build, table, step)))
                if table in due:
                    verdict = None if is_full(context) else suites.standing_verdict(build, table)
                    outcome = _outcome(key, table, verdict or suites.validate(build, table))
                    results.append(dg.AssetCheckResult(**outcome))
            _note_stale(context, build, step)
        yield from results

    return build_tables


def _check_name(table: Table) -> str:
    return f"{table.table}_expectations"


def _described(key: dg.AssetKey, build: Build, table: Table, step: Step | None) -> Materialized:
    parts, paths = build.parts(table, only=step), build.paths(table, only=step)
    build.save()
    private = any(map(is_private, [step] if step else CATALOG.writers(table)))
    shown = preview(table, parquet(table, paths[:1]), private=private) if paths else "No rows."
    if table is Reject:
        shown = rejects_table(
            build.stores, run(f"SELECT file, line, cause FROM {parquet(table, paths)}")
        )
    return materialized(key, sum(part.rows for part in parts), shown, parts)


def _outcome(key: dg.AssetKey, table: Table, verdict: Verdict) -> dict[str, Any]:
    only_warns = verdict.warnings and not verdict.failures
    return {
        "asset_key": key,
        "check_name": _check_name(table),
        "passed": not (verdict.failures or verdict.warnings),
        "severity": dg.AssetCheckSeverity["WARN" if only_warns else "ERROR"],
        "description": "; ".join(verdict.failures + verdict.warnings) or None,
        "metadata": {"expectations": verdict.expectations},
    }


def _note_stale(context: dg.AssetExecutionContext, build: Build, own: Step | None) -> None:
    if stale := ", ".join(step.name for step in build.ran if step is not own):
        context.log.warning(f"Upstream was stale, so these steps ran first: {stale}.")


def publish_checked(context: dg.AssetExecutionContext, names: Names) -> Snapshot:
    """Publish, after building and checking any table that this run's selection left out."""
    with project_of(context, names).build(shared=False) as build:
        suites.refuse_stray_suites(build.workspace)
        unread = [source for source in SOURCES if source.name not in build.stores.mirror.notes]
        ingest(build.stores, list_files(build.workspace, unread))
        for table in (table for table in TABLES if not suites.standing_verdict(build, table)):
            metadata = _described(key := names.table(table), build, table, None).metadata
            context.log_event(dg.AssetMaterialization(key, "Built before publishing.", metadata))
            outcome = _outcome(key, table, suites.validate(build, table))
            context.instance.report_runless_asset_event(dg.AssetCheckEvaluation(**outcome))
        _note_stale(context, build, None)
        return publish(build)


@contextmanager
def published(context: dg.AssetExecutionContext, names: Names) -> Iterator[GraphService]:
    """The snapshot in service. If there is none, one is built and checked first."""
    with project_of(context, names).service() as service:
        if service.usable_snapshot() is None:
            publish_checked(context, names)
        with service.pinned():
            yield service


def view_asset(names: Names, name: str, doc: str, shape: Table) -> dg.AssetsDefinition:
    """Counts the nodes, or the edges, by type."""
    tables = [table for table in TABLES if issubclass(table, shape)]
    kind = "split_part(id, ':', 1)" if shape is Node else "type"
    deps, schema = map(names.table, tables), column_schema(shape)

    @project_asset(names, names.key(name), "graph", doc, deps=deps, metadata=schema)
    def counted(context: dg.AssetExecutionContext) -> Materialized:
        with project_of(context, names).build(shared=True) as build:
            files = [parquet(table, build.paths(table)) for table in tables]
            build.save()
            types = " UNION ALL ".join(f"SELECT {kind} FROM {rows}" for rows in files)
            counts = run(f"SELECT *, count(*) FROM ({types}) GROUP BY ALL ORDER BY ALL")
        return _counted(context, counts, files, rows_by_type=dict(counts))

    return counted


def snapshot_asset(names: Names) -> dg.AssetsDefinition:
    facts = [names.table(table) for table in TABLES if not issubclass(table, Node | Edge)]
    deps = [names.key("nodes"), names.key("edges"), *facts]
    key, doc = names.key("snapshot"), "The tables in service, and snapshot.json for Plan Forge."

    @project_asset(names, key, "graph", doc, deps=deps, code_version=CATALOG.version)
    def snapshot(context: dg.AssetExecutionContext) -> Materialized:
        tables = publish_checked(context, names).tables
        with project_of(context, names).service() as service:
            stats = service.read(graph_stats)
            CATALOG.after_refresh(CATALOG, service.workspace, context.log.warning)
        counts = [*stats.nodes.items(), *stats.edges.items()]
        path = dg.MetadataValue.path(service.workspace.cache / CURRENT)
        return _counted(context, counts, tables, rejects=stats.rejects, path=path)

    return snapshot


def _counted(
    context: dg.AssetExecutionContext, counts: list[Any], files: object, **more: Any
) -> Materialized:
    shown = markdown_table(["type", "count"], counts)
    result = materialized(context.asset_key, sum(n for _, n in counts), shown, files, **more)
    return if_stale(context, result)
