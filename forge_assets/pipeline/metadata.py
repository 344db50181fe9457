"""What assets show in the Dagster UI: row counts, column schemas and previews."""

from collections.abc import Sequence
from typing import Any

import dagster as dg

from forge_assets.model.table import Table, columns
from forge_assets.model.text import markdown_text, one_line

PREVIEW_ROWS = 5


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


def preview(cursor: Any) -> dg.MetadataValue[Any]:
    """The rows of a DuckDB result, as a Markdown table."""
    names = [column[0] for column in cursor.description]
    return dg.MetadataValue.md(markdown_table(names, cursor.fetchall()))


def markdown_table(names: Sequence[str], rows: Sequence[Sequence[object]]) -> str:
    def line(cells: Sequence[object]) -> str:
        shown = ("" if cell is None else markdown_text(one_line(str(cell), 80)) for cell in cells)
        return f"| {' | '.join(shown)} |"

    return (
        "\n".join([line(names), "|---" * len(names) + "|", *map(line, rows)])
        if rows
        else "No rows."
    )
