"""`knowledge …`: search, check and record decisions."""

from pathlib import Path
from typing import Annotated

import typer

from forge_assets.cli.knowledge_text import contradictions_text, nodes_text, recorded_text
from forge_assets.cli.options import (
    AsOfOption,
    Format,
    FormatOption,
    LimitOption,
    NoRefreshOption,
    ProjectOption,
    group,
    open_project,
)
from forge_assets.cli.output import answer_text, emit, read_input
from forge_assets.model.errors import UsageError
from forge_assets.model.progress import working

app = group()
knowledge = group("Search, check and record decisions.")
app.add_typer(knowledge, name="knowledge")

Text = Annotated[str, typer.Argument(metavar="TEXT", help="In your own words.")]
NodeName = Annotated[
    str, typer.Argument(metavar="NODE", help="An id, a path, a name or an ADR's number.")
]
PairOption = tuple[str, str] | None


@knowledge.command()
def ask(
    text: Text,
    kind: Annotated[
        str | None, typer.Option("--type", metavar="TYPE", help="Only this node type.")
    ] = None,
    all_projects: Annotated[
        bool, typer.Option("--all-projects", help="The listed projects too.")
    ] = False,
    limit: LimitOption = 10,
    project: ProjectOption = None,
    form: FormatOption = Format.text,
    as_of: AsOfOption = None,
    no_refresh: NoRefreshOption = False,
) -> None:
    """Search decisions, constraints and lessons by meaning."""
    part = open_project(project, no_refresh).knowledge
    with working("Searching"):
        found = part.ask(text, type=kind, limit=limit or 10, all_projects=all_projects, as_of=as_of)
    emit(found, form, nodes_text)


@knowledge.command()
def similar(
    text: Text,
    limit: LimitOption = 10,
    project: ProjectOption = None,
    form: FormatOption = Format.text,
    as_of: AsOfOption = None,
    no_refresh: NoRefreshOption = False,
) -> None:
    """List the decisions closest in meaning to a text."""
    ask(text, "Decision", False, limit, project, form, as_of, no_refresh)


@knowledge.command()
def check(
    text: Text,
    limit: LimitOption = 10,
    project: ProjectOption = None,
    form: FormatOption = Format.text,
    as_of: AsOfOption = None,
    no_refresh: NoRefreshOption = False,
) -> None:
    """List the statements in force that a proposal may break."""
    with working("Checking"):
        found = open_project(project, no_refresh).knowledge.check(
            text, limit=limit or 10, as_of=as_of
        )
    emit(found, form, nodes_text)


@knowledge.command()
def contradictions(
    confirm: Annotated[
        PairOption, typer.Option(metavar="A B", help="Store this pair as a contradiction.")
    ] = None,
    dismiss: Annotated[
        PairOption, typer.Option(metavar="A B", help="Never suspect this pair again.")
    ] = None,
    limit: LimitOption = 100,
    project: ProjectOption = None,
    form: FormatOption = Format.text,
    as_of: AsOfOption = None,
    no_refresh: NoRefreshOption = False,
) -> None:
    """List stored contradictions and violations, then suspected ones."""
    part = open_project(project, no_refresh).knowledge
    if confirm and dismiss:
        raise UsageError("Give --confirm or --dismiss, not both.")
    if pair := confirm or dismiss:
        emit((part.confirm if confirm else part.dismiss)(*pair), form, recorded_text)
        return
    with working("Comparing"):
        found = part.contradictions(limit=limit or 100, as_of=as_of)
    emit(found, form, contradictions_text)


@knowledge.command()
def chain(
    node: NodeName,
    project: ProjectOption = None,
    form: FormatOption = Format.text,
    as_of: AsOfOption = None,
    no_refresh: NoRefreshOption = False,
) -> None:
    """Show what replaced what, ending at what is in force."""
    emit(open_project(project, no_refresh).knowledge.chain(node, as_of=as_of), form, nodes_text)


@knowledge.command()
def context(
    node: NodeName,
    depth: Annotated[int, typer.Option(min=1, max=4, help="How many edges to follow.")] = 2,
    limit: LimitOption = 50,
    project: ProjectOption = None,
    form: FormatOption = Format.text,
    as_of: AsOfOption = None,
    no_refresh: NoRefreshOption = False,
) -> None:
    """Show the knowledge round an entity, a file or a node."""
    part = open_project(project, no_refresh).knowledge
    emit(part.context(node, depth=depth, limit=limit or 50, as_of=as_of), form, nodes_text)


@knowledge.command()
def explain(
    node: NodeName,
    project: ProjectOption = None,
    form: FormatOption = Format.text,
    as_of: AsOfOption = None,
    no_refresh: NoRefreshOption = False,
) -> None:
    """Show a node's rationale, origin, violations, rejected alternatives and learnings."""
    found = open_project(project, no_refresh).knowledge.explain(node, as_of=as_of)
    emit(found, form, lambda rows: nodes_text(rows, in_full=True))


@knowledge.command()
def record(
    file: Annotated[
        Path | None,
        typer.Argument(metavar="FILE", help="Nodes and edges as YAML or JSON; - is stdin."),
    ] = None,
    title: Annotated[
        str | None, typer.Option(metavar="TEXT", help="The statement, in a line.")
    ] = None,
    kind: Annotated[
        str, typer.Option("--type", metavar="TYPE", help="Its node type.")
    ] = "Decision",
    body: Annotated[str, typer.Option(metavar="TEXT", help="The detail.")] = "",
    rationale: Annotated[str, typer.Option(metavar="TEXT", help="Why.")] = "",
    supersedes: Annotated[
        list[str] | None, typer.Option(metavar="NODE", help="What it replaces.")
    ] = None,
    partial: Annotated[bool, typer.Option("--partial", help="It replaces only a part.")] = False,
    link: Annotated[
        list[str] | None,
        typer.Option(metavar="EDGE=NODE", help="Another edge, such as validates=bug-7."),
    ] = None,
    project: ProjectOption = None,
    form: FormatOption = Format.text,
) -> None:
    """Record one node from the options, or several from a file, under docs/knowledge/."""
    if bool(file) == bool(title) or (file and (body or rationale or supersedes or link)):
        raise UsageError("Give either --title, with the other options, or a FILE.")
    if not all("=" in edge for edge in link or []):
        raise UsageError("Write --link as EDGE=NODE, such as mentions=src/app.py.")
    pairs = [("supersedes", old) for old in supersedes or []] + [
        e.split("=", 1) for e in link or []
    ]
    edges = [
        {"from": "new", "type": edge, "to": end, "partial": partial and edge == "supersedes"}
        for edge, end in pairs
    ]
    node = {"id": "new", "type": kind, "title": title, "body": body, "rationale": rationale}
    batch = read_input(file) if file else {"nodes": [node], "edges": edges}
    with working("Recording"):
        recorded = open_project(project).knowledge.record(batch)
    emit(recorded, form, recorded_text)


@knowledge.command()
def backfill(
    apply: Annotated[bool, typer.Option("--apply", help="Do it.")] = False,
    project: ProjectOption = None,
    form: FormatOption = Format.text,
) -> None:
    """Show, or do, a re-read of every source."""
    with working("Reading"):
        result = open_project(project).knowledge.backfill(apply=apply)
    emit(result, form, answer_text)


@knowledge.command("dedup-entities")
def dedup_entities(
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only show the merges.")] = False,
    project: ProjectOption = None,
    form: FormatOption = Format.text,
) -> None:
    """Merge the aliases of each entity, by recording the merges."""
    emit(open_project(project).knowledge.dedup_entities(dry_run=dry_run), form, answer_text)
