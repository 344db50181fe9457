"""What assets show in the Dagster UI: row counts, column schemas and previews."""

from collections.abc import Iterator, Sequence
from typing import Any

import dagster as dg

from forge_assets.catalog import SOURCES
from forge_assets.engine.ingest import Stores
from forge_assets.engine.source import ReadFile
from forge_assets.model.table import Table, columns
from forge_assets.model.text import markdown_text, one_line
from forge_assets.store.database import run
from forge_assets.store.files import digest_of

_PLAIN = ("BIGINT", "DOUBLE", "BOOLEAN", "TIMESTAMP")
PREVIEW_ROWS, MAX_LISTED = 5, 20
ROW_COUNT, COLUMN_SCHEMA = "dagster/row_count", "dagster/column_schema"

Materialized = dg.MaterializeResult[None]
Results = Iterator[Materialized | dg.AssetCheckResult]


def column_schema(*tables: Table) -> dict[str, dg.TableSchema]:
    prefixed = len(tables) > 1
    described = [
        dg.TableColumn(
            f"{table.table}.{column.name}" if prefixed else column.name,
            column.sql_type,
            column.doc or None,
            dg.TableColumnConstraints(nullable=column.nullable),
        )
        for table in tables
        for column in columns(table)
    ]
    return {COLUMN_SCHEMA: dg.TableSchema(described)}


def materialized(
    key: dg.AssetKey, rows: int, shown: str, content: object, **more: Any
) -> Materialized:
    """`shown` is Markdown, and the data version is the hash of `content`."""
    metadata = {ROW_COUNT: rows, "preview": dg.MetadataValue.md(shown), **more}
    version = dg.DataVersion(digest_of(content))
    return dg.MaterializeResult(asset_key=key, metadata=metadata, data_version=version)


def preview(table: Table, relation: str, *, private: bool) -> str:
    """Of rows that derive from transcripts, it shows no free text."""
    shown = [c for c in columns(table) if not private or c.one_of or c.sql_type in _PLAIN]
    if not shown:
        return "Its text is private."
    names = ", ".join(f'"{column.name}"' for column in shown)
    rows = run(f"SELECT {names} FROM {relation} LIMIT {PREVIEW_ROWS}")
    return markdown_table([column.name for column in shown], rows)


def rejects_table(stores: Stores, rejects: Sequence[tuple[str, int | None, str]]) -> str:
    """A transcript's path names its owner's folders, so only its line is shown."""
    read = (file for s in SOURCES if s.private for file in stores.mirror.read(ReadFile, s.name))
    private = {reject.file for file in read for reject in file.rejects}
    rows = [
        ("private", line, "forge-assets rejects list shows it")
        if file in private
        else (file, line, cause)
        for file, line, cause in rejects[:MAX_LISTED]
    ]
    return markdown_table(["file", "line", "cause"], rows, width=300)


def markdown_table(names: Sequence[str], rows: Sequence[Sequence[object]], width: int = 80) -> str:
    def line(cells: Sequence[object]) -> str:
        shown = (
            "" if cell is None else markdown_text(one_line(str(cell), width)) for cell in cells
        )
        return f"| {' | '.join(shown)} |"

    lines = [line(names), "|---" * len(names) + "|", *map(line, rows)]
    return "\n".join(lines) if rows else "No rows."
