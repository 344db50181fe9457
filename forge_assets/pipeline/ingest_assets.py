"""An asset for each source."""

import dagster as dg

from forge_assets.catalog import SOURCES
from forge_assets.engine.history import stale_history
from forge_assets.engine.ingest import ingest
from forge_assets.engine.listing import list_files
from forge_assets.engine.publish import distrust_caches
from forge_assets.engine.source import Source
from forge_assets.engine.versions import code_version
from forge_assets.model.times import now
from forge_assets.pipeline.history import CLEAN_TAG, drop_runs, prune_runs
from forge_assets.pipeline.keys import Names
from forge_assets.pipeline.metadata import (
    Materialized,
    Results,
    column_schema,
    materialized,
    preview,
)
from forge_assets.pipeline.resources import project_of
from forge_assets.pipeline.source_checks import Ingested, checks_of
from forge_assets.pipeline.suites import batch_definition
from forge_assets.store.database import run

FULL_TAG = "forge-assets/full"
"""Set on a run, it reads every file and runs every step."""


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

    @dg.multi_asset(
        name=names("ingest"),
        specs=specs,
        check_specs=checks,
        can_subset=True,
        required_resource_keys={names("project")},
    )
    def ingest_sources(context: dg.AssetExecutionContext) -> Results:
        chosen = [s for s in SOURCES if names.key(s.name) in context.selected_asset_keys]
        full = context.run.tags.get(FULL_TAG) == "true"
        results: list[Materialized | dg.AssetCheckResult] = []
        with project_of(context, names).build(shared=False) as build:
            began = now()
            if full:
                distrust_caches(build.workspace)
            read = ingest(build.stores, list_files(build.workspace, chosen), full=full)
            for source in SOURCES:
                key, held = names.key(source.name), Ingested(build.stores, source)
                if source in chosen:
                    results.append(_described(key, source, held, read[source]))
                results += _warnings(context, key, source, held)
        if stale := stale_history(build.workspace):
            if stale.before >= began:
                context.instance.add_run_tags(
                    context.run.run_id, {CLEAN_TAG: stale.before.isoformat()}
                )
            drop_runs(context.instance, names, stale.before)
        prune_runs(context.instance, names, build.workspace.settings.pipeline.kept_runs)
        if read.total():
            batch_definition()  # it takes seconds to load, which is better spent outside the lock
        yield from results

    return ingest_sources


def _described(key: dg.AssetKey, source: Source, held: Ingested, files_read: int) -> Materialized:
    counts = {t.table: run(f"SELECT count(*) FROM {rows}")[0][0] for t, rows in held.rows.items()}
    first = next((table for table in held.rows if counts[table.table]), None)
    shown = preview(first, held.rows[first], private=source.private) if first else "No rows."
    files = {"files": len(held.files), "files_read": files_read, "rejects": len(held.rejects)}
    content = [held.files, counts]
    return materialized(key, sum(counts.values()), shown, content, rows_by_table=counts, **files)


def _warnings(
    context: dg.AssetExecutionContext, key: dg.AssetKey, source: Source, held: Ingested
) -> Results:
    for check in checks_of(source):
        if dg.AssetCheckKey(key, check.__name__) in context.selected_asset_check_keys:
            if problem := check(held):
                context.log.warning(f"{source.name}: {problem}")
            yield dg.AssetCheckResult(
                passed=not problem,
                asset_key=key,
                check_name=check.__name__,
                description=problem,
                severity=dg.AssetCheckSeverity.WARN,
            )
