"""Views of a snapshot's tables as they were, so that no query has to think about `--as-of`."""

from datetime import datetime

from forge_assets.model.table import Table, columns
from forge_assets.store.database import literal


def as_it_was(table: Table, moment: datetime) -> str:
    """SQL for a table without later rows and outcomes. `moment` is in UTC, with no zone."""

    def had_come(time_column: str) -> str:
        return f"coalesce({time_column} <= TIMESTAMP {literal(moment)}, true)"

    changed, joined = [], ""
    for column in columns(table):
        name = f'"{column.name}"'
        if column.known_at:
            changed.append(f"if({had_come(column.known_at)}, {name}, NULL) AS {name}")
        if column.dated_status:
            changed.append(f"coalesce(status_then, {name}) AS {name}")
            joined = f"""LEFT JOIN (
                SELECT node_id, arg_max(status, position) AS status_then
                FROM memory.main.status_changes WHERE {had_come("occurred_at")} GROUP BY node_id
            ) ON node_id = id"""
    replaced = f"REPLACE ({', '.join(changed)})" if changed else ""
    whole = f"memory.main.{table.table}"
    return f"SELECT t.* {replaced} FROM {whole} t {joined} WHERE {had_come('occurred_at')}"
