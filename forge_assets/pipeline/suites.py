"""Great Expectations suites: derived from the table declarations, stored in `expectations/`."""

import json
import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import duckdb

from forge_assets.engine.checks import derived_columns, schema_problem
from forge_assets.model.bundled import bundled
from forge_assets.model.errors import CheckError
from forge_assets.model.table import Table, columns
from forge_assets.store.snapshots import inspect

_KEY = "row_key"


@dataclass(frozen=True)
class Validation:
    rows: int
    expectations: int
    failures: list[str]


Validator = Callable[[Path, list[Table]], list[Validation]]


def suite_document(table: Table) -> dict[str, Any]:
    """The content of `expectations/<table>.json`."""
    expectations = [{"type": f"expect_{kind}", "kwargs": kwargs} for kind, kwargs in _rules(table)]
    return {"name": table.table, "expectations": expectations}


def _rules(table: Table) -> Iterator[tuple[str, dict[str, Any]]]:
    names = [column.name for column in columns(table)]
    yield "table_columns_to_match_set", {"column_set": names, "exact_match": False}
    yield "column_values_to_be_unique", {"column": table.key[0] if len(table.key) == 1 else _KEY}
    for column in columns(table):
        name = {"column": column.name}
        if not column.nullable:
            yield "column_values_to_not_be_null", name
        if column.one_of:
            yield "column_values_to_be_in_set", name | {"value_set": list(column.one_of)}
        if limits := column.between:
            yield (
                "column_values_to_be_between",
                name | {"min_value": limits.low, "max_value": limits.high},
            )
    for derived in derived_columns(table):
        yield "column_values_to_be_in_set", {"column": derived, "value_set": [True]}


def validate_snapshot(snapshot: Path, tables: list[Table]) -> list[Validation]:
    with inspect(snapshot) as connection:
        return [validate(connection, table) for table in tables]


def validate(connection: duckdb.DuckDBPyConnection, table: Table) -> Validation:
    """Run a table's stored suite. Types are compared in DuckDB, as a frame would blur them."""
    document = json.loads((bundled("expectations") / f"{table.table}.json").read_bytes())
    count = len(document["expectations"])
    if problem := schema_problem(connection, table):
        return Validation(0, count, [problem])
    frame = connection.execute(_frame_query(table)).df()
    if frame.empty:
        return Validation(0, count, [])
    batches = batch_definition()
    import great_expectations as gx

    suite = gx.ExpectationSuite(**document)
    if len(suite.expectations) != count:  # it drops an unknown type, and would then pass
        raise CheckError(f"expectations/{table.table}.json holds an unknown expectation type.")
    results = batches.get_batch({"dataframe": frame}).validate(suite, result_format="BASIC").results
    return Validation(len(frame), count, sorted(_failure(r) for r in results if not r.success))


def _frame_query(table: Table) -> str:
    selected = []
    for column in columns(table):
        # Only the presence of long text, times and lists is checked, and hashing them is slow.
        checked = column.one_of or column.between or table.key == (column.name,)
        value = (
            f'"{column.name}"' if checked else f'CASE WHEN "{column.name}" IS NOT NULL THEN 1 END'
        )
        selected.append(f'{value} AS "{column.name}"')
    if len(table.key) > 1:
        key = ", ".join(f'"{name}"' for name in table.key)
        selected.append(f"dense_rank() OVER (ORDER BY {key}) AS {_KEY}")
    selected += [f"{sql} AS {name}" for name, sql in derived_columns(table).items()]
    return f"SELECT {', '.join(selected)} FROM {table.table}"


@cache
def batch_definition() -> Any:
    os.environ["GX_ANALYTICS_ENABLED"] = "false"
    import great_expectations as gx
    from great_expectations.data_context.types import base

    config = base.DataContextConfig(
        store_backend_defaults=base.InMemoryStoreBackendDefaults(),
        analytics_enabled=False,
        progress_bars=base.ProgressBarsConfig(globally=False),
    )
    source = gx.get_context(mode="ephemeral", project_config=config).data_sources.add_pandas(
        "graph"
    )
    return source.add_dataframe_asset("table").add_batch_definition_whole_dataframe("whole")


def _failure(result: Any) -> str:
    config, count = result.expectation_config, result.result.get("unexpected_count")
    outcome = "could not be evaluated" if count is None else f"fails for {count:,} of the rows"
    return f"{config.type}({config.kwargs.get('column', '')}) {outcome}"
