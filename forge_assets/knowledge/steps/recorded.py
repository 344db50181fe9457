"""Knowledge that people and agents recorded. Its edges may end at any node."""

from typing import cast

from forge_assets.catalog import NODE_TABLES
from forge_assets.delivery.tables import Bug
from forge_assets.knowledge.sources.rows import CitedBug, KnowledgeFile, RecordedNode
from forge_assets.knowledge.steps.drafts import KnowledgeNodes, knowledge
from forge_assets.knowledge.tables import Dismissal, Standing
from forge_assets.model.bookkeeping import Alias
from forge_assets.model.edges import EdgeType, KnowledgeType
from forge_assets.model.table import Node
from forge_assets.model.text import one_line


class RecordedKnowledge:
    def __init__(self, nodes: KnowledgeNodes) -> None:
        self._nodes, self._graph = nodes, nodes.graph
        self.files = sorted(nodes.graph.read(KnowledgeFile), key=lambda file: file.recorded_at)
        self.merged: dict[str, str] = {}
        """Each entity that was merged, and the one that it became."""
        for merge in (merge for file in self.files for merge in file.merges):
            into = self.merged.get(merge.dst, merge.dst)
            if into != merge.src and merge.src.startswith("Entity:") and into.startswith("Entity:"):
                self.merged = {k: into if v == merge.src else v for k, v in self.merged.items()}
                self.merged[merge.src] = into
        self._bugs = {bug.id: bug for bug in cast(list[Bug], self._graph.rows_of(Bug))}
        for file in self.files:
            for node in file.nodes:
                self._add(file, node)

    def _add(self, file: KnowledgeFile, said: RecordedNode) -> None:
        if said.type == "Bug":
            self._bug(file, CitedBug(said.id, said.title))
            return
        key = self.merged.get(said.id, said.id).partition(":")[2]
        node = knowledge(
            cast(KnowledgeType, said.type), key, said.body, file.recorded_at, file.source
        )
        node.title, node.origin = one_line(said.title, 500), "recorded"
        node.rationale = said.rationale or None
        node.status = "rejected" if said.type == "Alternative" else cast(Standing, said.status)
        first = self._nodes.add(node)  # two branches may record the very same thing
        if (first.title, first.body) != (node.title, node.body) and said.type != "Entity":
            self._graph.reject(file.source, f"a node's id collides with one in {first.source}")

    def _bug(self, file: KnowledgeFile, cited: CitedBug) -> str:
        """The bug with that fingerprint, or a stand-in for it in a clone that lacks the logs."""
        same = [
            b
            for b in self._bugs.values()
            if cited.fingerprint and b.fingerprint == cited.fingerprint
        ]
        taken = cited.fingerprint and cited.id in self._bugs
        bug_id = (
            same[0].id if same else f"{cited.id}@{cited.fingerprint[:8]}" if taken else cited.id
        )
        if bug_id not in self._bugs and bug_id.startswith("Bug:"):
            stand_in = Bug(
                id=bug_id,
                name=bug_id.removeprefix("Bug:"),
                title=one_line(cited.title),
                occurred_at=file.recorded_at,
                source=file.source,
                status="unknown",
                fingerprint=cited.fingerprint or None,
                severity=None,
                message=None,
                symbol=None,
                resolved_at=None,
            )
            self._bugs[bug_id] = self._graph.add(stand_in)
        return bug_id

    def _is_dismissed_after(self, file: KnowledgeFile, *ends: str) -> bool:
        later = (other for other in self.files if other.recorded_at > file.recorded_at)
        return any({pair.src, pair.dst} == {*ends} for other in later for pair in other.dismissals)

    def link(self) -> None:
        """Call this once every other node exists."""
        graph, nodes = self._graph, self._nodes
        for alias, into in self.merged.items():
            if into in nodes.nodes:
                graph.add(Alias(alias, into))
        if not self.files:
            return
        renamed = {row.alias: row.node_id for row in cast(list[Alias], graph.rows_of(Alias))}
        cited = {
            file.source: {bug.id: self._bug(file, bug) for bug in file.bugs} for file in self.files
        }
        known = {
            cast(Node, row).id for table in NODE_TABLES for row in graph.rows_of(table)
        } | nodes.nodes.keys()
        dismissed = set()
        for file in self.files:
            names = renamed | cited[file.source]
            for edge in file.edges:
                src, dst = (names.get(end, end) for end in (edge.src, edge.dst))
                if dst.startswith("File:") and dst != "File:":
                    known.add(
                        nodes.history.file_id(
                            dst.removeprefix("File:"), file.recorded_at, file.source
                        )
                    )
                if missing := {src, dst} - known:
                    graph.notice(file.source, f"{min(missing)} resolves to nothing.")
                elif edge.type == "supersedes" and src != dst:
                    nodes.supersede(src, dst, partial=edge.partial, at=file.recorded_at)
                elif src != dst:
                    if edge.type == "contradicts" and self._is_dismissed_after(file, src, dst):
                        continue
                    graph.link(src, cast(EdgeType, edge.type), dst, file.recorded_at, "recorded")
            pairs = [
                sorted(names.get(end, end) for end in (pair.src, pair.dst))
                for pair in file.dismissals
            ]
            dismissed |= {(first, second) for first, second in pairs if {first, second} <= known}
        for pair in sorted(dismissed):
            graph.add(Dismissal(*pair))
