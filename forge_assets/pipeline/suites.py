"""Great Expectations suites: derived from the table declarations, stored in `expectations/`."""

import json
import os
import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

from forge_assets.catalog import CATALOG, TABLES
from forge_assets.engine.checks import (
    Verdict,
    derived_columns,
    suite_files,
    suites_version,
    verdict_path,
)
from forge_assets.engine.runner import Build
from forge_assets.model.errors import CheckError, unknown_name
from forge_assets.model.table import Table, columns
from forge_assets.model.text import decode, one_line
from forge_assets.store.database import cursor, parquet
from forge_assets.store.files import digest_of, read_cached, write_json
from forge_assets.store.workspace import Workspace


def declared_expectations(table: Table) -> list[dict[str, Any]]:
    """What `expectations/<table>.json` must hold. It may hold more."""
    return [{"type": f"expect_{kind}", "kwargs": kwargs} for kind, kwargs in _rules(table)]


def _rules(table: Table) -> Iterator[tuple[str, dict[str, Any]]]:
    names = [column.name for column in columns(table)]
    yield "table_columns_to_match_set", {"column_set": names, "exact_match": False}
    if len(table.key) == 1:
        yield "column_values_to_be_unique", {"column": table.key[0]}
    else:
        yield "compound_columns_to_be_unique", {"column_list": list(table.key)}
    for column in columns(table):
        name = {"column": column.name}
        if not column.nullable:
            yield "column_values_to_not_be_null", name
        if column.one_of:
            yield "column_values_to_be_in_set", name | {"value_set": list(column.one_of)}
        if limits := column.between:
            bounds = {"min_value": limits.low, "max_value": limits.high}
            yield "column_values_to_be_between", name | bounds
    for derived in derived_columns(table):
        yield "column_values_to_be_in_set", {"column": derived, "value_set": [True]}


def refuse_stray_suites(workspace: Workspace) -> None:
    """A suite that is named after no table would never run."""
    names = [f"{table.table}.json" for table in TABLES]
    folder = workspace.root / workspace.settings.expectations_folder
    for path in folder.glob("*.*"):
        if path.suffix.lower() == ".json" and path.name not in names:
            raise unknown_name(f"suite in {folder},", path.name, names)


def standing_verdict(build: Build, table: Table) -> Verdict | None:
    """The last verdict on a table, unless its rows or its suites have changed since."""
    verdict = read_cached(verdict_path(build.workspace, table), Verdict)
    stands = verdict and (verdict.suites, verdict.data) == _versions(build, table)
    return verdict if stands else None


def _versions(build: Build, table: Table) -> tuple[str, str]:
    files = [part.file for part in build.parts(table)]
    return suites_version(CATALOG, build.workspace, table), digest_of(files)


def validate(build: Build, table: Table) -> Verdict:
    """Run our suite and the project's on a table's real values, and store the verdict."""
    files, paths = suite_files(build.workspace, table), build.paths(table)
    build.save()
    failures, warnings, count = list[str](), list[str](), 0
    for path in files if paths else files[1:]:  # only a project's own suite can fail on no rows
        batch = batch_definition().get_batch({"dataframe": (frame := _frame(table, paths))})
        results = batch.validate(_suite(path, list(frame.columns))).results
        count += len(results)
        for result in (result for result in results if not result.success):
            # An expectation with no result could not be evaluated, which blocks too.
            blocks = result.expectation_config.severity == "critical" or not result.result
            (failures if blocks else warnings).append(_failure(result, path))
    verdict = Verdict(*_versions(build, table), count, sorted(failures), sorted(warnings))
    write_json(verdict_path(build.workspace, table), verdict)
    return verdict


def _suite(path: Path, known_columns: list[str]) -> Any:
    from great_expectations import ExpectationSuite
    from great_expectations.expectations.expectation_configuration import ExpectationConfiguration

    try:
        listed = json.loads(decode(path.read_bytes()))["expectations"]
        # Pandas would evaluate such a condition, and a repository's files must not run as code.
        if re.search(r'"row_condition": "|"pass_through', json.dumps(listed)):
            raise ValueError("write a row_condition as an object, not as text")
        for column in {e["kwargs"].get("column") for e in listed} - {None, *known_columns}:
            raise unknown_name("column", column, known_columns)
        # A suite would drop an expectation that it cannot make, and then pass.
        return ExpectationSuite(
            path.stem, [ExpectationConfiguration(**e).to_domain_obj() for e in listed]
        )
    except Exception as error:  # the library raises many kinds
        cause = f"{error} is missing" if type(error) is KeyError else str(error.__cause__ or error)
        raise CheckError(f"Fix the suite {path}: {one_line(cause, 400)}") from None


def _frame(table: Table, paths: list[Path]) -> Any:
    derived = "".join(f", {sql} AS {name}" for name, sql in derived_columns(table).items())
    with cursor() as connection:
        return connection.execute(f"SELECT *{derived} FROM {parquet(table, paths)}").df()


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
    context = gx.get_context(mode="ephemeral", project_config=config)
    source = context.data_sources.add_pandas("graph")
    return source.add_dataframe_asset("table").add_batch_definition_whole_dataframe("whole")


def _failure(result: Any, suite: Path) -> str:
    config, count = result.expectation_config, result.result.get("unexpected_count")
    outcome = f"fails for {count:,} of the rows" if count else "fails"
    said = f"{config.type}({config.kwargs.get('column', '')})"
    return f"{said} {outcome if result.result else 'could not be evaluated'}, by {suite}"
