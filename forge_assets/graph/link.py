"""Runs every linking rule, in order, and writes the tables."""

from forge_assets.graph.adrs import Adrs
from forge_assets.graph.bug_links import link_causes, link_fixes
from forge_assets.graph.bugs import link_bugs
from forge_assets.graph.builder import GraphBuilder
from forge_assets.graph.catalog import Catalog
from forge_assets.graph.history import History
from forge_assets.graph.incidents import link_incidents
from forge_assets.graph.knowledge_nodes import KnowledgeNodes
from forge_assets.graph.mentions import link_mentions
from forge_assets.graph.plan_knowledge import link_plan_knowledge
from forge_assets.graph.progress import link_progress
from forge_assets.graph.recorded_knowledge import RecordedKnowledge
from forge_assets.graph.responses import link_responses
from forge_assets.graph.runs import link_runs
from forge_assets.graph.session_commits import link_session_commits
from forge_assets.graph.sessions import Sessions
from forge_assets.graph.signals import link_signals
from forge_assets.graph.slice_commits import SliceCommits, link_slice_commits
from forge_assets.graph.tool_calls import link_tool_calls
from forge_assets.model.schema import TABLES
from forge_assets.sources.ingest import Stores
from forge_assets.store.database import empty_relation
from forge_assets.store.snapshots import nodes_query
from forge_assets.store.workspace import Workspace


def link(workspace: Workspace, stores: Stores) -> None:
    """Write a whole graph into the stores' database."""
    graph = GraphBuilder(workspace, stores)
    catalog = Catalog(graph, History(graph))
    outcomes = link_runs(catalog)
    commits = link_slice_commits(catalog, outcomes)
    link_progress(catalog, outcomes, commits)
    catalog.finish()
    bugs = link_bugs(catalog)
    link_fixes(catalog, bugs, commits)
    link_causes(catalog, bugs, list(link_incidents(catalog)))
    link_signals(graph)
    sessions = Sessions(graph)
    link_session_commits(catalog.history, sessions, link_tool_calls(catalog.history, sessions))
    link_responses(graph)
    _link_knowledge(catalog, commits)
    _write(graph)


def _link_knowledge(catalog: Catalog, commits: SliceCommits) -> None:
    nodes = KnowledgeNodes(catalog.history)
    link_plan_knowledge(nodes, catalog, commits, Adrs(nodes))
    recorded = RecordedKnowledge(nodes)
    link_mentions(nodes, recorded.merged)
    recorded.link()
    nodes.settle()


def _write(graph: GraphBuilder) -> None:
    database = graph.stores.database
    database.execute("BEGIN")
    for table in TABLES:
        rows = graph.rows_of(table)
        relation = database.spooled(table, database.spool(rows)) if rows else empty_relation(table)
        database.execute(f"CREATE TABLE {table.table} AS FROM {relation}")
    for query in graph.queries:
        database.execute(query)
    database.execute(f"CREATE VIEW nodes AS {nodes_query()}")
    database.execute("COMMIT; CHECKPOINT")
