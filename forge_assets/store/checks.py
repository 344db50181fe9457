"""Checks a staged snapshot against the table declarations, in SQL.

The expectation suites derive from the same declarations, so a refresh, which runs only these
checks, cannot publish what a rebuild would refuse.
"""

from collections.abc import Iterator

import duckdb

from forge_assets.model.edges import EDGE_ENDS, Edge
from forge_assets.model.errors import CheckError
from forge_assets.model.schema import TABLES
from forge_assets.model.table import Node, Table, columns, node_types
from forge_assets.store.database import literal


def derived_columns(table: Table) -> dict[str, str]:
    """Rules that no single stored value shows, as SQL expressions that must be true."""
    rules = {
        f"{column.name}_resolves": f'"{column.name}" IN (SELECT id FROM nodes)'
        for column in columns(table)
        if column.names_node
    }
    if issubclass(table, Node):
        rules["id_has_type"] = f"split_part(id, ':', 1) IN {_sql_set(node_types(table))}"
    if table is Edge:
        known = [f"{a} {edge} {b}" for edge, pairs in EDGE_ENDS.items() for a, b in pairs]
        ends = "concat_ws(' ', split_part(src, ':', 1), type, split_part(dst, ':', 1))"
        rules["ends_fit_type"] = f"{ends} IN {_sql_set(known)}"
    return rules


def verify(connection: duckdb.DuckDBPyConnection) -> None:
    problems = [problem for table in TABLES if (problem := schema_problem(connection, table))]
    if not problems:
        from concurrent.futures import ThreadPoolExecutor

        [(catalog,)] = connection.execute("SELECT current_database()").fetchall()

        def check(table: Table) -> list[str]:
            with connection.cursor() as cursor:
                return list(_row_problems(cursor.execute(f'USE "{catalog}"'), table))

        with ThreadPoolExecutor(4) as pool:  # most of the time goes on planning, in one thread
            problems = [problem for found in pool.map(check, TABLES) for problem in found]
    if problems:
        raise CheckError(
            f"The new graph failed its checks: {'; '.join(problems)}. The last good snapshot stays "
            "in service. Run `forge-assets graph rebuild --full`, and report a bug if it recurs."
        )


def schema_problem(connection: duckdb.DuckDBPyConnection, table: Table) -> str | None:
    try:
        found = connection.execute(f"FROM {table.table} LIMIT 0").description
    except duckdb.CatalogException:
        return f"{table.table} is missing"
    declared = [(column.name, column.sql_type) for column in columns(table)]
    same = [(name, str(sql_type)) for name, sql_type, *_ in found] == declared
    return None if same else f"{table.table} does not have its declared columns"


def _row_problems(connection: duckdb.DuckDBPyConnection, table: Table) -> Iterator[str]:
    if connection.execute(f"SELECT 1 FROM {table.table} LIMIT 1").fetchone() is None:
        return
    broken = {f"fail {name}": f"NOT ({sql})" for name, sql in derived_columns(table).items()}
    for column in columns(table):
        name = f'"{column.name}"'
        if not column.nullable:
            broken[f"lack {column.name}"] = f"{name} IS NULL"
        if column.one_of:
            broken[f"have an unknown {column.name}"] = f"{name} NOT IN {_sql_set(column.one_of)}"
        if limits := column.between:
            above = "" if limits.high is None else f" OR {name} > {limits.high}"
            broken[f"have {column.name} out of range"] = f"{name} < {limits.low}{above}"
    counts = {problem: f"count_if({condition})" for problem, condition in broken.items()}
    key = ", ".join(f'"{name}"' for name in table.key)
    counts["repeat a key"] = f"count(*) - count(DISTINCT row({key}))"
    [row] = connection.execute(f"SELECT {', '.join(counts.values())} FROM {table.table}").fetchall()
    for problem, count in zip(counts, row, strict=True):
        if count:
            yield f"{count:,} of the rows in {table.table} {problem}"


def _sql_set(values: list[str] | tuple[str, ...]) -> str:
    return "(" + ", ".join(map(literal, values)) + ")"
