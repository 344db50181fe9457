"""Checks new rows against the table declarations, in SQL.

The expectation suites derive from the same declarations, but see one table at a time, so only
this checks references. A rebuild runs them, and leaves a verdict that a refresh respects.
"""

from pathlib import Path

import msgspec

from forge_assets.engine.step import Catalog
from forge_assets.model.bundled import bundled
from forge_assets.model.edges import EDGE_ENDS, Edge
from forge_assets.model.errors import CheckError
from forge_assets.model.table import Node, Table, columns, node_types
from forge_assets.store.database import Files, Scratch, literal, parquet, run
from forge_assets.store.files import digest_of, read_cached
from forge_assets.store.workspace import Workspace


class Verdict(msgspec.Struct):
    """What a table's suites made of its rows. It lapses when the suites or the code change."""

    suites: str
    data: str
    expectations: int
    failures: list[str]
    warnings: list[str]


def suite_files(workspace: Workspace, table: Table) -> list[Path]:
    """Our suite for a table, and the project's own if it has one."""
    folders = (bundled("expectations"), workspace.root / workspace.settings.expectations_folder)
    return [path for folder in folders if (path := folder / f"{table.table}.json").is_file()]


def suites_version(catalog: Catalog, workspace: Workspace, table: Table) -> str:
    return digest_of(
        [catalog.version, [path.read_bytes() for path in suite_files(workspace, table)]]
    )


def verdict_path(workspace: Workspace, table: Table) -> Path:
    return workspace.cache / "verdicts" / f"{table.table}.json"


def suite_problems(catalog: Catalog, workspace: Workspace) -> tuple[list[str], list[str]]:
    """What the last rebuild's suites found: that which blocks publishing, and warnings."""
    blocks, warnings = list[str](), list[str]()
    for table in catalog.tables:
        verdict = read_cached(verdict_path(workspace, table), Verdict)
        if not verdict or not (verdict.failures or verdict.warnings):
            continue
        if verdict.suites == suites_version(catalog, workspace, table):
            blocks += [
                f"The table {table.table} failed its checks: {failure}. "
                "Nothing is published until `forge-assets graph rebuild` passes."
                for failure in verdict.failures
            ]
            warnings += [f"In the table {table.table}, {text}." for text in verdict.warnings]
    return blocks, warnings


def derived_columns(table: Table) -> dict[str, str]:
    """Rules that no single stored value shows, as SQL expressions that must be true."""
    # `slice_id` must name a slice, while a column such as `src` may name any node.
    typed = {
        c.name: c.name.split("_")[-2]
        for c in columns(table)
        if c.names_node and c.name.endswith("_id")
    }
    rules = {
        f"{name}_has_type": f"ends_with(lower(split_part({name}, ':', 1)), '{kind}') IS NOT false"
        for name, kind in typed.items()
        if kind != "node"
    }
    if issubclass(table, Node):
        rules["id_has_type"] = f"split_part(id, ':', 1) IN {_sql_set(node_types(table))}"
    if table is Edge:
        known = ",".join(f"{a} {edge} {b}" for edge, pairs in EDGE_ENDS.items() for a, b in pairs)
        ends = "concat_ws(' ', split_part(src, ':', 1), type, split_part(dst, ':', 1))"
        rules["ends_fit_type"] = f"{ends} IN (SELECT unnest(string_split('{known}', ',')))"
    return rules


def verify(files: Files, checked: set[str], scratch: Scratch) -> None:
    """Check a snapshot's files, except those named in `checked`."""
    unchecked = {
        table: [p for p in paths if p.name not in checked] for table, paths in files.items()
    }
    new = {table: parquet(table, paths) for table, paths in unchecked.items() if paths}
    queries = filter(None, (_dangling(new, files), *map(_broken, new, new.values())))
    running = [scratch.start(run, query) for query in queries]
    found = [row for check in running for row in check.result()]
    if problems := [f"{count:,} of the rows in {problem}" for problem, count in found if count]:
        raise failed_checks("; ".join(problems))


def failed_checks(problems: str) -> CheckError:
    return CheckError(
        f"The new graph failed its checks: {problems}. The last good snapshot stays in service. "
        "Run `forge-assets graph rebuild --full`, and report a bug if it recurs."
    )


def _dangling(new: dict[Table, str], files: Files) -> str:
    """SQL that counts the references to nodes that do not exist, or "" if no column names one."""
    named = " UNION ALL ".join(
        f"SELECT '{table.table} fail {c.name}_resolves' AS problem, {c.name} AS id FROM {rows}"
        for table, rows in new.items()
        for c in columns(table)
        if c.names_node
    )
    nodes = [parquet(table, paths) for table, paths in files.items() if issubclass(table, Node)]
    ids = " UNION ALL ".join(f"SELECT id FROM {rows}" for rows in nodes)
    missing = f"({named}) ANTI JOIN ({ids}) USING (id) WHERE id IS NOT NULL"
    return named and f"SELECT problem, count(*) FROM {missing} GROUP BY ALL"


def _broken(table: Table, rows: str) -> str:
    """SQL for each of a table's possible problems, with how many rows have it."""
    counts = _problem_counts(table)
    problems = ", ".join(literal(f"{table.table} {problem}") for problem in counts)
    return f"SELECT unnest([{problems}]), unnest([{', '.join(counts.values())}]) FROM {rows}"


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
    counts["repeat a key"] = f"count(*) - count(DISTINCT row({key}))"
    return counts | {problem: f"count_if({condition})" for problem, condition in broken.items()}


def _sql_set(values: tuple[str, ...]) -> str:
    return "(" + ", ".join(map(literal, values)) + ")"
