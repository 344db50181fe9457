"""An asset for each source."""

from collections.abc import Iterator

import dagster as dg

from forge_assets.catalog import SOURCES
from forge_assets.engine.history import stale_history
from forge_assets.engine.ingest import ingest
from forge_assets.engine.listing import list_files
from forge_assets.engine.publish import distrust_caches
from forge_assets.engine.source import Source
from forge_assets.engine.versions import code_version
from forge_assets.model.times import now
from forge_assets.pipeline.history import CLEAN_TAG, tidy_history
from forge_assets.pipeline.keys import Names
from forge_assets.pipeline.metadata import (
    Materialized,
    Results,
    column_schema,
    materialized,
    preview,
    rejects_table,
)
from forge_assets.pipeline.resources import project_assets, project_of
from forge_assets.pipeline.source_checks import Ingested, checks_of, reject_rate
from forge_assets.pipeline.staleness import if_stale, is_full


def ingest_assets(names: Names) -> dg.AssetsDefinition:
    """The sources' assets. They share one Dagster step, so the archive is written once."""
    specs = [
        dg.AssetSpec(
            names.key(source.name),
            description=source.doc,
            group_name=names("ingest"),
            metadata=column_schema(*source.tables),
            code_version=code_version(source.module),
            kinds={"parquet"},
        )
        for source in SOURCES
    ]
    checks = [
        dg.AssetCheckSpec(check.__name__, asset=names.key(source.name), description=check.__doc__)
        for source in SOURCES
        for check in checks_of(source)
    ]

    @project_assets(names, "ingest", specs, checks)
    def ingest_sources(context: dg.AssetExecutionContext) -> Results:
        chosen = [s for s in SOURCES if names.key(s.name) in context.selected_asset_keys]
        described, warnings = list[Materialized](), list[dg.AssetCheckResult]()
        with project_of(context, names).build(shared=False) as build:
            began, workspace = now(), build.workspace
            if is_full(context):
                distrust_caches(workspace)
            read = ingest(build.stores, list_files(workspace, chosen), full=is_full(context))
            for source in SOURCES:
                key, held = names.key(source.name), Ingested(build.stores, source)
                if source in chosen:
                    described.append(_described(key, source, held, read[source]))
                warnings += _warnings(context, key, source, held)
        if (stale := stale_history(workspace)) and stale.before >= began:
            context.instance.add_run_tags(context.run.run_id, {CLEAN_TAG: stale.before.isoformat()})
        tidy_history(context.instance, workspace, names)
        yield from (if_stale(context, result) for result in described)
        yield from warnings

    return ingest_sources


def _described(key: dg.AssetKey, source: Source, held: Ingested, files_read: int) -> Materialized:
    counts = held.counts
    first = next((table for table in held.rows if counts[table.table]), None)
    shown = preview(first, held.rows[first], private=source.private) if first else "No rows."
    files = {"files": len(held.files), "files_read": files_read, "rejects": len(held.rejects)}
    rows = sum(counts.values())
    return materialized(key, rows, shown, held.content, rows_by_table=counts, **files)


def _warnings(
    context: dg.AssetExecutionContext, key: dg.AssetKey, source: Source, held: Ingested
) -> Iterator[dg.AssetCheckResult]:
    for check in checks_of(source):
        if dg.AssetCheckKey(key, check.__name__) in context.selected_asset_check_keys:
            if problem := check(held):
                context.log.warning(f"{source.name}: {problem}")
            metadata = {}
            if check is reject_rate and held.rejects:
                rows = [(reject.file, reject.line, reject.cause) for reject in held.rejects]
                metadata["rejects"] = dg.MetadataValue.md(rejects_table(held.stores, rows))
            yield dg.AssetCheckResult(
                passed=not problem,
                asset_key=key,
                check_name=check.__name__,
                description=problem,
                metadata=metadata,
                severity=dg.AssetCheckSeverity.WARN,
            )
