"""Checks a staged snapshot against the table declarations, in SQL.

The expectation suites derive from the same declarations, so a refresh, which runs only these
checks, cannot publish what a rebuild would refuse.
"""

import duckdb

from forge_assets.catalog import NODE_TABLES, TABLES
from forge_assets.model.edges import EDGE_ENDS, Edge
from forge_assets.model.errors import CheckError
from forge_assets.model.table import Node, Table, columns, node_types
from forge_assets.store.database import Database, literal


def derived_columns(table: Table) -> dict[str, str]:
    """Rules that no single stored value shows, as SQL expressions that must be true."""
    rules = {
        f"{name}_resolves": f'("{name}" IS NULL OR "{name}" IN ({_ids_for(name)}))'
        for name in (column.name for column in columns(table) if column.names_node)
    }
    if issubclass(table, Node):
        rules["id_has_type"] = f"split_part(id, ':', 1) IN {_sql_set(node_types(table))}"
    if table is Edge:
        known = ",".join(f"{a} {edge} {b}" for edge, pairs in EDGE_ENDS.items() for a, b in pairs)
        ends = "concat_ws(' ', split_part(src, ':', 1), type, split_part(dst, ':', 1))"
        rules["ends_fit_type"] = f"{ends} IN (SELECT unnest(string_split('{known}', ',')))"
    return rules


def _ids_for(column: str) -> str:
    """`slice_id` must name a slice, and a column such as `src` may name any node."""
    plural = column.removesuffix("_id") + "s"
    tables = [table for table in NODE_TABLES if table.table.endswith(plural)] or NODE_TABLES
    return " UNION ALL ".join(f"SELECT id FROM {table.table}" for table in tables)


def verify(database: Database) -> None:
    """Check the attached snapshot."""
    problems = [p for table in TABLES if (p := schema_problem(database.connection, table))]
    if not problems:
        counts = {table: _problem_counts(table) for table in TABLES if _has_rows(database, table)}
        checks = {
            table: database.start(f"SELECT {', '.join(counts[table].values())} FROM {table.table}")
            for table in sorted(counts, key=lambda table: table is not Edge)  # the longest first
        }
        problems = [
            f"{count:,} of the rows in {table.table} {problem}"
            for table, check in checks.items()
            for problem, count in zip(counts[table], check.result()[0], strict=True)
            if count
        ]
    if problems:
        raise CheckError(
            f"The new graph failed its checks: {'; '.join(problems)}. The last good snapshot stays "
            "in service. Run `forge-assets graph rebuild --full`, and report a bug if it recurs."
        )


def schema_problem(connection: duckdb.DuckDBPyConnection, table: Table) -> str | None:
    try:
        found = connection.table(table.table).description
    except duckdb.CatalogException:
        return f"{table.table} is missing"
    declared = [(column.name, column.sql_type) for column in columns(table)]
    same = [(name, str(sql_type)) for name, sql_type, *_ in found] == declared
    return None if same else f"{table.table} does not have its declared columns"


def _has_rows(database: Database, table: Table) -> bool:
    return bool(database.execute(f"SELECT 1 FROM {table.table} LIMIT 1").fetchall())


def _problem_counts(table: Table) -> dict[str, str]:
    """Each way that rows can be wrong, and the SQL that counts them."""
    broken = {f"fail {name}": f"NOT ({sql})" for name, sql in derived_columns(table).items()}
    counts = {}
    for column in columns(table):
        name = f'"{column.name}"'
        if not column.nullable:
            counts[f"lack {column.name}"] = f"count(*) - count({name})"
        if column.one_of:
            broken[f"have an unknown {column.name}"] = f"{name} NOT IN {_sql_set(column.one_of)}"
        if limits := column.between:
            above = "" if limits.high is None else f" OR {name} > {limits.high}"
            broken[f"have {column.name} out of range"] = f"{name} < {limits.low}{above}"
    key = ", ".join(f'"{name}"' for name in table.key)
    counts["repeat a key"] = (
        f"count(*) - (SELECT count(*) FROM (SELECT DISTINCT {key} FROM {table.table}))"
    )
    return counts | {problem: f"count_if({condition})" for problem, condition in broken.items()}


def _sql_set(values: tuple[str, ...]) -> str:
    return "(" + ", ".join(map(literal, values)) + ")"
