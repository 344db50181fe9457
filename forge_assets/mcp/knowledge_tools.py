"""The tools that read knowledge. Their names and arguments follow Okto Pulse's."""

from forge_assets.live import LiveProject
from forge_assets.mcp.arguments import Limit, NodeName
from forge_assets.mcp.server import Server
from forge_assets.model.results import Health, Rows, Schema
from forge_assets.queries.stats import describe_schema


def add_knowledge_tools(server: Server, project: LiveProject) -> None:
    knowledge = project.knowledge

    @server.reads
    def kg_query_natural(nl_query: str, type: str | None = None, limit: Limit = 10) -> Rows:
        """Search rules, decisions and lessons by meaning. Heed `inForce` and `replacedBy`."""
        return knowledge.ask(nl_query, type=type, limit=limit)

    @server.reads
    def kg_query_global(nl_query: str, limit: Limit = 10) -> Rows:
        """Search rules, decisions and lessons by meaning, in every project of the settings."""
        return knowledge.ask(nl_query, limit=limit, all_projects=True)

    @server.reads
    def kg_find_similar_decisions(topic: str, limit: Limit = 10) -> Rows:
        """The decisions closest in meaning to a text."""
        return knowledge.similar(topic, limit=limit)

    @server.reads
    def kg_find_contradictions(text: str | None = None, limit: Limit = 20) -> Rows:
        """What a proposed `text` may break: judge each `review` row yourself. With no text, the
        stored and suspected contradictions."""
        return knowledge.check(text, limit=limit) if text else knowledge.contradictions(limit=limit)

    @server.reads
    def kg_get_supersedence_chain(decision_id: NodeName) -> Rows:
        """What replaced what, oldest first, ending at what is in force."""
        return knowledge.chain(decision_id)

    @server.reads
    def kg_get_related_context(
        artifact_id: NodeName, max_depth: int = 2, limit: Limit = 50
    ) -> Rows:
        """The knowledge round an entity, a file or any node."""
        return knowledge.context(artifact_id, depth=max_depth, limit=limit)

    @server.reads
    def kg_explain_constraint(constraint_id: NodeName) -> Rows:
        """The rationale, origin and violations of a rule (a Constraint), or of any other node."""
        return knowledge.explain(constraint_id)

    @server.reads
    def kg_get_decision_history(topic: str, limit: Limit = 10) -> Rows:
        """The decisions on a topic and those that they replaced, oldest first."""
        return knowledge.history(topic, limit=limit)

    @server.reads
    def kg_list_alternatives(decision_id: NodeName) -> Rows:
        """The options that a decision turned down, and why."""
        return knowledge.alternatives(decision_id)

    @server.reads
    def kg_get_learning_from_bugs(area: str = "", limit: Limit = 20) -> Rows:
        """Lessons from bugs whose id, title or files hold `area`."""
        return knowledge.learnings(area, limit=limit)

    @server.reads
    def kg_schema_info() -> Schema:
        """The node types, edge types and SQL tables."""
        return describe_schema()

    @server.reads
    def kg_health() -> Health:
        """Pending files, rejects, the last build and schema drift."""
        return project.health()

    @server.reads
    def kg_dead_letter_list() -> Rows:
        """The rejects: records that could not be ingested, with file, line and cause."""
        return project.rejects()
