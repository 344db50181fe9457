"""An asset for each source, with warnings about its rejects, its shape and its silence."""

import re
from collections import Counter
from collections.abc import Callable
from datetime import UTC, timedelta
from typing import Any

import dagster as dg

from forge_assets.agents.records import UnknownLines
from forge_assets.catalog import SOURCES
from forge_assets.engine.ingest import Stores, ingest
from forge_assets.engine.listing import list_files
from forge_assets.engine.publish import distrust_caches
from forge_assets.engine.source import ReadFile, Source
from forge_assets.engine.versions import code_version
from forge_assets.model.table import columns
from forge_assets.model.text import plural
from forge_assets.model.times import latest, now
from forge_assets.pipeline.history import prune_runs
from forge_assets.pipeline.keys import Names
from forge_assets.pipeline.metadata import (
    ROW_COUNT,
    Materialized,
    Results,
    column_schema,
    preview,
)
from forge_assets.pipeline.resources import project_of
from forge_assets.pipeline.suites import batch_definition
from forge_assets.store.database import literal, run
from forge_assets.store.files import digest_of

FULL_TAG = "forge-assets/full"
"""Set on a run, it reads every file and runs every step."""
MAX_LISTED = 20
MIN_DRIFTED = 3
_ABOUT_A_FIELD = re.compile(r"(?!it )\S+ (?:is missing|is not|has the wrong type)")


class _Ingested:
    """What the stores hold of one source."""

    def __init__(self, stores: Stores, source: Source) -> None:
        self.limits = stores.workspace.settings.pipeline
        self.files = list(stores.mirror.read(ReadFile, source.name))
        self.rejects = [reject for file in self.files for reject in file.rejects]
        own = f"WHERE starts_with(source, {literal(source.folder)})" if source.folder else ""
        held = [table for table in source.tables if stores.of(table).files(table)]
        self.rows = {table: f"(FROM {stores.of(table).relation(table)} {own})" for table in held}


def _reject_rate(held: _Ingested) -> str | None:
    """Few enough of its records are bad."""
    bad = len(held.rejects)
    rate = bad / max(bad + sum(file.records for file in held.files), 1)
    places = [
        f"{r.file}{f':{r.line}' if r.line else ''}: {r.cause}" for r in held.rejects[:MAX_LISTED]
    ]
    summary = (
        f"{plural(bad, 'record was', 'records were')} rejected ({rate:.1%}). {'; '.join(places)}."
    )
    return summary if rate > held.limits.max_reject_rate else None


def _schema_drift(held: _Ingested) -> str | None:
    """Its records have the types and the fields that we know."""
    causes = Counter(reject.cause for reject in held.rejects if _ABOUT_A_FIELD.match(reject.cause))
    drifted = [
        f"in {count:,} records, {cause}" for cause, count in causes.items() if count >= MIN_DRIFTED
    ]
    if rows := held.rows.get(UnknownLines):
        counts = (
            f"SELECT line_type, sum(lines) FROM {rows} WHERE list_contains(?, source) GROUP BY 1"
        )
        unknown = run(f"{counts} ORDER BY 1", [file.name for file in held.files])
        drifted += [
            f"{plural(count, 'line')} of the unknown type {kind}" for kind, count in unknown
        ]
    return f"Its format may have changed: {'; '.join(drifted[:MAX_LISTED])}." if drifted else None


def _not_quiet(held: _Ingested) -> str | None:
    """If it has any records, some are recent."""
    times = [
        f'SELECT max("{column.name}") FROM {rows}'
        for table, rows in held.rows.items()
        for column in columns(table)
        if column.sql_type == "TIMESTAMP"
    ]
    newest = latest(*(time for (time,) in run(" UNION ALL ".join(times)))) if times else None
    if newest and now() - newest.replace(tzinfo=UTC) > timedelta(days=held.limits.quiet_days):
        return f"Its newest record is from {newest:%Y-%m-%d}. Are its logs written elsewhere now?"
    return None


def _checks(source: Source) -> dict[str, Callable[[_Ingested], str | None]]:
    checks = [_reject_rate, *[_schema_drift] * (not source.mirrored), *[_not_quiet] * source.steady]
    return {check.__name__.lstrip("_"): check for check in checks}


def ingest_assets(names: Names) -> dg.AssetsDefinition:
    """They share a step, and so one write of the archive."""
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
        dg.AssetCheckSpec(name, asset=names.key(source.name), description=check.__doc__)
        for source in SOURCES
        for name, check in _checks(source).items()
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
            if full:
                distrust_caches(build.workspace)
            read = ingest(build.stores, list_files(build.workspace, chosen), full=full)
            for source in SOURCES:
                results += _results(
                    context, names.key(source.name), build.stores, source, read[source]
                )
        prune_runs(context.instance, names, build.workspace.settings.pipeline.kept_runs)
        if read.total():
            batch_definition()  # it takes seconds to load, which is better spent outside the lock
        yield from results

    return ingest_sources


def _results(
    context: dg.AssetExecutionContext,
    key: dg.AssetKey,
    stores: Stores,
    source: Source,
    files_read: int,
) -> Results:
    held = _Ingested(stores, source)
    if key in context.selected_asset_keys:
        counts = {
            t.table: run(f"SELECT count(*) FROM {rows}")[0][0] for t, rows in held.rows.items()
        }
        first = next((t for t in held.rows if counts[t.table]), None)
        metadata: dict[str, Any] = {
            ROW_COUNT: sum(counts.values()),
            "rows_by_table": counts,
            "files": len(held.files),
            "files_read": files_read,
            "rejects": len(held.rejects),
            "preview": preview(first, held.rows[first], private=source.private)
            if first
            else "No rows.",
        }
        version = dg.DataVersion(digest_of([stores.mirror.notes[source.name], counts]))
        yield dg.MaterializeResult(asset_key=key, metadata=metadata, data_version=version)
    for name, check in _checks(source).items():
        if dg.AssetCheckKey(key, name) in context.selected_asset_check_keys:
            if problem := check(held):
                context.log.warning(f"{source.name}: {problem}")
            warn = dg.AssetCheckSeverity.WARN
            yield dg.AssetCheckResult(
                passed=not problem,
                asset_key=key,
                check_name=name,
                description=problem,
                severity=warn,
            )
