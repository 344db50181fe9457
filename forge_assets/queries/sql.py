"""Runs a user's SQL: one query, read-only, with no file access and a time limit."""

import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import duckdb

from forge_assets.agents.tables import EVIDENCE
from forge_assets.model.errors import ForgeAssetsError, UsageError
from forge_assets.model.results import Rows
from forge_assets.queries.evidence import lacking_evidence
from forge_assets.store.reader import Graph, is_damage

DEFAULT_LIMIT = 1000
TIME_LIMIT_SECONDS = 10.0


@contextmanager
def time_limit(graph: Graph, seconds: float) -> Iterator[None]:
    timer = threading.Timer(seconds, graph.cursor.interrupt)
    timer.start()
    try:
        yield
    except duckdb.InterruptException:
        raise ForgeAssetsError(
            f"The query was stopped after {seconds:g} seconds. Narrow it."
        ) from None
    finally:
        timer.cancel()


def run_sql(graph: Graph, sql: str, limit: int, seconds: float = TIME_LIMIT_SECONDS) -> Rows:
    graph.prepare()
    try:
        with time_limit(graph, seconds):
            statements = graph.cursor.extract_statements(sql)
            if [statement.type for statement in statements] != [duckdb.StatementType.SELECT]:
                raise UsageError("The graph is read-only. Give exactly one SELECT statement.")
            graph.cursor.execute(statements[0])
            columns, rows = graph.column_names(), graph.fetch(limit + 1)
    except duckdb.PermissionException:
        raise UsageError(
            "SQL cannot reach files. Query the tables that SHOW TABLES lists."
        ) from None
    except (duckdb.Error, UnicodeError, OverflowError) as error:
        if isinstance(error, duckdb.Error) and is_damage(error):
            raise
        raise UsageError(f"The SQL failed. {error}") from None
    needs_evidence = {table.table for table in EVIDENCE} & {*re.findall(r"\w+", sql.lower())}
    note = lacking_evidence(graph) if needs_evidence else None
    return Rows(columns=columns, rows=rows[:limit], truncated=len(rows) > limit, note=note)
