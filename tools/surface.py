"""Lists the public surface, and adds what the docs newly show to the list that the tests pin.

It never removes a line: what has been released must keep working.
"""

import inspect
import re
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import forge_assets
from forge_assets.catalog import TABLES
from forge_assets.demo.planted import HOT_FILE
from forge_assets.live import LiveProject
from forge_assets.model.edges import EDGE_ENDS
from forge_assets.model.table import columns, tables_by_node_type
from forge_assets.pipeline.build import deployment_definitions
from forge_assets.pipeline.demo_project import make_demo
from forge_assets.queries.canned import QUERIES
from forge_assets.store.workspace import Workspace
from forge_assets.web.app import Dashboard
from tools.generate import ROOT, all_commands, mcp_tools

PINNED = ROOT / "tests" / "surface.txt"


def surface(demo: Path) -> set[str]:
    project = forge_assets.Project(demo, on_warning=lambda _: None)
    return {*_python(project), *_faces(demo), *_graph(demo), *_json_keys(project)}


def shown(found: dict[str, set[str]]) -> dict[str, set[str]]:
    """Only the names that the user docs have. A result's field goes by its JSON key too."""
    pages = [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]
    text = " ".join(p.read_text("utf-8") for p in pages if p.name != "architecture.md")
    code = " ".join(re.findall(r"(?s)```.*?```|`[^`]+`", text))
    words = {word.replace("_", "").lower() for word in re.findall(r"\w+", code)}

    def is_shown(kind: str, member: str) -> bool:
        is_field = kind.startswith(("json ", "tool-result ", "python "))
        return not is_field or words.issuperset(member.replace("_", "").lower().split("."))

    return {kind: {m for m in its if is_shown(kind, m)} for kind, its in found.items()}


def _python(project) -> Iterator[str]:
    for name in forge_assets.__all__:
        fields = getattr(getattr(forge_assets, name), "__struct_fields__", ())
        yield " ".join(["python", name, *fields])
    for part in (project, project.transcripts, project.knowledge, project.knowledge.begin()):
        for name, method in inspect.getmembers(type(part), inspect.isfunction):
            if (name == "__init__" and part is project) or not name.startswith("_"):
                arguments = list(inspect.signature(method).parameters)[1:]
                yield " ".join(["python", f"{type(part).__name__}.{name}", *arguments])


def _faces(demo: Path) -> Iterator[str]:
    for name, command in all_commands():
        flags = [p.opts[0] for p in command.params if p.param_type_name == "option"]
        yield " ".join(["command", name.replace(" ", "/"), *flags])
    for tool in mcp_tools():
        yield " ".join(["tool", tool.name, *tool.input_schema["properties"]])
        yield " ".join(["tool-result", tool.name, *tool.output_schema["properties"]])
    with closing(LiveProject(demo)) as live:
        yield " ".join(["routes", "dashboard", *(r.path for r in Dashboard(live).app().routes)])


def _graph(demo: Path) -> Iterator[str]:
    defs = deployment_definitions(Workspace.find(demo))
    keys = [key for key in defs.resolve_all_asset_keys() if key.path[0] != "staging"]
    yield " ".join(["dagster", "assets", *(key.to_user_string() for key in keys)])
    yield " ".join(["dagster", "jobs", *(job.name for job in defs.jobs)])
    yield " ".join(["types", "nodes", *tables_by_node_type(TABLES)])
    yield " ".join(["types", "edges", *EDGE_ENDS])
    for table in TABLES:
        yield " ".join(["table", table.table, *(column.name for column in columns(table))])


def _json_keys(project) -> Iterator[str]:
    subjects = {"slice": "4", "bug": project.why(HOT_FILE).bugs[0]["id"]}
    results = {q.name: project.query(q.name, **{k: subjects[k] for k in q.needs}) for q in QUERIES}
    results |= {f.detector: f for f in project.patterns().patterns}
    results |= {f"section-{section.id}": section for section in project.digest().sections}
    results |= {
        "why": project.why(HOT_FILE),
        "commit-plan": project.commit_plan([HOT_FILE]),
        "scan": project.transcripts.scan(HOT_FILE),
        "search": project.transcripts.search("dock"),
        "check": project.knowledge.check("A hold must last 30 minutes"),
        "chain": project.knowledge.chain("ADR-2"),
        "explain": project.knowledge.explain("ADR-4"),
    }
    for name, result in results.items():
        yield " ".join(["json", name, *_keys(result.to_dict())])


def _keys(value, prefix="") -> Iterator[str]:
    if isinstance(value, list):
        yield from (key for item in value for key in _keys(item, prefix))
    elif isinstance(value, dict) and prefix not in ("more.", "items.evidence."):
        for key, inner in value.items():
            yield prefix + key
            yield from _keys(inner, f"{prefix}{key}.")


def members(lines) -> dict[str, set[str]]:
    """Each line is a kind, a name, and that thing's members."""
    merged = {}
    for kind, name, *rest in map(str.split, lines):
        merged.setdefault(f"{kind} {name}", set()).update(rest)
    return merged


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        make_demo(Path(scratch))
        lines = shown(members(surface(Path(scratch))))
    for kind, pinned in members(PINNED.read_text().splitlines()).items():
        lines[kind] = lines.get(kind, set()) | pinned
    PINNED.write_text("".join(f"{' '.join([k, *sorted(v)])}\n" for k, v in sorted(lines.items())))
