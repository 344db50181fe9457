"""What assets show in the Dagster UI: row counts, column schemas and previews."""

from collections.abc import Iterator, Sequence
from typing import Any

import dagster as dg

from forge_assets.model.table import Table, columns
from forge_assets.model.text import markdown_text, one_line
from forge_assets.store.database import run

PREVIEW_ROWS = 5
ROW_COUNT = "dagster/row_count"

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
    return {"dagster/column_schema": dg.TableSchema(described)}


def preview(table: Table, relation: str, *, private: bool) -> dg.MetadataValue[Any]:
    """Of rows that derive from transcripts, it shows no free text."""
    names = [
        c.name for c in columns(table) if not private or c.one_of or "VARCHAR" not in c.sql_type
    ]
    shown = ", ".join(f'"{name}"' for name in names)
    rows = run(f"SELECT {shown} FROM {relation} LIMIT {PREVIEW_ROWS}") if names else []
    return markdown_table(names, rows) if names else dg.MetadataValue.md("Its text is private.")


def markdown_table(names: Sequence[str], rows: Sequence[Sequence[object]]) -> dg.MetadataValue[Any]:
    def line(cells: Sequence[object]) -> str:
        shown = ("" if cell is None else markdown_text(one_line(str(cell), 200)) for cell in cells)
        return f"| {' | '.join(shown)} |"

    return dg.MetadataValue.md(
        "\n".join([line(names), "|---" * len(names) + "|", *map(line, rows)])
        if rows
        else "No rows."
    )
