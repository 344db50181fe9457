"""The knowledge part of the facade."""

from typing import Any

from forge_assets.knowledge import relations, search, tidying
from forge_assets.knowledge.consolidation import Consolidation, record_batch
from forge_assets.knowledge.sources.recorded import known_spelling
from forge_assets.model.edges import KNOWLEDGE_TYPES
from forge_assets.model.results import Recorded, Rows
from forge_assets.project.base import Part, Time, positive


class Knowledge(Part):
    """Decisions, constraints and lessons, as `Project.knowledge`.

    Every row cites its `source`, and says whether it is `inForce` and what it was `replacedBy`.
    """

    def ask(
        self,
        text: str,
        *,
        type: str | None = None,
        limit: int = 10,
        all_projects: bool = False,
        as_of: Time = None,
    ) -> Rows:
        """Search by meaning, and by exact identifiers."""
        kind = known_spelling("node type", type, KNOWLEDGE_TYPES) if type else None
        service, limit = self._service, positive(limit)
        if all_projects:
            return search.ask_all_projects(service, text, kind, limit, self._past(as_of))
        return self._read(as_of, search.ask, service, text, kind, limit)

    def similar(self, text: str, *, limit: int = 10, as_of: Time = None) -> Rows:
        """The decisions closest in meaning to a text."""
        return self.ask(text, type="Decision", limit=limit, as_of=as_of)

    def check(self, text: str, *, limit: int = 10, as_of: Time = None) -> Rows:
        """The rules in force that are nearest to a proposal, for the caller to `review`.

        The verdict is `conflict` only for a number past a limit, or what is forbidden by name.
        """
        return self._read(as_of, search.check, self._service, text, positive(limit))

    def contradictions(self, *, limit: int = 100, as_of: Time = None) -> Rows:
        """Stored `contradicts` and `violates` edges, then suspected pairs. `kind` says which."""
        return self._read(as_of, search.contradictions, self._workspace.cache, positive(limit))

    def confirm(self, first: str, second: str) -> Recorded:
        """Store a suspected contradiction as a fact."""
        consolidation = self.begin("Confirm a contradiction")
        consolidation.add_edge(first, "contradicts", second)
        return consolidation.commit()

    def dismiss(self, first: str, second: str) -> Recorded:
        """Record that a suspected pair is no contradiction, for good."""
        return tidying.dismiss(self._service, first, second)

    def chain(self, node: str, *, as_of: Time = None) -> Rows:
        """What replaced what, in order, from any member. It ends at what is in force."""
        return self._read(as_of, relations.chain, node)

    def context(self, node: str, *, depth: int = 2, limit: int = 50, as_of: Time = None) -> Rows:
        """The subgraph round an entity, a file or any node."""
        return self._read(as_of, relations.context, node, min(positive(depth), 4), positive(limit))

    def explain(self, node: str, *, limit: int = 50, as_of: Time = None) -> Rows:
        """A node's rationale, origin, violations, rejected alternatives and learnings."""
        return self._read(as_of, relations.explain, node, positive(limit))

    def history(self, topic: str, *, limit: int = 10) -> Rows:
        """The decisions on a topic and the rest of their chains, oldest first."""
        return self._read(None, search.history, self._service, topic, positive(limit))

    def alternatives(self, decision: str) -> Rows:
        """The options that a decision turned down."""
        return self._read(None, relations.alternatives, decision)

    def learnings(self, area: str = "", *, limit: int = 20) -> Rows:
        """The lessons from bugs whose id, title or files hold a text."""
        return self._read(None, relations.learnings, area, positive(limit))

    def begin(self, summary: str = "") -> Consolidation:
        """Start staging knowledge to record."""
        return Consolidation(self._service, summary)

    def record(self, batch: str | dict[str, Any]) -> Recorded:
        """Record `nodes` and `edges` at once, from a dict or from YAML or JSON text."""
        return record_batch(self._service, batch)

    def backfill(self, *, apply: bool = False) -> Rows:
        """Show the files that a re-read of every source covers, or re-read them."""
        from forge_assets.queries.health import pending_by_source

        rows = pending_by_source(self._service.current_workspace())
        if apply:
            self._service.refresh(full=True)
        note = "All were read again." if apply else "Pass --apply to read them all again."
        return relations.as_rows(rows, note)

    def dedup_entities(self, *, dry_run: bool = False) -> Rows:
        """Merge the aliases of each entity, by recording the merges."""
        return tidying.merge_entities(self._service, dry_run=dry_run)
