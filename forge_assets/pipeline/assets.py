"""The assets, from the logs to the daily digest."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from typing import Any

import dagster as dg

from forge_assets.catalog import NODE_TABLES, TABLES
from forge_assets.detectors import report_patterns
from forge_assets.digest import without_transcript_text
from forge_assets.digest.context import FINDINGS_SPAN
from forge_assets.digest.digests import day_digest, days_window, window_digest
from forge_assets.digest.render import digest_markdown, findings_markdown
from forge_assets.engine.ingest import IngestReport, Stores, ingest
from forge_assets.engine.listing import list_files
from forge_assets.engine.service import GraphService
from forge_assets.engine.source import Source
from forge_assets.graph import stages
from forge_assets.model.edges import Edge
from forge_assets.model.paths import OUTSIDE_FILE_ID
from forge_assets.model.table import Node
from forge_assets.model.times import Window, now
from forge_assets.notify.posts import post_digest
from forge_assets.notify.slack import WHAT_TO_SET
from forge_assets.pipeline.metadata import PREVIEW_ROWS, column_schema, markdown_table, preview
from forge_assets.pipeline.resources import ProjectResource, SlackResource
from forge_assets.pipeline.suites import Validator
from forge_assets.queries.stats import graph_stats
from forge_assets.sources import SOURCES
from forge_assets.store.snapshots import inspect

FULL_TAG = "forge-assets/full"
"""Set on a run, it makes the ingest assets read every file."""
POST_TAG = "forge-assets/post"
"""Set by the schedule, it makes the digest asset post."""
_PUBLIC = f"WHERE NOT regexp_matches(t::VARCHAR, '{OUTSIDE_FILE_ID}')"

Materialized = dg.MaterializeResult[None]


@dataclass(frozen=True)
class Names:
    """Keys and groups. They carry the project's name only where several share a deployment."""

    prefix: str = ""

    def key(self, name: str) -> dg.AssetKey:
        return dg.AssetKey([self.prefix, name] if self.prefix else name)

    def __call__(self, name: str) -> str:
        return f"{self.prefix}_{name}" if self.prefix else name


def ingest_assets(project: ProjectResource, names: Names) -> dg.AssetsDefinition:
    """One asset for each source. They share a step, and so one write of the archive."""
    specs = {
        source.name: dg.AssetSpec(
            names.key(source.name),
            description=source.doc,
            group_name=names("ingest"),
            metadata=column_schema(*source.tables),
            kinds={"parquet"},
        )
        for source in SOURCES
    }

    @dg.multi_asset(name=names("ingest"), specs=list(specs.values()), can_subset=True)
    def ingest_sources(context: dg.AssetExecutionContext) -> Iterator[Materialized]:
        chosen = [s for s in SOURCES if specs[s.name].key in context.selected_asset_keys]
        full = context.run.tags.get(FULL_TAG) == "true"
        with (
            project.workspace() as workspace,
            workspace.locked(),
            stages.open_stores(workspace) as stores,
        ):
            reports = ingest(stores, list_files(workspace, chosen), full=full)
            metadata = [_ingest_metadata(stores, s, reports[s.name]) for s in chosen]
        for source, shown in zip(chosen, metadata, strict=True):
            yield dg.MaterializeResult(asset_key=specs[source.name].key, metadata=shown)

    return ingest_sources


def _ingest_metadata(stores: Stores, source: Source, report: IngestReport) -> dict[str, Any]:
    execute = stores.database.execute
    relations = {table.table: stores.of(table).relation(table) for table in source.tables}
    counts = {
        n: execute(f"SELECT count(*) FROM {r}").fetchall()[0][0] for n, r in relations.items()
    }
    shown = "session_id, agent, started_at" if source.private else "*"
    return {
        "dagster/row_count": sum(counts.values()),
        "rows_by_table": counts,
        "files": report.files,
        "files_read": report.files_read,
        "rejects": report.rejects,
        "preview": preview(
            execute(f"SELECT {shown} FROM {next(iter(relations.values()))} LIMIT {PREVIEW_ROWS}")
        ),
    }


def graph_assets(project: ProjectResource, names: Names) -> dg.AssetsDefinition:
    """Nodes and edges come from one pass of the linking rules, into a staged snapshot."""
    nodes = dg.AssetSpec(
        names.key("nodes"),
        description="A table for each node type, staged for checking.",
        deps=[names.key(source.name) for source in SOURCES],
        group_name=names("graph"),
        metadata=column_schema(Node),
        kinds={"duckdb"},
    )
    edges = dg.AssetSpec(
        names.key("edges"),
        description="The links between nodes, and the tables of facts about them.",
        deps=[nodes.key],
        group_name=names("graph"),
        metadata=column_schema(Edge),
        kinds={"duckdb"},
    )
    shown = {nodes.key: ("nodes", "id, type, name, occurred_at"), edges.key: ("edges", "*")}

    @dg.multi_asset(name=names("link"), specs=[nodes, edges])
    def link() -> Iterator[Materialized]:
        with project.workspace() as workspace:
            staged = stages.stage(workspace)
        with inspect(workspace.cache / staged.file) as connection:
            for key, (table, columns) in shown.items():
                by_type = f"SELECT type, count(*) FROM {table} GROUP BY ALL ORDER BY ALL"
                counts = dict(connection.execute(by_type).fetchall())
                one_each = (
                    f"SELECT DISTINCT ON (type) {columns} FROM {table} t {_PUBLIC} ORDER BY ALL"
                )
                metadata: dict[str, Any] = {
                    "dagster/row_count": sum(counts.values()),
                    "rows_by_type": counts,
                    "preview": preview(connection.execute(one_each)),
                }
                yield dg.MaterializeResult(asset_key=key, metadata=metadata)

    return link


def graph_checks(
    project: ProjectResource, names: Names, validate: Validator
) -> dg.AssetChecksDefinition:
    """A blocking check for each table, which runs its Great Expectations suite."""
    specs = {
        table: dg.AssetCheckSpec(
            f"{table.table}_expectations",
            asset=names.key("nodes" if table in NODE_TABLES else "edges"),
            description=f"The suite in expectations/{table.table}.json.",
            blocking=True,
        )
        for table in TABLES
    }

    @dg.multi_asset_check(name=names("check"), specs=list(specs.values()), can_subset=True)
    def check(context: dg.AssetCheckExecutionContext) -> Iterator[dg.AssetCheckResult]:
        chosen = {t: s for t, s in specs.items() if s.key in context.selected_asset_check_keys}
        with project.workspace() as workspace:
            staged = workspace.cache / stages.staged_snapshot(workspace).file
            results = validate(staged, list(chosen))
        for spec, result in zip(chosen.values(), results, strict=True):
            yield dg.AssetCheckResult(
                passed=not result.failures,
                asset_key=spec.asset_key,
                check_name=spec.name,
                description="; ".join(result.failures) or None,
                metadata={"rows": result.rows, "expectations": result.expectations},
            )

    return check


def snapshot_asset(project: ProjectResource, names: Names) -> dg.AssetsDefinition:
    @dg.asset(
        key=names.key("snapshot"),
        description="The published DuckDB file, and snapshot.json for Plan Forge.",
        deps=[names.key("nodes"), names.key("edges")],
        group_name=names("graph"),
        kinds={"duckdb"},
    )
    def snapshot() -> Materialized:
        with project.service() as service:
            published = stages.publish_staged(service.workspace)
            stats = service.read(graph_stats)
        counts = [*stats.nodes.items(), *stats.edges.items()]
        return dg.MaterializeResult(
            metadata={
                "dagster/row_count": sum(count for _, count in counts),
                "path": dg.MetadataValue.path(service.workspace.cache / published.file),
                "rejects": stats.rejects,
                "preview": dg.MetadataValue.md(markdown_table(["type", "count"], counts)),
            }
        )

    return snapshot


def findings_asset(project: ProjectResource, names: Names) -> dg.AssetsDefinition:
    @dg.asset(
        key=names.key("findings"),
        description="What the detectors find in the last 30 days.",
        deps=[names.key("snapshot")],
        group_name=names("reports"),
    )
    def findings() -> Materialized:
        window = Window.ending(now(), FINDINGS_SPAN)
        with project.service() as service:
            hidden = service.hidden(window.end)
            found = service.read(lambda g: report_patterns(g, window, hidden), window.end).patterns
        shown = dg.MetadataValue.md(findings_markdown(found))
        return dg.MaterializeResult(metadata={"dagster/row_count": len(found), "preview": shown})

    return findings


def digest_asset(
    project: ProjectResource, names: Names, days: dg.DailyPartitionsDefinition
) -> dg.AssetsDefinition:
    @dg.asset(
        key=names.key("digest"),
        description="What was true on each calendar day, saved under .forge/digests/.",
        deps=[names.key("findings")],
        group_name=names("reports"),
        partitions_def=days,
        backfill_policy=dg.BackfillPolicy.single_run(),
    )
    def digest(context: dg.AssetExecutionContext, slack: SlackResource) -> Iterator[Materialized]:
        chosen = [date.fromisoformat(key) for key in context.partition_keys]
        with project.service(refresh=True) as service, service.pinned():
            for day in chosen:
                last = without_transcript_text(day_digest(service, day, now()))
            yield dg.MaterializeResult(
                metadata={
                    "dagster/row_count": sum(len(section.items) for section in last.sections),
                    "days": len(chosen),
                    "preview_day": last.date,
                    "preview": dg.MetadataValue.md("###" + digest_markdown(last)),  # a small title
                }
            )
            if POST_TAG in context.run.tags and "dagster/backfill" not in context.run.tags:
                context.log.info(_post(service, slack, chosen[0], chosen[-1]))

    return digest


def _post(service: GraphService, slack: SlackResource, first: date, last: date) -> str:
    destination = slack.destination()
    if destination is None:
        return f"The digest is saved, but not posted. {WHAT_TO_SET}"
    digest = window_digest(service, days_window(service, first, last, now()))
    return f"Slack: {post_digest(service.workspace, destination, digest)}."
