"""Temporary views that shadow a snapshot's tables, so no query has to think about `--as-of`."""

import re
from collections.abc import Iterator
from datetime import datetime

from forge_assets.catalog import NODE_TABLES, TABLES
from forge_assets.model.table import Table, columns
from forge_assets.store.database import literal
from forge_assets.store.snapshots import nodes_query


class Past:
    def __init__(self, catalog: str, moment: datetime) -> None:
        """`moment` is in UTC, with no zone."""
        self._schema, self._moment = f'"{catalog}".main', f"TIMESTAMP {literal(moment)}"
        self._missing: dict[str, Table | None] = {
            table.table: table for table in TABLES if "occurred_at" in table.__struct_fields__
        }
        self._missing["nodes"] = None

    def views_for(self, sql: str) -> Iterator[str]:
        """Creates the views that a query may need. Making all would take longer than most do."""
        words = set(re.findall(r"\w+", sql))
        if "nodes" in words:
            words |= {table.table for table in NODE_TABLES}
        for name in [name for name in self._missing if name in words]:
            table = self._missing.pop(name)
            yield f"CREATE TEMP VIEW {name} AS {self._view(table) if table else nodes_query()}"

    def _view(self, table: Table) -> str:
        changed, joined = [], ""
        for column in columns(table):
            name = f'"{column.name}"'
            if column.known_at:
                changed.append(f"if({self._had_come(column.known_at)}, {name}, NULL) AS {name}")
            if column.dated_status:
                changed.append(f"coalesce(status_then, {name}) AS {name}")
                joined = f"""LEFT JOIN (
                    SELECT node_id, arg_max(status, position) AS status_then
                    FROM {self._schema}.status_changes WHERE {self._had_come("occurred_at")}
                    GROUP BY node_id
                ) ON node_id = id"""
        replaced = f"REPLACE ({', '.join(changed)})" if changed else ""
        return (
            f"SELECT t.* {replaced} FROM {self._schema}.{table.table} t {joined} "
            f"WHERE {self._had_come('occurred_at')}"
        )

    def _had_come(self, time_column: str) -> str:
        return f"coalesce({time_column} <= {self._moment}, true)"
