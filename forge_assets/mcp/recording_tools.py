"""The tools that write. `--read-only` leaves them out."""

from typing import Annotated

from pydantic import Field

from forge_assets.knowledge.consolidation import Consolidation
from forge_assets.knowledge.sources.recorded import RECORDABLE_TYPES
from forge_assets.live import LiveProject
from forge_assets.mcp.arguments import Limit
from forge_assets.mcp.server import Server
from forge_assets.model.edges import KNOWLEDGE_EDGES
from forge_assets.model.errors import UsageError
from forge_assets.model.results import Recorded, Result, Rows, Stats
from forge_assets.store.files import unique_name

MAX_OPEN = 100
ConsolidationId = Annotated[str, Field(description="The id from kg_begin_consolidation.")]
End = Annotated[str, Field(description="A candidate's id, or a stored node's id or path.")]


class Staged(Result):
    """A consolidation, and the candidate that was just added to it, if one was."""

    session_id: str
    status: str
    candidate_id: str | None = None


def add_recording_tools(server: Server, project: LiveProject) -> None:
    consolidations: dict[str, Consolidation] = {}

    def opened(session_id: str) -> Consolidation:
        if session_id not in consolidations:
            raise UsageError(
                "No such consolidation is open: it was committed, aborted or never begun."
            )
        return consolidations[session_id]

    @server.writes
    def kg_begin_consolidation(summary: str = "") -> Staged:
        """Start recording knowledge. Add candidates, then commit; nothing is stored before."""
        if len(consolidations) >= MAX_OPEN:
            del consolidations[next(iter(consolidations))]
        consolidations[session_id := unique_name()] = project.knowledge.begin(summary)
        return Staged(session_id, "open")

    @server.writes
    def kg_add_node_candidate(
        session_id: ConsolidationId,
        node_type: Annotated[str, Field(description=", ".join(RECORDABLE_TYPES))],
        title: Annotated[str, Field(description="The statement itself, in one line.")],
        content: str = "",
        justification: str = "",
        candidate_id: str | None = None,
    ) -> Staged:
        """Stage a node."""
        key = opened(session_id).add_node(
            node_type, title, body=content, rationale=justification, key=candidate_id
        )
        return Staged(session_id, "open", key)

    @server.writes
    def kg_add_edge_candidate(
        session_id: ConsolidationId,
        edge_type: Annotated[str, Field(description=", ".join(KNOWLEDGE_EDGES))],
        from_id: End,
        to_id: End,
        partial: bool = False,
    ) -> Staged:
        """Stage an edge, after its nodes. `supersedes` runs from new to old, and `partial` leaves
        the old in force."""
        opened(session_id).add_edge(from_id, edge_type, to_id, partial=partial, check_now=True)
        return Staged(session_id, "open")

    @server.reads
    def kg_get_similar_nodes(
        session_id: ConsolidationId, candidate_id: str, limit: Limit = 5
    ) -> Rows:
        """The stored nodes closest to a staged one."""
        rows = opened(session_id).similar(candidate_id, limit=limit)
        return Rows.of(list(rows[0]) if rows else [], rows, limit, "Nothing of its type is stored.")

    @server.reads
    def kg_propose_reconciliation(session_id: ConsolidationId) -> Recorded:
        """Preview a commit: what it adds, and what is similar or in conflict. To replace a node,
        add a `supersedes` edge; similarity alone never does."""
        return opened(session_id).preview()

    @server.writes
    def kg_commit_consolidation(session_id: ConsolidationId) -> Recorded:
        """Write the candidates as one file under docs/knowledge/. They are queryable at once."""
        recorded = opened(session_id).commit()
        consolidations.pop(session_id, None)
        return recorded

    @server.writes
    def kg_abort_consolidation(session_id: ConsolidationId) -> Staged:
        """Discard the candidates."""
        opened(session_id).abort()
        consolidations.pop(session_id, None)
        return Staged(session_id, "aborted")

    @server.writes
    def kg_dead_letter_reprocess() -> Rows:
        """Read the files with rejects again, and list what is still rejected."""
        return project.rejects(retry=True)

    @server.writes
    def kg_tick_run_now() -> Stats:
        """Refresh the graph now, rather than within 30 seconds."""
        project.refresh()
        return project.stats()
