"""An asset for each table, made from the steps, and the assets that publish them."""

from collections.abc import Iterable
from typing import Any

import dagster as dg

from forge_assets.catalog import CATALOG, SOURCES, STEPS, TABLES
from forge_assets.engine.checks import Verdict
from forge_assets.engine.ingest import ingest
from forge_assets.engine.listing import list_files
from forge_assets.engine.publish import publish
from forge_assets.engine.runner import Build
from forge_assets.engine.step import Input, Step
from forge_assets.model.edges import Edge
from forge_assets.model.table import Node, Table
from forge_assets.pipeline.keys import Names, is_private
from forge_assets.pipeline.metadata import (
    ROW_COUNT,
    Materialized,
    Results,
    column_schema,
    markdown_table,
    preview,
)
from forge_assets.pipeline.resources import project_of
from forge_assets.pipeline.suites import refuse_stray_suites, standing_verdict, validate
from forge_assets.queries.stats import graph_stats
from forge_assets.store.database import parquet, run
from forge_assets.store.files import digest_of
from forge_assets.store.snapshots import CURRENT, Snapshot

_NODE_TABLES = [table for table in TABLES if issubclass(table, Node)]


def table_assets(names: Names) -> list[dg.AssetsDefinition]:
    made = [_tables(names, step.name, names.of_step(step), step.reads, step) for step in STEPS]
    return made + [
        _tables(names, f"all_{t.table}", {names.table(t): t}, [Input(t)], None)
        for t in CATALOG.shared
    ]


def _tables(
    names: Names, name: str, tables: dict[dg.AssetKey, Table], reads: list[Input], step: Step | None
) -> dg.AssetsDefinition:
    """The assets of one step or, with no step, of a table that several add to."""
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
    public = {key for key, table in tables.items() if key == names.table(table) and table in TABLES}
    checks = [
        dg.AssetCheckSpec(
            _check_name(tables[key]),
            asset=key,
            description="Its expectation suites.",
            blocking=True,
        )
        for key in public
    ]

    @dg.multi_asset(
        name=names(name),
        specs=[s.with_io_manager_key(names("tables")) if s.key in public else s for s in specs],
        check_specs=checks,
        can_subset=True,
        required_resource_keys={names("project")},
    )
    def build_tables(context: dg.AssetExecutionContext) -> Results:
        results: list[Materialized | dg.AssetCheckResult] = []
        with project_of(context, names).build(shared=True) as build:
            for key, table in tables.items():
                if key in context.selected_asset_keys:
                    version, metadata = _described(build, table, step)
                    results.append(
                        dg.MaterializeResult(asset_key=key, metadata=metadata, data_version=version)
                    )
                if dg.AssetCheckKey(key, _check_name(table)) in context.selected_asset_check_keys:
                    verdict = standing_verdict(build, table) or validate(build, table)
                    results.append(dg.AssetCheckResult(**_outcome(key, table, verdict)))
            _note_stale(context, (ran for ran in build.ran if ran is not step))
        yield from results

    return build_tables


def _check_name(table: Table) -> str:
    return f"{table.table}_expectations"


def _described(
    build: Build, table: Table, step: Step | None
) -> tuple[dg.DataVersion, dict[str, Any]]:
    parts, paths = build.parts(table, only=step), build.paths(table, only=step)
    build.save()
    private = any(map(is_private, [step] if step else CATALOG.writers(table)))
    metadata = {
        ROW_COUNT: sum(part.rows for part in parts),
        "preview": preview(table, parquet(table, paths[:1]), private=private)
        if paths
        else "No rows.",
    }
    return dg.DataVersion(digest_of([part.file for part in parts])), metadata | (
        {"shards_rebuilt": len(build.ran.get(step, []))} if step else {}
    )


def _outcome(key: dg.AssetKey, table: Table, verdict: Verdict) -> dict[str, Any]:
    return {
        "asset_key": key,
        "check_name": _check_name(table),
        "passed": not (verdict.failures or verdict.warnings),
        "severity": dg.AssetCheckSeverity[
            "WARN" if verdict.warnings and not verdict.failures else "ERROR"
        ],
        "description": "; ".join(verdict.failures + verdict.warnings) or None,
        "metadata": {"expectations": verdict.expectations},
    }


def _note_stale(context: dg.AssetExecutionContext, steps: Iterable[Step]) -> None:
    if stale := ", ".join(step.name for step in steps):
        context.log.warning(f"Upstream was stale, so these steps ran first: {stale}.")


def publish_checked(context: dg.AssetExecutionContext, names: Names) -> Snapshot:
    """Publish, after building and checking any table that this run's selection left out."""
    with project_of(context, names).build(shared=False) as build:
        refuse_stray_suites(build.workspace)
        unread = [source for source in SOURCES if source.name not in build.stores.mirror.notes]
        ingest(build.stores, list_files(build.workspace, unread))
        for table in (table for table in TABLES if not standing_verdict(build, table)):
            key, metadata = names.table(table), _described(build, table, None)[1]
            context.log_event(dg.AssetMaterialization(key, "Built before publishing.", metadata))
            outcome = _outcome(key, table, validate(build, table))
            context.instance.report_runless_asset_event(dg.AssetCheckEvaluation(**outcome))
        _note_stale(context, build.ran)
        return publish(build)


def graph_assets(names: Names) -> list[dg.AssetsDefinition]:
    group, resources = names("graph"), {names("project")}

    def by_type(
        name: str, doc: str, tables: list[Table], shape: Table, node_type: str
    ) -> dg.AssetsDefinition:
        @dg.asset(
            key=names.key(name),
            description=doc,
            deps=map(names.table, tables),
            metadata=column_schema(shape),
            group_name=group,
            required_resource_keys=resources,
        )
        def counted(context: dg.AssetExecutionContext) -> Materialized:
            with project_of(context, names).build(shared=True) as build:
                paths = {table: build.paths(table) for table in tables}
                build.save()
                types = " UNION ALL ".join(
                    f"SELECT {node_type} FROM {parquet(*pair)}" for pair in paths.items()
                )
                counts = run(f"SELECT *, count(*) FROM ({types}) GROUP BY ALL ORDER BY ALL")
            return _counted(
                counts,
                [path.name for files in paths.values() for path in files],
                rows_by_type=dict(counts),
            )

        return counted

    facts = [names.table(table) for table in TABLES if table not in (*_NODE_TABLES, Edge)]

    @dg.asset(
        key=names.key("snapshot"),
        description="The tables in service, and snapshot.json for Plan Forge.",
        deps=[names.key("nodes"), names.key("edges"), *facts],
        code_version=CATALOG.version,
        group_name=group,
        required_resource_keys=resources,
    )
    def snapshot(context: dg.AssetExecutionContext) -> Materialized:
        published = publish_checked(context, names)
        with project_of(context, names).service() as service:
            stats, path = service.read(graph_stats), service.workspace.cache / CURRENT
        counts = [*stats.nodes.items(), *stats.edges.items()]
        return _counted(
            counts, published.tables, rejects=stats.rejects, path=dg.MetadataValue.path(path)
        )

    return [
        by_type(
            "nodes",
            "Every node table, as one view.",
            [*_NODE_TABLES],
            Node,
            "split_part(id, ':', 1)",
        ),
        by_type("edges", "The links between nodes, by type.", [Edge], Edge, "type"),
        snapshot,
    ]


def _counted(counts: list[tuple[str, int]], files: object, **more: Any) -> Materialized:
    shown: dict[str, Any] = {
        ROW_COUNT: sum(count for _, count in counts),
        "preview": markdown_table(["type", "count"], counts),
    }
    return dg.MaterializeResult(
        metadata=shown | more, data_version=dg.DataVersion(digest_of(files))
    )
