"""Runs every linking rule, in order, and writes the tables."""

from forge_assets.agents.records import PromptRecord, SessionRecord
from forge_assets.agents.steps.responses import link_responses
from forge_assets.agents.steps.session_commits import link_session_commits
from forge_assets.agents.steps.sessions import Sessions
from forge_assets.agents.steps.tool_calls import link_tool_calls
from forge_assets.code.git_log import GitCommit, LineCounts
from forge_assets.code.history import History
from forge_assets.delivery.sources.ledgers import PerformanceEntry
from forge_assets.delivery.sources.plans import Plan
from forge_assets.delivery.sources.run_events import RunRecord
from forge_assets.delivery.sources.slice_logs import AttemptRecord
from forge_assets.delivery.sources.slice_results import SliceRecord
from forge_assets.delivery.steps.bug_links import link_causes, link_fixes
from forge_assets.delivery.steps.bugs import link_bugs
from forge_assets.delivery.steps.incidents import link_incidents
from forge_assets.delivery.steps.outline import Catalog
from forge_assets.delivery.steps.progress import link_progress
from forge_assets.delivery.steps.runs import link_runs
from forge_assets.delivery.steps.signals import link_signals
from forge_assets.delivery.steps.slice_commits import SliceCommits, link_slice_commits
from forge_assets.engine.ingest import ReadFile, Stores
from forge_assets.graph.builder import GraphBuilder
from forge_assets.knowledge.steps.adrs import Adrs
from forge_assets.knowledge.steps.drafts import KnowledgeNodes
from forge_assets.knowledge.steps.mentions import link_mentions
from forge_assets.knowledge.steps.plans import link_plan_knowledge
from forge_assets.knowledge.steps.recorded import RecordedKnowledge

# The large tables, in the order that the rules read them.
_READ = (
    *(ReadFile, GitCommit, Plan, AttemptRecord, RunRecord, SliceRecord, PerformanceEntry),
    *(LineCounts, SessionRecord, PromptRecord),
)


def link(stores: Stores) -> None:
    """Write a whole graph into the snapshot that is attached to the stores' database."""
    for table in _READ:
        stores.of(table).read_ahead(table)
    graph = GraphBuilder(stores)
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
    if sessions.records:
        link_responses(graph)
    link_session_commits(catalog.history, sessions, link_tool_calls(catalog.history, sessions))
    _link_knowledge(catalog, commits)
    graph.write()


def _link_knowledge(catalog: Catalog, commits: SliceCommits) -> None:
    nodes = KnowledgeNodes(catalog.history)
    link_plan_knowledge(nodes, catalog, commits, Adrs(nodes))
    recorded = RecordedKnowledge(nodes)
    link_mentions(nodes, recorded.merged)
    recorded.link()
    nodes.settle()
