"""`knowledge …`: search, check and record rules and decisions."""

from pathlib import Path
from typing import Any

import click

from forge_assets.cli.knowledge_text import contradictions_text, nodes_text, recorded_text
from forge_assets.cli.options import PATH, flag, limit_option, reading, with_project
from forge_assets.cli.output import answer_text, emit, read_input
from forge_assets.cli.parsing import Group, Whole
from forge_assets.model.errors import UsageError
from forge_assets.model.progress import working
from forge_assets.project import Project

knowledge = Group("knowledge", help="Search, check and record rules and decisions.")
_text_argument = click.argument("text", help="In your own words.")
_node_argument = click.argument("node", help="An id, a path, a name or an ADR's number.")
Pair = tuple[str, str]


@knowledge.command()
@_text_argument
@click.option("--type", metavar="TYPE", help="Only this node type.")
@flag("--all-projects", "Also search the projects that the settings list.")
@limit_option(10)
@reading
def ask(project: Project, form: str, **asked: Any) -> None:
    """Search rules (constraints), decisions and lessons (learnings) by meaning."""
    with working("Searching"):
        found = project.knowledge.ask(**asked)
    emit(found, form, nodes_text)


@knowledge.command()
@_text_argument
@limit_option(10)
@reading
def similar(project: Project, form: str, **asked: Any) -> None:
    """List the decisions closest in meaning to a text."""
    with working("Searching"):
        found = project.knowledge.similar(**asked)
    emit(found, form, nodes_text)


@knowledge.command()
@_text_argument
@limit_option(10)
@reading
def check(project: Project, form: str, **asked: Any) -> None:
    """List the rules and decisions in force that a proposal may break."""
    with working("Checking"):
        found = project.knowledge.check(**asked)
    emit(found, form, nodes_text)


@knowledge.command()
@click.option("--confirm", nargs=2, metavar="A B", help="Store this pair as a contradiction.")
@click.option("--dismiss", nargs=2, metavar="A B", help="Never suspect this pair again.")
@limit_option(100)
@reading
def contradictions(
    confirm: Pair | None, dismiss: Pair | None, project: Project, form: str, **asked: Any
) -> None:
    """List stored contradictions and violations, then suspected ones."""
    if confirm and dismiss:
        raise UsageError("Give --confirm or --dismiss, not both.")
    if pair := confirm or dismiss:
        settle = project.knowledge.confirm if confirm else project.knowledge.dismiss
        emit(settle(*pair), form, recorded_text)
        return
    with working("Comparing"):
        found = project.knowledge.contradictions(**asked)
    emit(found, form, contradictions_text)


@knowledge.command()
@_node_argument
@reading
def chain(project: Project, form: str, **asked: Any) -> None:
    """Show what replaced what, ending at what is in force."""
    emit(project.knowledge.chain(**asked), form, nodes_text)


@knowledge.command()
@_node_argument
@click.option("--depth", type=Whole(1, 4), default=2, metavar="N", help="How many edges to follow.")
@limit_option(50)
@reading
def context(project: Project, form: str, **asked: Any) -> None:
    """Show the knowledge round an entity, a file or a node."""
    emit(project.knowledge.context(**asked), form, nodes_text)


@knowledge.command()
@_node_argument
@reading
def explain(project: Project, form: str, **asked: Any) -> None:
    """Show a node's rationale, origin, violations, rejected alternatives and learnings."""
    found = project.knowledge.explain(**asked)
    emit(found, form, lambda rows: nodes_text(rows, in_full=True))


@knowledge.command()
@click.argument(
    "file", type=PATH, required=False, help="Nodes and edges as YAML or JSON; - is stdin."
)
@click.option("--title", metavar="TEXT", help="The statement, in a line.")
@click.option("--type", default="Decision", metavar="TYPE", help="Its node type.")
@click.option("--body", default="", show_default=False, metavar="TEXT", help="The detail.")
@click.option("--rationale", default="", show_default=False, metavar="TEXT", help="Why.")
@click.option("--supersedes", multiple=True, metavar="NODE", help="What it replaces. Repeatable.")
@flag("--partial", "It replaces only a part.")
@click.option(
    "--link",
    multiple=True,
    metavar="EDGE=NODE",
    help="Another edge, such as validates=bug-7. Repeatable.",
)
@with_project
def record(
    file: Path | None,
    supersedes: tuple[str, ...],
    partial: bool,
    link: tuple[str, ...],
    project: Project,
    form: str,
    **node: str,
) -> None:
    """Record one node from the options, or several from a file, under docs/knowledge/."""
    has_details = node["body"] or node["rationale"] or supersedes or link
    if bool(file) == bool(node["title"]) or (file and has_details):
        raise UsageError("Give either --title, with the other options, or a FILE.")
    if not all("=" in edge for edge in link):
        raise UsageError("Write --link as EDGE=NODE, such as mentions=src/app.py.")
    pairs = [("supersedes", old) for old in supersedes] + [e.split("=", 1) for e in link]
    edges = [
        {"from": "new", "type": edge, "to": end, "partial": partial and edge == "supersedes"}
        for edge, end in pairs
    ]
    batch = read_input(file) if file else {"nodes": [{"id": "new", **node}], "edges": edges}
    with working("Recording"):
        recorded = project.knowledge.record(batch)
    emit(recorded, form, recorded_text)


@knowledge.command()
@flag("--apply", "Read them, instead of only showing what would be read.")
@with_project
def backfill(apply: bool, project: Project, form: str) -> None:
    """Show what a fresh read of every source would cover, or do it."""
    with working("Reading"):
        result = project.knowledge.backfill(apply=apply)
    emit(result, form, answer_text)


@knowledge.command("dedup-entities")
@flag("--dry-run", "Only show the merges.")
@with_project
def dedup_entities(dry_run: bool, project: Project, form: str) -> None:
    """Merge the aliases of each entity, by recording the merges."""
    emit(project.knowledge.dedup_entities(dry_run=dry_run), form, answer_text)
