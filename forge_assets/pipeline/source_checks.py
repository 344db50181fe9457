"""Warnings about a source: its rejects, its shape and its silence. Each says what is wrong."""

from collections import Counter
from collections.abc import Callable
from datetime import UTC, timedelta

from forge_assets.agents.records import UnknownLines
from forge_assets.engine.ingest import Stores
from forge_assets.engine.source import ReadFile, Source
from forge_assets.model.table import columns
from forge_assets.model.text import plural
from forge_assets.model.times import latest, now
from forge_assets.pipeline.metadata import MAX_LISTED
from forge_assets.store.database import literal, run

MIN_DRIFTED = 3


class Ingested:
    """What the stores hold of one source."""

    def __init__(self, stores: Stores, source: Source) -> None:
        self.stores, self.limits = stores, stores.workspace.settings.pipeline
        self.files = list(stores.mirror.read(ReadFile, source.name))
        self.rejects = [reject for file in self.files for reject in file.rejects]
        own = f"WHERE starts_with(source, {literal(source.folder)})" if source.folder else ""
        held = [table for table in source.tables if stores.of(table).files(table)]
        self.rows = {table: f"(FROM {stores.of(table).relation(table)} {own})" for table in held}
        self.counts = {
            table.table: run(f"SELECT count(*) FROM {rows}")[0][0]
            for table, rows in self.rows.items()
        }
        self.content = [self.files, self.counts]
        """Its hash is the source's data version."""


def reject_rate(held: Ingested) -> str | None:
    """Few enough of its records are bad."""
    bad = held.rejects
    rate = len(bad) / max(len(bad) + sum(file.records for file in held.files), 1)
    if rate <= held.limits.max_reject_rate:
        return None
    return f"{plural(len(bad), 'reject')} ({rate:.1%} of its records)."


def schema_drift(held: Ingested) -> str | None:
    """Its records have the types and the fields that we know."""
    causes = Counter(reject.cause for reject in held.rejects if reject.is_about_a_field)
    drifted = [f"in {n:,} records, {cause}" for cause, n in causes.items() if n >= MIN_DRIFTED]
    if rows := held.rows.get(UnknownLines):
        counts = f"SELECT line_type, sum(lines) FROM {rows} WHERE list_contains(?, source)"
        unknown = run(f"{counts} GROUP BY 1 ORDER BY 1", [file.name for file in held.files])
        drifted += [f"{plural(n, 'line')} of the unknown type {kind}" for kind, n in unknown]
    return f"Its format may have changed: {'; '.join(drifted[:MAX_LISTED])}." if drifted else None


def not_quiet(held: Ingested) -> str | None:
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


def checks_of(source: Source) -> list[Callable[[Ingested], str | None]]:
    applies = {reject_rate: True, schema_drift: not source.mirrored, not_quiet: source.steady}
    return [check for check in applies if applies[check]]
