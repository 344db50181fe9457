"""Writes the files that derive from the code: expectation suites and reference pages."""

import asyncio
import inspect
import json
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from forge_assets.catalog import TABLES
from forge_assets.cli import app
from forge_assets.cli.parsing import SHARED_OPTIONS
from forge_assets.detectors import DETECTORS
from forge_assets.digest import SECTIONS
from forge_assets.live import LiveProject
from forge_assets.mcp import build_server
from forge_assets.model.edges import EDGE_ENDS, grouped_ends
from forge_assets.model.table import Node, columns, node_types
from forge_assets.pipeline.suites import declared_expectations

ROOT = Path(__file__).parent.parent
NOTICE = "<!-- Written by `make generate`. Edit the code, not this page. -->"


def generated_files() -> dict[str, str]:
    files = {f"expectations/{table.table}.json": _suite(table) for table in TABLES}
    files["dagster.yaml"] = (ROOT / "resources/dagster.yaml").read_text(
        "utf-8"
    )  # for `dagster dev`
    pages = {
        "docs/tables.md": _tables_page(),
        "docs/commands.md": _commands_page(),
        "docs/mcp-tools.md": _tools_page(),
        "docs/detectors.md": _detectors_page(),
    }
    return files | {name: "\n".join(lines).rstrip() + "\n" for name, lines in pages.items()}


def _suite(table) -> str:
    """The declared expectations come first. Those with `meta` were added by hand, and stay."""
    path = ROOT / f"expectations/{table.table}.json"
    stored = json.loads(path.read_text("utf-8"))["expectations"] if path.exists() else []
    rules = [*declared_expectations(table), *(rule for rule in stored if "meta" in rule)]
    listed = ",\n".join(f"    {json.dumps(rule)}" for rule in rules)
    return f'{{\n  "name": "{table.table}",\n  "expectations": [\n{listed}\n  ]\n}}\n'


def _tables_page() -> Iterator[str]:
    yield from ["# Tables", "", NOTICE, ""]
    yield "`graph sql` reads these tables, and `graph traverse` these fields. Times are in UTC."
    yield from ["", "## nodes", ""]
    yield "A view of every node table, with `type`, and with the table's own columns as JSON in"
    yield from ["`props`. Each node table starts with these columns.", ""]
    yield from _columns(columns(Node))
    yield from ["## Edge types", "", "| Type | From | To |", "|---|---|---|"]
    yield from (f"| `{edge}` | {a} | {b} |" for edge in EDGE_ENDS for a, b in grouped_ends(edge))
    yield ""
    for table in sorted(TABLES, key=lambda table: table.table):
        is_node = issubclass(table, Node)
        kinds = f" Node type: {', '.join(node_types(table))}." if is_node else ""
        yield from [f"## {table.table}", "", table.__doc__ + kinds, ""]
        yield from _columns(columns(table)[len(columns(Node)) if is_node else 0 :])


def _columns(declared) -> Iterator[str]:
    yield from ["| Column | Type | Meaning |", "|---|---|---|"]
    for column in declared:
        kind = ", ".join(f"`{value}`" for value in column.one_of) or column.sql_type.lower()
        yield f"| `{column.name}` | {kind}{' or null' * column.nullable} | {column.doc} |"
    yield ""


def _detectors_page() -> Iterator[str]:
    yield from ["# Detectors and digest sections", "", NOTICE, ""]
    yield from ["Their thresholds are [settings](../resources/forge-assets.toml).", ""]
    yield from ["## Detectors", ""]
    yield from (f"- **`{each.name}`:** {' '.join(each.doc.split())}" for each in DETECTORS)
    yield from ["", "## Sections", ""]
    for module in map(inspect.getmodule, SECTIONS):
        yield f"- **`{module.ID}`:** {' '.join(module.__doc__.split())}"


def mcp_tools() -> list:
    with TemporaryDirectory() as folder, closing(LiveProject(Path(folder))) as project:
        return asyncio.run(build_server(project).list_tools())


def _tools_page() -> Iterator[str]:
    yield from ["# MCP tools", "", NOTICE, "", "Required arguments are bold.", ""]
    yield from ["| Tool | Arguments | Does |", "|---|---|---|"]
    for tool in mcp_tools():
        required = tool.input_schema["required"]
        names = [f"**{n}**" if n in required else n for n in tool.input_schema["properties"]]
        summary = " ".join(tool.description.split("\n\n")[0].split())
        yield f"| `{tool.name}` | {', '.join(names)} | {summary} |"


def all_commands(command=app, path=()) -> Iterator[tuple[str, object]]:
    children = getattr(command, "commands", {})
    if path and (not children or command.invoke_without_command):
        yield " ".join(path), command
    for name, child in children.items():
        yield from all_commands(child, (*path, name))


def _commands_page() -> Iterator[str]:
    yield from ["# Commands", "", NOTICE, ""]
    yield "Results go to stdout; progress and warnings go to stderr. The exit code is 0 for success"
    yield "(rejects and findings included), 1 for failure, 2 for bad usage and 130 after Ctrl-C."
    yield 'JSON keys are camelCase, and a list is `{"rows": [...]}`. The exception is'
    yield from ["`commit-plan`, which keeps pks's keys.", ""]
    commands = dict(all_commands())
    yield from ["Each command lists which of these shared options it takes.", ""]
    yield from _options([p for p in commands["graph stats"].params if p.opts[0] in SHARED_OPTIONS])
    for name, command in commands.items():
        arguments = [p for p in command.params if p.param_type_name == "argument"]
        usage = " ".join([name, *map(_spelling, arguments)])
        shared = [p for p in command.params if _is_shared(p) and not p.hidden]
        summary, *details = inspect.cleandoc(command.help).replace("\b\n", "").split("\n\n")
        yield from [f"## {usage}", "", " ".join(summary.split()), ""]
        for detail in details:
            yield from ["```text", detail, "```", ""]
        yield from _options([p for p in command.params if p not in shared and p.help])
        yield from [f"Shared: {', '.join(f'`{p.opts[0]}`' for p in shared)}.", ""]


def _is_shared(param) -> bool:
    """A `--format` with more than the usual two choices is listed with its command."""
    return param.opts[0] in SHARED_OPTIONS and len(_choices(param)) <= 2


def _choices(param) -> list[str]:
    return list(getattr(param.type, "choices", ()))


def _options(params) -> Iterator[str]:
    if params:
        yield from ["| Option | Meaning |", "|---|---|"]
        yield from (f"| `{_spelling(p)}` | {p.help}{_default(p)} |" for p in params)
        yield ""


def _spelling(param) -> str:
    if param.param_type_name == "argument":
        return param.metavar or ("{}" if param.required else "[{}]").format(param.name.upper())
    choices = "\\|".join(_choices(param))
    value = "" if param.is_flag else param.metavar or choices or "N"
    return f"{', '.join(param.opts)} {value}".strip()


def _default(param) -> str:
    default = param.to_info_dict()["default"]
    return f" Default: {default}." if default else ""


if __name__ == "__main__":
    for name, content in generated_files().items():
        (ROOT / name).write_text(content, encoding="utf-8")
